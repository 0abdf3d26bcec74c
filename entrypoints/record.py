from _action import main
from benchyard.commands import record

raise SystemExit(main(record))

from _action import main
from benchyard.commands import compare

raise SystemExit(main(compare))

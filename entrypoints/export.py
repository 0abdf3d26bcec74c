from _action import main
from benchyard.commands import export

raise SystemExit(main(export))

from _action import main
from benchyard.commands import plan

raise SystemExit(main(plan))

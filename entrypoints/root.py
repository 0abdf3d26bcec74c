from _action import main
from benchyard.commands import root

raise SystemExit(main(root))

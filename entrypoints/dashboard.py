from _action import main
from benchyard.commands import dashboard

raise SystemExit(main(dashboard))

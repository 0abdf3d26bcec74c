from _action import main
from benchyard.commands import report

raise SystemExit(main(report))

from _action import main
from benchyard.commands import tests

raise SystemExit(main(tests))

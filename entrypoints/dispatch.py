from _action import main
from benchyard.commands import dispatch

raise SystemExit(main(dispatch))

from _action import main
from benchyard.commands import run

raise SystemExit(main(run))

from _action import main
from benchyard.commands import collect

raise SystemExit(main(collect))

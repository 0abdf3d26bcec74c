from _action import main
from benchyard.commands import fetch

raise SystemExit(main(fetch))

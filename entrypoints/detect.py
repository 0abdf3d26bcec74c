from _action import main
from benchyard.commands import detect

raise SystemExit(main(detect))

from _action import main
from benchyard.commands import run_gpu

raise SystemExit(main(run_gpu))

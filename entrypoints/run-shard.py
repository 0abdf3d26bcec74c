from _action import main
from benchyard.commands import run_shard

raise SystemExit(main(run_shard))

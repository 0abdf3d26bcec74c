from _action import main
from benchyard.commands import shard

raise SystemExit(main(shard))

"""The steps that `shard`, `run-shard` and `collect` share."""

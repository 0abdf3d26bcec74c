"""Splitting tests over shards, and accounting for every shard."""

"""What a shard needs on its runner: its files, and a way into pytest."""

"""One module for each target of `export`. Each has `send`, which notes how far it came."""

"""One module for each target of `export`. Each has `send(options, tally, session)`."""

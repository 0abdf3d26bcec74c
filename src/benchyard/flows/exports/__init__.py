"""One module for each target of `export`. Each has `send`, which fills an `ExportProgress`."""

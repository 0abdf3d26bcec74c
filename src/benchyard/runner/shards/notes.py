"""A file of JSON lines to which a runner's plugin or reporter is still adding."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any


class NotesFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._read = 0

    def new_rows(self) -> Iterator[Any]:
        """Yields the whole lines that have come since the last call."""
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._read)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._read += len(line)
                yield json.loads(line)

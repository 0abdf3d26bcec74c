"""Blobs kept on a runner between jobs. Each is checked when read, so jobs can share it unlocked."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from benchyard.runner.shards.bundle import Fetch, name_of


class Cache:
    """Stands before `fetch`. It never fails a job: what it cannot read or keep is fetched."""

    def __init__(self, folder: Path, most_bytes: int, fetch: Fetch) -> None:
        self._folder = folder / "blobs"
        self._most = most_bytes
        self._fetch = fetch
        self._room = most_bytes
        self.hits = 0

    def _path(self, name: str) -> Path:
        return self._folder / name[:2] / name

    def fetch(self, names: Sequence[str]) -> Iterator[bytes]:
        is_kept = [name.isalnum() and os.path.isfile(self._path(name)) for name in names]
        fetched = self._fetch([n for n, kept in zip(names, is_kept, strict=True) if not kept])
        for name, kept in zip(names, is_kept, strict=True):
            data = self._read(name) if kept else None
            if data is None:
                if kept:  # but damaged, or removed by another job
                    (data,) = self._fetch([name])
                else:
                    data = next(fetched)
                self._keep(name, data)
            yield data

    def _read(self, name: str) -> bytes | None:
        with suppress(OSError):
            data = self._path(name).read_bytes()
            if name_of(data) == name:
                os.utime(self._path(name))
                self.hits += 1
                return data
        return None

    def _keep(self, name: str, data: bytes) -> None:
        if len(data) <= self._room:
            self._room -= len(data)
            draft = self._path(name).with_name(uuid.uuid4().hex)
            with suppress(OSError):
                draft.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(data)
                draft.replace(self._path(name))

    def trim(self) -> None:
        """Shrinks it to its cap, by dropping what was used longest ago."""
        found = []
        for path in self._folder.glob("??/*"):
            with suppress(OSError):
                status = path.stat()
                found.append((status.st_mtime, status.st_size, path))
        total = 0
        for _, size, path in sorted(found, reverse=True):
            total += size
            if total > self._most:
                with suppress(OSError):
                    path.unlink()

"""A folder of what was derived from stores. Deleting it, or any file in it, loses nothing.

A file is a label, which is one line of JSON, and then any content. The file's name has the label's
checksum, and the label has the content's. So a file that is damaged, cut off or renamed is passed
over. Files never change, and content is copied out before use, so processes need no lock.
"""

import hashlib
import json
import os
import re
import shutil
import time
import uuid
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from benchyard import __version__
from benchyard.model.run import digest

_DERIVING = ("analysis", "model", "store")
"""The packages whose code decides what is derived."""
_DIGITS = 32
_OURS = re.compile(rf"[0-9a-f]{{{_DIGITS}}}-[0-9a-f]{{{_DIGITS}}}\.(cached|draft)")
"""The names of our files. No other file in the folder is read or removed."""
_CHUNK = 1 << 20
_LONGEST_LABEL = 256 << 20
_SECONDS_KEPT = {"cached": 30 * 86400, "draft": 3600}
"""How long a file stays after its last use, by its ending. Killed processes leave drafts."""
_ONLY_THE_USER = 0o700


class Entry(NamedTuple):
    """A file of the cache, whose label has been checked."""

    path: Path
    size: int
    label: Any
    checksum: str
    """Of its content."""


class Cache:
    """One store's files in a folder that stores may share. It never raises an error of I/O."""

    def __init__(self, folder: Path, most_bytes: int, store_place: str) -> None:
        self.folder = folder
        self.problem: str | None = None
        """Why something could not be kept."""
        self._most_bytes = most_bytes
        self._store_place = store_place
        self._in_use: dict[Path, int] = {}
        """The size of each file that this process has listed or written."""

    def _prefix(self, topic: object) -> str:
        """How the names of a topic's files begin. Each store and each version has its own."""
        return digest(__version__, _code(), self._store_place, topic, length=_DIGITS)

    def _files(self) -> list[Path]:
        with suppress(OSError), os.scandir(self.folder) as found:
            ours = (each for each in found if _OURS.fullmatch(each.name) and each.is_file())
            return sorted(Path(each.path) for each in ours)
        return []

    def entries(self, topic: object) -> list[Entry]:
        """The files that were kept under a topic, which is any JSON value."""
        prefix = self._prefix(topic)
        found = []
        for path in self._files():
            if path.name.startswith(prefix) and path.suffix == ".cached":
                with suppress(OSError), path.open("rb") as file:
                    line = file.readline(_LONGEST_LABEL)
                    if path.name == _name(prefix, line):
                        checksum, label = json.loads(line)
                        found.append(Entry(path, os.fstat(file.fileno()).st_size, label, checksum))
        for entry in found:
            self._in_use[entry.path] = entry.size
            with suppress(OSError):
                os.utime(entry.path)
        return found

    def copy_out(self, entry: Entry, copy: Path) -> bool:
        """Copies an entry's content, and returns whether it is whole. If not, the entry goes."""
        try:
            with entry.path.open("rb") as file, copy.open("w+b") as content:
                file.readline(_LONGEST_LABEL)
                shutil.copyfileobj(file, content, _CHUNK)
                content.seek(0)
                if checksum_of(content) == entry.checksum:
                    return True
        except OSError:
            return False
        self.drop(entry)
        return False

    def keep(self, topic: object, label: Any, content: Path | None = None) -> Entry | None:
        """Adds a file. Returns None if there is no room for it, or it cannot be written."""
        prefix = self._prefix(topic)
        draft = self.folder / f"{prefix}-{uuid.uuid4().hex}.draft"
        try:
            with open(content or os.devnull, "rb") as source:
                checksum = checksum_of(source)
                line = json.dumps([checksum, label], separators=(",", ":")).encode() + b"\n"
                size = len(line) + source.tell()
                if sum(self._in_use.values()) + size > self._most_bytes:
                    self.problem = "it is too small for this store"
                    return None
                self.folder.mkdir(_ONLY_THE_USER, parents=True, exist_ok=True)
                source.seek(0)
                with draft.open("wb") as file:
                    file.write(line)
                    shutil.copyfileobj(source, file, _CHUNK)
            path = self.folder / _name(prefix, line)
            draft.replace(path)
        except OSError as error:
            self.problem = error.strerror or str(error)
            _remove(draft)
            return None
        self._in_use[path] = size
        return Entry(path, size, label, checksum)

    def drop(self, entry: Entry) -> None:
        self._in_use.pop(entry.path, None)
        _remove(entry.path)

    def trim(self) -> None:
        """Removes the files that were long unused, and the oldest of those that do not fit."""
        found = []
        for path in self._files():
            with suppress(OSError):
                status = path.stat()
                found.append((path in self._in_use, status.st_mtime, status.st_size, path))
        total = 0
        for _, used, size, path in sorted(found, reverse=True):
            is_old = time.time() - used > _SECONDS_KEPT[path.suffix.removeprefix(".")]
            if is_old or total + size > self._most_bytes:
                _remove(path)
            else:
                total += size


@lru_cache(maxsize=1)
def _code() -> str:
    """A digest of the code that derives, since commits between two releases share a version."""
    sha = hashlib.sha256()
    for package in _DERIVING:
        for path in sorted((Path(__file__).parent.parent / package).rglob("*.py")):
            sha.update(path.read_bytes())
    return sha.hexdigest()


def checksum_of(stream: IO[bytes]) -> str:
    """The SHA-256 of the rest of a stream."""
    sha = hashlib.sha256()
    while piece := stream.read(_CHUNK):
        sha.update(piece)
    return sha.hexdigest()


def _name(prefix: str, label_line: bytes) -> str:
    checksum = hashlib.sha256(prefix.encode() + label_line).hexdigest()
    return f"{prefix}-{checksum[:_DIGITS]}.cached"


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()

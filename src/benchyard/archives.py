"""Unpacks zip archives that nobody vouches for."""

import os
import re
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)
"""What zipfile raises for an archive that it cannot read."""
_ZIP64_END = struct.Struct("<4s28xQ58x")
"""The last bytes of an archive with more than 65,535 entries and no comment."""


class ArchiveError(ValueError):
    """The cause and the remedy. The caller adds the archive's name."""


@dataclass(frozen=True)
class Limits:
    """For one archive. `option` is the one that raises `size`."""

    size: int
    entries: int
    option: str = "max-archive-size"


@contextmanager
def open_zip(file: IO[bytes], limits: Limits) -> Iterator[zipfile.ZipFile]:
    """The count that it states comes first, as an index of millions takes gigabytes to read."""
    file.seek(max(file.seek(0, os.SEEK_END) - _ZIP64_END.size, 0))
    if len(end := file.read()) == _ZIP64_END.size:
        mark, count = _ZIP64_END.unpack(end)
        _check_count(count if mark == b"PK\x06\x06" else 0, limits)
    with zipfile.ZipFile(file) as archive:
        yield archive


def _check_count(count: int, limits: Limits) -> None:
    if count > limits.entries:
        raise ArchiveError(
            f"it is past the limit of {limits.entries:,} files; raise max-archive-entries"
        )


def entries_of(archive: zipfile.ZipFile, limits: Limits) -> list[tuple[int, zipfile.ZipInfo]]:
    """Its files, by their place in its index. zipfile never gives more than a stated size."""
    files = [
        (n, entry) for n, entry in enumerate(archive.infolist()) if not entry.filename.endswith("/")
    ]
    size = sum(entry.file_size for _, entry in files)
    if size > limits.size:
        raise ArchiveError(
            f"it is past the limit of {limits.size / 2**20:g} MiB; raise {limits.option}"
        )
    _check_count(len(files), limits)
    return files


def safe_name(name: str) -> str:
    """One part of a path, on any system."""
    name = name.encode(errors="replace")[-200:].decode(errors="ignore")
    name = re.sub(r'[\x00-\x1f"*/:<>?\\|]|[. ]$', "_", name)
    return f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", name) else name


def unpack(path: Path, folder: Path, limits: Limits) -> None:
    """Nothing lands outside `folder`: a link becomes a plain file, and `..` is refused."""
    try:
        with path.open("rb") as file, open_zip(file, limits) as archive:
            for number, entry in entries_of(archive, limits):
                parts = [
                    part for part in re.split(r"[/\\]", entry.filename) if part not in ("", ".")
                ]
                if ".." in parts or not parts:
                    raise ArchiveError(f"its entry {entry.filename[:100]!r} points outside it")
                target = folder.joinpath(*map(safe_name, parts))
                if target.exists():  # the same name twice, or in another letter case
                    target = target.with_name(f"{number}-{target.name}")
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(entry) as source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    except (*DAMAGE, FileExistsError, NotADirectoryError) as error:
        raise ArchiveError(f"it is a damaged zip ({error})") from None

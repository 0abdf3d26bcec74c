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
from typing import IO, NamedTuple

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)
"""What zipfile raises for an archive that it cannot read."""
_ZIP64_END = struct.Struct("<4s28xQ58x")
"""The last bytes of an archive with more than 65,535 entries and no comment."""
_ZIP64_MARK = b"PK\x06\x06"
_LONGEST_NAME = 200
"""Bytes of a file name, which leaves room below the usual limit of 255."""
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")


class ArchiveError(ValueError):
    """An archive is unusable. The text has cause and remedy; the caller adds the archive's name."""


@dataclass(frozen=True)
class Limits:
    """The most that one archive may hold. `option` is the option that raises `size`."""

    size: int
    entries: int
    option: str = "max-archive-size"


class ZipEntry(NamedTuple):
    number: int
    """Its place in the archive's index."""
    info: zipfile.ZipInfo


@contextmanager
def open_zip(file: IO[bytes], limits: Limits) -> Iterator[zipfile.ZipFile]:
    """Opens an archive, after checking its stated count: a huge index takes gigabytes to read."""
    size = file.seek(0, os.SEEK_END)
    if size >= _ZIP64_END.size:
        file.seek(size - _ZIP64_END.size)
        mark, count = _ZIP64_END.unpack(file.read())
        if mark == _ZIP64_MARK:
            _check_count(count, limits)
    with zipfile.ZipFile(file) as archive:
        yield archive


def _check_count(count: int, limits: Limits) -> None:
    if count > limits.entries:
        raise ArchiveError(
            f"it is past the limit of {limits.entries:,} files; raise max-archive-entries"
        )


def entries_of(archive: zipfile.ZipFile, limits: Limits) -> list[ZipEntry]:
    """Lists a zip's files, if they are within the limits. zipfile holds each to its stated size."""
    files = [
        ZipEntry(number, info)
        for number, info in enumerate(archive.infolist())
        if not info.filename.endswith("/")
    ]
    size = sum(entry.info.file_size for entry in files)
    if size > limits.size:
        raise ArchiveError(
            f"it is past the limit of {limits.size / 2**20:g} MiB; raise {limits.option}"
        )
    _check_count(len(files), limits)
    return files


def safe_name(name: str) -> str:
    """`name` as one part of a path that is legal on any system."""
    name = name.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore")
    name = re.sub(r'[\x00-\x1f"*/:<>?\\|]|[. ]$', "_", name)
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def unpack(path: Path, folder: Path, limits: Limits) -> None:
    """Unpacks into `folder` and nowhere else: a link becomes a plain file, and `..` is refused."""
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

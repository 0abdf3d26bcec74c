"""Finds files by name, folder or glob, looks into programs, writes a file whole, removes a tree."""

import glob
import mmap
import os
import shutil
import stat
import sys
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

# How ELF, Windows and two kinds of Mach-O executables begin.
_PROGRAM_STARTS = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def split_patterns(patterns: Iterable[str], folder: Path) -> list[str]:
    """The patterns, split at commas unless a comma is part of a name that exists."""
    parts = []
    for pattern in patterns:
        parts += [pattern] if matching(pattern, folder) else pattern.split(",")
    return [part.strip() for part in parts if part.strip()]


def matching(pattern: str, folder: Path) -> list[Path]:
    """The files that a name, folder or glob means. A name that exists is never read as a glob."""
    pattern = os.path.expanduser(pattern)
    path = folder / pattern
    if os.path.isdir(path):
        found = (p for p in path.rglob("*") if not p.name.startswith("."))
    elif os.path.exists(path):
        return [path]
    else:
        found = (folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True))
    return sorted(p for p in found if p.is_file())


def marks_in(program: Path, marks: Iterable[bytes]) -> set[bytes]:
    """Those of `marks` that occur in a file. A file that cannot be read has none."""
    with (
        suppress(OSError, ValueError),
        program.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return {mark for mark in marks if content.find(mark) >= 0}
    return set()


def is_binary_program(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(4).startswith(_PROGRAM_STARTS)
    return False


def write_whole(path: Path, data: bytes) -> None:
    """Writes a file atomically, so that no reader meets half of it."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_bytes(data)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def label_of(path: Path, folder: Path) -> str:
    """A path for a message: relative to `folder` if it lies within."""
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def remove_tree(folder: Path) -> None:
    """Removes a folder, even with read-only parts, as git and some build tools leave them."""

    def force(function: Callable[..., object], path: str, _: object) -> None:
        try:
            os.chmod(os.path.dirname(path), stat.S_IRWXU)
            if not os.path.islink(path):
                os.chmod(path, stat.S_IRWXU)
            function(path)
        except (OSError, TypeError):
            pass  # a leftover in the temporary folder is no reason to fail

    if sys.version_info >= (3, 12):
        shutil.rmtree(folder, onexc=force)
    else:
        shutil.rmtree(folder, onerror=force)

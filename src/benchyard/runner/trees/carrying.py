"""Copies into a work tree what git does not have: the dependencies and data of earlier steps.

They are copies, so that neither a build nor a kill can change the checkout.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from benchyard.files import is_binary_program
from benchyard.git.command import listed
from benchyard.runner.trees.checkout import present_submodules
from benchyard.runner.trees.moving import Move

# What CMake, Cargo and Meson leave in a folder of their own.
_BUILD_MARKS = ("CMakeCache.txt", "CACHEDIR.TAG", "build.ninja")
_BUILT = re.compile(r"_?(cmake-)?build([-_].*)?|dist|target|out|bin|obj|.*\.(o|a|d|obj|class)")
_OF_NO_USE = re.compile(
    r"__pycache__|\.(pytest|mypy|ruff)_cache|\.[nt]ox|\.benchyard|benchyard-run.*\.(jsonl|html)"
)
_LARGEST_COPY = 2 << 30
_LARGEST_TEXT = 4 << 20  # larger files are not searched for the checkout's path


def is_dependency_folder(path: Path) -> bool:
    return path.name == "node_modules" or (path / "pyvenv.cfg").is_file()


def _is_built(path: Path) -> bool:
    """Whether a file or folder looks like the output of a build."""
    if is_dependency_folder(path):
        return False
    has_mark = any((path / mark).exists() for mark in _BUILD_MARKS)
    return has_mark or bool(_BUILT.fullmatch(path.name)) or is_binary_program(path)


def leftovers(top: Path, *, in_job: bool, has_build: bool) -> list[Path]:
    """The files and folders of the checkout that both sides get, relative to it.

    In a job that is all that earlier steps made. On a laptop, a new file that git does not ignore
    is the head's alone, and old builds stay behind if there is a build to make new ones.
    """
    found = listed(top, "ls-files", "--others", "--directory")
    if not in_job:
        new = listed(top, "ls-files", "--others", "--directory", "--exclude-standard")
        ignored = listed(top, "ls-files", "--others", "--directory", "--exclude-standard", "-i")
        found = [*ignored, *(name for name in new if is_dependency_folder(top / name))]
    if has_build and not in_job:
        found = [name for name in found if not _is_built(top / name)]
    for module in present_submodules(top):
        found += [module / n for n in leftovers(top / module, in_job=in_job, has_build=has_build)]
    return [name for name in found if not _OF_NO_USE.fullmatch(name.name)]


def new_files(top: Path) -> list[Path]:
    """The untracked files that are not ignored, less what a build wrote for its own place."""
    names = listed(top, "ls-files", "--others", "--exclude-standard")
    marks = {name for name in names if name.name in (*_BUILD_MARKS, "pyvenv.cfg")}
    built = {mark.parent for mark in marks} - {Path()}
    built |= {p for name in names for p in name.parents if p.name == "node_modules"}
    return [name for name in names if name not in marks and built.isdisjoint(name.parents)]


def carry(top: Path, names: Collection[Path], move: Move, left_out: Collection[Path]) -> None:
    """Copies `names` into the tree. Each keeps its age, so a build sees the sources as newer."""
    for name in names:
        source = top / name
        target = move.tree / name
        if not os.path.lexists(source) or move.tree.is_relative_to(source):
            continue
        is_huge = _is_larger(source, _LARGEST_COPY)
        if is_huge and _is_built(source):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_huge and not is_dependency_folder(source) and not os.path.lexists(target):
            target.symlink_to(source)  # a data set
        else:
            _copy(source, target, move, left_out)


def _is_larger(path: Path, limit: int) -> bool:
    for size in _sizes(path):
        limit -= size
        if limit < 0:
            return True
    return False


def _sizes(path: Path) -> Iterator[int]:
    yield path.lstat().st_size
    if path.is_symlink():
        return
    for folder, _, names in os.walk(path):
        yield from (os.lstat(os.path.join(folder, name)).st_size for name in names)


def _copy(source: Path, target: Path, move: Move, left_out: Collection[Path]) -> None:
    """Copies what the tree lacks, with its paths moved. Sockets and unreadable files stay out."""
    if source.is_dir() and not source.is_symlink():
        with suppress(FileExistsError, PermissionError):
            target.mkdir(exist_ok=True)
            for name in os.listdir(source):
                _copy(source / name, target / name, move, left_out)
    elif os.path.lexists(target) or source in left_out:
        return
    elif source.is_symlink():
        target.symlink_to(_moved_link(source, move))
    elif source.is_file() and os.access(source, os.R_OK):
        if source.stat().st_size > _LARGEST_TEXT:
            shutil.copy2(source, target)
            return
        data = source.read_bytes()
        moved = move.content(data)
        target.write_bytes(moved)
        shutil.copystat(source, target)
        if moved != data and source.suffix == ".py":
            os.utime(target)  # its cached bytecode holds the old path


def _moved_link(link: Path, move: Move) -> str:
    """Where a link leads in the tree. One that leaves the checkout goes where it went."""
    written = os.readlink(link)
    whole = os.path.normpath(link.parent / written)
    if move.text(whole) == whole:
        return whole
    return move.text(written)

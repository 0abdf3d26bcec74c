"""Sees which files of its work tree each side uses.

A file's time of access is set far back, and the system moves it on when the file is read or run.
That needs no privilege, works for every language, and costs the benchmarks nothing.
"""

import filecmp
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from benchyard.model.use import Use
from benchyard.runner.trees.carrying import is_dependency_folder
from benchyard.runner.trees.worktree import Tree, files_in

_LONG_AGO_NS = 10**9 * 86400 * 3653  # 1980, the earliest that every file system can hold
_SINCE_NS = 2 * _LONG_AGO_NS  # a later time of access is the system's, and not ours


class _FileState(NamedTuple):
    written_ns: int
    is_read: bool


class Witness:
    """Watches both trees. Make it before the builds, and call `built` after them."""

    def __init__(self, trees: Mapping[str, Tree]) -> None:
        base = trees["base"]
        head = trees["head"]
        same = {name for name in base.sources & head.sources if _is_same(base, head, name)}
        self.changed = (base.sources | head.sources) - same
        self._sides = [Watch(base, head), Watch(head, base)] if self.changed else []

    def built(self) -> None:
        for side in self._sides:
            side.built()

    def uses(self) -> list[Use]:
        """What the base and the head have used so far; nothing if the two trees are the same."""
        return [side.use(self.changed) for side in self._sides]


def _is_same(one: Tree, other: Tree, name: str) -> bool:
    first = one.top / name
    second = other.top / name
    if first.is_symlink() and second.is_symlink():
        return os.readlink(first) == os.readlink(second)
    return _have_same_content(first, second)


def _have_same_content(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return filecmp.cmp(one, other, shallow=False)
    return False


class Watch:
    """Sees what one tree uses. `other` tells whose version an installed copy is."""

    def __init__(self, tree: Tree, other: Tree) -> None:
        self._tree = tree
        self._other = other
        self._can_see = _shows_reads(tree.ours / "probe")
        self._before_build = self._look(forget=True)
        self._after_build = self._before_build
        self._read_by_build: set[str] = set()

    def _look(self, *, forget: bool) -> dict[str, _FileState]:
        """For each file, when it was written and whether it was read since the last `forget`.

        Those beside the tree count too, as a build may go to ../build.
        """
        top = self._tree.top
        found = {}
        for name in files_in(top.parent, without=self._tree.ours):
            path = os.path.join(top.parent, name)
            with suppress(OSError, NotImplementedError):
                status = os.lstat(path)
                is_read = status.st_atime_ns > _SINCE_NS
                found[name.removeprefix(f"{top.name}/")] = _FileState(status.st_mtime_ns, is_read)
                if forget and is_read:
                    follow = not stat.S_ISLNK(status.st_mode)
                    os.utime(path, ns=(_LONG_AGO_NS, status.st_mtime_ns), follow_symlinks=follow)
        return found

    def built(self) -> None:
        """Notes what the build has read, and starts afresh for the run."""
        self._after_build = self._look(forget=True)
        for notes in self._tree.imports.iterdir():
            notes.unlink()
        self._read_by_build = {name for name, state in self._after_build.items() if state.is_read}

    def use(self, changed: frozenset[str]) -> Use:
        """What the tree has used so far. `changed` are the sources in which the sides differ."""
        tree = self._tree
        now = self._look(forget=False)
        by_run = {name for name, state in now.items() if state.is_read}
        untouched = {
            name
            for name, state in self._before_build.items()
            if name in now and now[name].written_ns == state.written_ns
        }
        made_by_build = self._after_build.keys() - untouched - tree.sources
        # What the build read counts only if the run uses what the build left here, and not a copy
        # that it installed elsewhere, where the other side's build overwrites it.
        runs_its_build = any(".egg-info/" not in name for name in by_run & made_by_build)
        read = by_run | self._read_by_build if runs_its_build else by_run
        carried = untouched - tree.sources
        imported = self._imported()
        return Use(
            sources=tree.sources,
            used=frozenset(read & tree.sources) if self._can_see else None,
            prebuilt=frozenset(self._own(carried & read if self._can_see else carried)),
            copies=self._copies(changed, imported),
            ran_python=bool(imported),
        )

    def _own(self, names: set[str]) -> set[str]:
        """The files that are in no folder of dependencies."""
        folders = {name: set(Path(name).parents) for name in names}
        top = self._tree.top
        foreign = {f for f in set().union(*folders.values()) if is_dependency_folder(top / f)}
        return {name for name in names if foreign.isdisjoint(folders[name])}

    def _imported(self) -> set[Path]:
        texts = (os.fsdecode(notes.read_bytes()) for notes in self._tree.imports.iterdir())
        return {Path(line) for text in texts for line in text.splitlines()}

    def _copies(self, changed: frozenset[str], imported: set[Path]) -> dict[str, str]:
        """Where it imported a module of the project in a version that is not its own."""
        by_name: dict[str, list[Path]] = {}
        for path in imported:
            by_name.setdefault(path.name, []).append(path)
        found = {}
        for name in sorted(changed & self._tree.sources & self._other.sources):
            for path in by_name.get(Path(name).name, ()):
                if self._stands_in(path, name):
                    found[name] = str(path)
        return found

    def _stands_in(self, path: Path, name: str) -> bool:
        """Whether the imported file is the other side's version of a source, or a release's."""
        top = self._tree.top
        if path.is_relative_to(top) and path.relative_to(top).as_posix() in self._tree.sources:
            return False
        own = top / name
        other = self._other.top / name
        with _unseen(own), _unseen(other):
            if _have_same_content(path, own):
                return False
            if _have_same_content(path, other) and (
                other.stat().st_size or _same_module(path, name)
            ):
                return True
        return _same_module(path, name) and not path.is_relative_to(top.parent)


def _same_module(installed: Path, name: str) -> bool:
    """Whether a file in site-packages has the place of this source in its package."""
    if "site-packages" not in installed.parts[:-2]:
        return False
    module = installed.as_posix().rpartition("/site-packages/")[2]
    return name in (module, f"src/{module}") or name.endswith(f"/src/{module}")


@contextmanager
def _unseen(path: Path) -> Iterator[None]:
    """Restores a file's time of access afterwards, so that our own reading does not count."""
    before = path.stat()
    try:
        yield
    finally:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _shows_reads(probe: Path) -> bool:
    """Whether reading a file moves its time of access, as it does not under `noatime`."""
    probe.write_bytes(b"probe")
    os.utime(probe, ns=(_LONG_AGO_NS, probe.stat().st_mtime_ns))
    probe.read_bytes()
    return probe.stat().st_atime_ns > _SINCE_NS

"""A repository's files, and how to run one of the harnesses that they hold."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from posixpath import basename, dirname, join, relpath


@dataclass(frozen=True)
class Tree:
    """The files of a repository, or of a folder in it."""

    paths: Sequence[str]
    read: Callable[[str], str]
    """A file's text; empty if there is no such file."""

    def holding(self, endings: tuple[str, ...], pattern: str) -> list[str]:
        """The files with one of these endings whose text matches a regular expression."""
        return [p for p in self.paths if p.endswith(endings) and re.search(pattern, self.read(p))]

    def homes(self, files: Sequence[str], *markers: str) -> dict[str, list[str]]:
        """Groups files by the nearest folder above them that has a marker, named from there."""
        folders = {dirname(path) for path in self.paths if basename(path) in markers}
        found: dict[str, list[str]] = {}
        for file in files:
            folder = dirname(file)
            while folder and folder not in folders:
                folder = dirname(folder)
            found.setdefault(folder, []).append(relpath(file, folder or "."))
        return found

    def below(self, folder: str) -> "Tree":
        """The files in a folder, named from there."""
        start = join(folder, "")
        paths = [path.removeprefix(start) for path in self.paths if path.startswith(start)]
        return Tree(paths, lambda path: self.read(start + path))

    def nearest(self, folder: str, names: Sequence[str]) -> str | None:
        """The first of these files in the folder, or else in the closest one above it."""
        for place in (folder, *folders_above(folder)):
            for name in names:
                if join(place, name) in self.paths:
                    return join(place, name)
        return None


def folders_above(path: str) -> list[str]:
    """The folders that hold a path, from the nearest to the top, whose name is empty."""
    return [dirname(path), *folders_above(dirname(path))] if path else []


@dataclass(frozen=True)
class Recipe:
    """How to run one harness. Each of base and head is built from a fresh checkout."""

    name: str
    evidence: str
    """A file that shows that the project uses this harness."""
    folder: str
    inputs: dict[str, str]
    """The action's inputs."""
    packages: tuple[str, ...] = ()
    """The system's packages that the build needs, and a runner lacks."""
    is_gpu: bool = False
    can_be_counted: bool = False
    """Whether valgrind can count its benchmarks' instructions."""

    @property
    def setup(self) -> str | None:
        """The command that installs what a runner lacks."""
        packages = [*self.packages, *(["valgrind"] if self.can_be_counted else [])]
        if not packages:
            return None
        return f"sudo apt-get update && sudo apt-get install -y {' '.join(packages)}"

"""The sizes of files."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from benchyard.files import label_of, matching, split_patterns
from benchyard.model.measurement import SIZE, Measurement, Problem, Results
from benchyard.runner.workspace import Workspace


@dataclass(frozen=True)
class Sizes:
    """Each file that `patterns` name is a benchmark, called by its path."""

    patterns: tuple[str, ...]
    name: str = "the sizes"
    can_pause = False
    _known: set[str] = field(default_factory=set)
    """The names of the files that it has met, on either side."""

    def share(self, names: Collection[str]) -> set[str]:
        return self._known.intersection(names)

    def look(self, workspace: Workspace) -> None:
        """Learns the names of the files that a workspace has now."""
        for pattern in split_patterns(self.patterns, workspace.folder):
            paths = matching(pattern, workspace.folder)
            self._known.update(label_of(path, workspace.folder) for path in paths)

    def measure(self, workspace: Workspace, only: Collection[str] | None = None) -> Results:
        sizes: dict[str, Measurement] = {}
        problems = []
        for pattern in split_patterns(self.patterns, workspace.folder):
            paths = matching(pattern, workspace.folder)
            if not paths:
                why = "there is no such file to take the size of; check the path and the build"
                problems.append(Problem("nothing", pattern, why))
            for path in paths:
                name = label_of(path, workspace.folder)
                try:
                    sizes[name] = Measurement.of(name, SIZE, "B", "lower", [_size_of(path)])
                except OSError as error:
                    problems.append(Problem("unreadable", name, str(error.strerror)))
        self._known.update(sizes)
        return Results(tuple(sizes.values()), tuple(problems))


def _size_of(path: Path) -> float:
    with path.open("rb") as file:
        file.read(1)  # so that it counts as used, for the check that each side has its own code
        return float(os.fstat(file.fileno()).st_size)

"""What all targets of `export` share."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from benchyard.errors import InputError
from benchyard.files import matching, split_patterns
from benchyard.model.run import StoredRun
from benchyard.store import Store

T = TypeVar("T")


@dataclass
class ExportProgress:
    """How far an export of runs or files came. What is `due` and not `sent` was not sent."""

    noun: str = "run"
    due: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    present: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """What the target has no place for, by reason."""


@dataclass(frozen=True)
class Selection:
    """The runs of a store that are to be sent."""

    store: Store
    suite: str | None
    machine: str | None

    def benchmark_runs(self) -> list[StoredRun]:
        listed = self.store.listing(self.suite)
        return [run for run in listed if self.machine in (None, run.machine)]


def required(value: T | None, name: str) -> T:
    """Returns the value of an option that this target cannot do without."""
    if not value:
        raise InputError(f"this export needs {name}")
    return value


def files_named(patterns: Sequence[str]) -> list[Path]:
    here = Path.cwd()
    found = []
    for pattern in split_patterns(required(patterns, "files"), here):
        paths = matching(pattern, here)
        if not paths:
            raise InputError(f"{pattern}: no such file in {here}")
        found += paths
    return list(dict.fromkeys(found))


def secret(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise InputError(f"set {name} in the environment; in a workflow, under the step's `env`")
    return value

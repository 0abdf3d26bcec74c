"""What the probes of all harnesses have in common."""

import shlex
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar

from benchyard.log import Log
from benchyard.model.callgraph import Trace
from benchyard.model.profile import Profile
from benchyard.runner.process import Ended
from benchyard.runner.shell import Script
from benchyard.runner.workspace import Workspace

if TYPE_CHECKING:
    from benchyard.runner.instruments.callgrind import Callgrind
    from benchyard.runner.instruments.samplers import Samplers

OUT_OF_TIME = "the time for it ran out; raise count-budget"
RUNS_THREADS = "it runs threads, which valgrind runs one at a time"

QUICK_SECONDS = 0.002
"""A benchmark that takes less can be run several times under callgrind."""
RECOUNTED_CALLS = 8
"""A recount of a quick one is the mean of so many, which chance seldom makes the same twice."""

_LEAST_TIMEOUT = 0.001  # since 0 would mean no limit

T = TypeVar("T")
Traced = dict[str, Trace | str]
"""For each benchmark, its trace or else why it has none."""
Sampled = dict[str, Profile | str]
"""For each benchmark, its profile or else why it has none."""


class Probe(ABC):
    """Runs the benchmarks of one program, on one side, under an instrument."""

    @abstractmethod
    def share(self, names: Collection[str]) -> set[str]:
        """Those of these benchmarks that are its own."""

    @abstractmethod
    def trace(self, wanted: Mapping[str, float], callgrind: "Callgrind") -> Traced:
        """Runs them under callgrind. Each comes with the seconds that an iteration takes."""

    def runs(self, name: str) -> int:
        """How often `trace` runs a slow benchmark."""
        return 2

    def sample(self, names: Sequence[str], samplers: "Samplers") -> Sampled:
        """Runs them under a sampler. It is empty if this harness has none."""
        return {}

    def count_lines(self, names: Sequence[str], deadline: "Deadline") -> Sampled:
        """Counts the lines that an interpreter runs for them. It is empty for native code."""
        return {}


@dataclass(frozen=True)
class Deadline:
    """A moment by which all programs must have ended."""

    moment: float

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return max(self.moment - time.monotonic(), 0.0)

    def run(
        self, workspace: Workspace, program: Sequence[str] | Script, stdout: IO[bytes] | None = None
    ) -> Ended:
        """Runs a program in silence: its failure is ours to explain, and not the user's."""
        timeout = max(self.left, _LEAST_TIMEOUT)
        quiet = replace(workspace, timeout=timeout, echo=False, log=_Silence())
        return quiet.run(program, "it", stdout)


class _Silence(Log):
    def info(self, text: str) -> None:
        pass


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="benchyard-") as folder:
        yield Path(folder)


def write_script(path: Path, *lines: str) -> str:
    """Writes a shell script that can be executed, and returns its path."""
    path.write_text(
        "\n".join(("#!/bin/sh", *lines, "")), encoding="utf-8", errors="surrogateescape"
    )
    path.chmod(0o755)
    return str(path)


def wrapping(start: Sequence[str], *more: str) -> str:
    """A script's words that run its own arguments after `start`, and with `more` at their end."""
    return f'{shlex.join(start)} "$@" {shlex.join(more)}'.strip()


def filters_for(
    names: Sequence[str], pattern_of: Callable[[Sequence[str]], str | None]
) -> Iterator[tuple[Sequence[str], str]]:
    """Splits the names until a filter for each part is short enough. Gives each with its filter."""
    if pattern := pattern_of(names):
        yield names, pattern
    elif len(names) > 1:
        yield from filters_for(names[: len(names) // 2], pattern_of)
        yield from filters_for(names[len(names) // 2 :], pattern_of)


def with_a_fault_for_the_rest(
    found: Mapping[str, T | str], names: Collection[str], fault: Callable[[], str]
) -> dict[str, T | str]:
    """What was found for each name. `fault` is asked once, and only if some have nothing."""
    why = fault() if any(name not in found for name in names) else ""
    return {name: found.get(name, why) for name in names}


def failure_of(ended: Ended, log: Log) -> str | None:
    """Why a program under an instrument did not end well, if it did not.

    Its last lines go to the log alone, where the runner masks secrets.
    """
    if not ended.problem:
        return None
    if ended.problem.kind == "timeout":
        return OUT_OF_TIME
    if ended.last_lines:
        log.info("\n".join(ended.last_lines))
    return ended.problem.message

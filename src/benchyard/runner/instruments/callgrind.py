"""Starts programs under valgrind's callgrind, and collects what it wrote."""

import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from benchyard.environment import child_environment
from benchyard.log import Log
from benchyard.model.callgraph import Dump
from benchyard.runner.instruments.probe import OUT_OF_TIME, Deadline, failure_of
from benchyard.runner.process import Ended

Detail = Literal["count", "instructions", "cycles"]
"""What is wanted: a total, a profile of instructions, or one with caches and branches too."""

AT_THE_END = "Program termination"
"""The trigger of a process's last dump."""

_ALWAYS = (
    "--tool=callgrind",
    "--combine-dumps=yes",
    "--compress-strings=no",
    "--compress-pos=no",
    "--vgdb=no",
)
# The callers keep apart what one library function does for each of its users.
_PROFILE = ("--dump-instr=yes", "--separate-callers=4")
# Fixed caches, so that the estimate is the same on any machine.
_CYCLES = ("--branch-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64")
_FLAGS: dict[Detail, tuple[str, ...]] = {
    "count": (),
    "instructions": _PROFILE,
    "cycles": (*_PROFILE, "--cache-sim=yes", *_CYCLES),
}
# What makes a runtime do the same work each time. Go's preemption would also abort callgrind.
_STEADY = (
    "PYTHONMALLOC=malloc",
    "GODEBUG=asyncpreemptoff=1",
    "GOMAXPROCS=1",
    "GOGC=off",
    "GOMEMLIMIT=2GiB",
    "OMP_NUM_THREADS=1",
    "OPENBLAS_NUM_THREADS=1",
)
_UNKNOWN_INSTRUCTION = re.compile(r"Unrecognised instruction|unhandled instruction|\(SIGILL\)")
_OWN_FAILURE = re.compile(r"(?im)^(?:==\d+== )?((?:valgrind|callgrind): .*\w.*)")


def find_valgrind(environment: Mapping[str, str]) -> str | None:
    return shutil.which("valgrind", path=environment.get("PATH"))


@cache
def _without_randomness() -> tuple[str, ...]:
    """The words that switch off random addresses. A container may not allow that."""
    setarch = shutil.which("setarch")
    if not setarch:
        return ()
    tried = subprocess.run([setarch, "-R", "true"], env=child_environment(), capture_output=True)
    return () if tried.returncode else (setarch, "-R")


@dataclass(frozen=True)
class Callgrind:
    """Valgrind, set up for one pass over some benchmarks."""

    valgrind: str
    read: Callable[[Path, Callable[[str], bool]], list[Dump]]
    """Reads a file's dumps, with costs only for the triggers that are wanted."""
    deadline: Deadline
    log: Log
    detail: Detail = "count"
    seed: int = 0
    """Of Python's hashes. A recount takes another, as one can favour a side."""

    @property
    def is_recount(self) -> bool:
        return self.seed > 0

    def words(self, folder: Path, *flags: str) -> list[str]:
        """The words to put before a command, so that callgrind writes into `folder`."""
        place = str(folder).replace("%", "%%")
        return [
            *("env", f"PYTHONHASHSEED={self.seed}", *_STEADY),
            *_without_randomness(),
            self.valgrind,
            *_ALWAYS,
            *_FLAGS[self.detail],
            f"--callgrind-out-file={place}/dumps.%p",
            f"--log-file={place}/log.%p",
            *flags,
        ]

    def dumps(self, folder: Path, is_wanted: Callable[[str], bool]) -> dict[str, list[Dump]]:
        """The dumps of each process, by its id."""
        paths = sorted(folder.glob("dumps.*"))
        return {path.suffix[1:]: self.read(path, is_wanted) for path in paths}

    def fault(self, folder: Path, ended: Ended, otherwise: str) -> str:
        """Why a run did not give the dumps that were expected of it."""
        failure = failure_of(ended, self.log)
        if failure == OUT_OF_TIME:
            return failure
        logs = _texts(sorted(folder.glob("log.*")))
        if _UNKNOWN_INSTRUCTION.search(logs):
            return (
                "it died of SIGILL, at an instruction that valgrind does not know. AVX-512 is the "
                "usual one; build without -march=native"
            )
        if own := _OWN_FAILURE.search("\n".join((logs, *ended.last_lines))):
            return f"valgrind failed ({own[1].strip()}); a newer one may work"
        if failure:
            return f"under valgrind, {failure}"
        triggers = [[d.trigger for d in each] for each in self.dumps(folder, _none).values()]
        if logs and not (triggers and all(AT_THE_END in each for each in triggers)):
            return "it escaped from valgrind, by replacing itself with another program"
        return otherwise


def _none(trigger: str) -> bool:
    return False


def _texts(paths: Sequence[Path]) -> str:
    return "\n".join(path.read_text("utf-8", errors="replace") for path in paths)

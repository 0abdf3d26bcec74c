"""The sampling profilers: py-spy for Python, and the one that Go's programs carry."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from benchyard.log import Log
from benchyard.model.profile import Profile
from benchyard.runner.instruments.probe import OUT_OF_TIME, Deadline, failure_of
from benchyard.runner.process import Ended

NO_PY_SPY = "py-spy is not installed"

_SAMPLES_PER_SECOND = 1000


@cache
def find_py_spy() -> str | None:
    """The py-spy that was installed with us, or else one on PATH."""
    find_spec("py_spy")  # it has no module, but asking makes an action's launcher install it
    folders = [sysconfig.get_path("scripts"), *(os.path.join(path, "bin") for path in sys.path)]
    return shutil.which("py-spy", path=os.pathsep.join(folders)) or shutil.which("py-spy")


@dataclass(frozen=True)
class Samplers:
    """The samplers, set up for one pass in which each benchmark runs for `seconds`."""

    read_speedscope: Callable[[Path], Profile]
    read_pprof: Callable[[Path], Profile]
    deadline: Deadline
    seconds: float
    log: Log

    def py_spy(self, *flags: str) -> list[str] | None:
        """Its command line, which `--output FILE -- COMMAND` completes. None if it is absent."""
        program = find_py_spy()
        if not program:
            return None
        rate = f"--rate={_SAMPLES_PER_SECOND}"
        # With --idle it also sees a sleep, or a wait for a lock.
        return [
            program,
            "record",
            "--format=speedscope",
            rate,
            "--idle",
            "--full-filenames",
            *flags,
        ]

    def py_spy_fault(self, ended: Ended) -> str:
        """Why py-spy has no samples of a benchmark."""
        failure = failure_of(ended, self.log)
        if failure == OUT_OF_TIME:
            return failure
        return f"under py-spy, {failure}" if failure else "py-spy took no sample of it"

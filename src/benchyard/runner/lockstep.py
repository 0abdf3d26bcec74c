"""Lets two running commands take turns benchmark by benchmark, instead of one after the other.

On a shared machine a core's speed changes by half within a second, which is about what a harness
needs to start. Milliseconds apart and on one core, both sides meet the same speed.

A harness's plugin writes a byte to a pipe before and after each benchmark, and between its
samples, and waits for an answer. Only one side is answered, so only one measures at a time.
"""

import os
import random
import select
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchyard.model.measurement import Results
from benchyard.runner.workspace import Workspace

Measure = Callable[[Workspace], Results]

# What a side writes to its pipe. Any other byte stands for the start or end of a benchmark.
_ENDED = b"e"
_WITHIN_A_BENCHMARK = b"w"
# A side may be waiting for a lock that the paused one holds. It gets this long, and so many times
# what the other took for the same stretch.
_LEAST_PATIENCE_SECONDS = 10.0
_PATIENCE_TIMES = 20
_COULD_START_A_SERVER_SECONDS = 0.05
_FIRST_CHOSEN_BY_THE_SYSTEM = 32768  # from this port on, each side has its own
_CORE_CHOICES = 256  # a core is named in one byte, which the plugin wraps around


@dataclass(frozen=True)
class Stepped:
    """What one turn in lockstep gave."""

    results: dict[str, Results]
    """Empty if the sides may have been in each other's way."""
    has_paused: bool


class _Side:
    """The command of one side, and where it stands."""

    def __init__(
        self, measure: Measure, workspace: Workspace, folder: Path, stack: ExitStack
    ) -> None:
        folder.mkdir()
        self._asks = _pipe(folder / "asks", stack)
        self._answers = _pipe(folder / "answers", stack)
        environment = {**workspace.environment, "BENCHYARD_PIPES": str(folder)}
        # It is paused for half of the time.
        timeout = 2 * workspace.timeout if workspace.timeout else None
        self._measure = measure
        self._workspace = replace(workspace, environment=environment, timeout=timeout)
        self.job: Future[Results] | None = None
        self.has_ended = False
        self.is_paused = False
        self.is_within = False
        """Whether its latest pause is between two samples of a benchmark."""
        self.has_measured = False
        """Whether its latest pause is the one after a benchmark."""
        self._edges = 0
        """How many starts and ends of benchmarks it has passed."""
        self.stretch = 0.0
        """How long it last ran between two pauses."""

    def go(self, pool: ThreadPoolExecutor, core: int) -> None:
        """Starts it, or lets it go on."""
        if self.job is None:
            self.job = pool.submit(self._measure, self._workspace)
            self.job.add_done_callback(lambda _: os.write(self._asks, _ENDED))
        elif self.is_paused:
            os.write(self._answers, bytes([core]))
        self.is_paused = False

    def wait(self, patience: float | None) -> bool:
        """Waits until it pauses or ends. Returns whether that was within `patience` seconds."""
        started = time.monotonic()
        readable, _, _ = select.select([self._asks], [], [], patience)
        if not readable:
            return False
        said = os.read(self._asks, 1)
        self.has_ended = said == _ENDED
        self.is_within = said == _WITHIN_A_BENCHMARK
        self.is_paused = not self.has_ended
        if not self.is_within:
            self._edges += 1
        self.has_measured = not self.is_within and self._edges % 2 == 0
        self.stretch = time.monotonic() - started
        return True

    def uses_a_fixed_port(self) -> bool:
        """Whether it listens on or talks to a fixed port, whose server both sides would share."""
        import psutil

        began = psutil.Process().create_time()
        mark = self._workspace.environment["BENCHYARD_TREE"]
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.create_time() < began or process.environ().get("BENCHYARD_TREE") != mark:
                    continue
                ends = (end for c in process.net_connections("inet") for end in (c.laddr, c.raddr))
                if any(end and 0 < end.port < _FIRST_CHOSEN_BY_THE_SYSTEM for end in ends):
                    return True
        return False


def _pipe(path: Path, stack: ExitStack) -> int:
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR)
    stack.callback(os.close, descriptor)
    return descriptor


def in_lockstep(sides: Mapping[str, tuple[Measure, Workspace]], *, start_together: bool) -> Stepped:
    """Runs both sides, led by the first. `start_together` is for commands known to pause."""
    stop = threading.Event()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="benchyard-")))
        running = {
            name: _Side(measure, replace(workspace, stop=stop), folder / name, stack)
            for name, (measure, workspace) in sides.items()
        }
        pool = stack.enter_context(ThreadPoolExecutor(len(sides)))
        stack.callback(stop.set)
        pauses = _alternate(list(running.values()), pool, start_together)
        if pauses is None:
            return Stepped({}, has_paused=True)
        results = {name: side.job.result() for name, side in running.items() if side.job}
        return Stepped(results, has_paused=pauses > 0)


def _alternate(sides: list[_Side], pool: ThreadPoolExecutor, together: bool) -> int | None:
    """Lets the sides run in turns to their ends, and returns how often they paused.

    Returns None as soon as it shows that they must not be alive at the same time.
    """
    core = random.randrange(_CORE_CHOICES)
    pauses = 0
    while not all(side.has_ended for side in sides):
        # Nothing is measured before the first benchmark, between two, or after the last.
        if together and all(side.job is None or side.has_measured for side in sides):
            for side in sides:
                side.go(pool, core)
        for side, other in zip(sides, reversed(sides), strict=True):
            is_ahead = side.is_paused and side.has_measured and (other.is_within or together)
            if side.has_ended or (is_ahead and not other.has_ended):
                continue
            side.go(pool, core)
            patience = _LEAST_PATIENCE_SECONDS + _PATIENCE_TIMES * max(other.stretch, side.stretch)
            if not side.wait(patience if other.job and not other.has_ended else None):
                return None
            if side.is_paused:
                pauses += 1
                if side.stretch > _COULD_START_A_SERVER_SECONDS and side.uses_a_fixed_port():
                    return None
    return pauses

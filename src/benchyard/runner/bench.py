"""What benchmarks run on: this machine's processor, or the GPUs of gpu/bench.py."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from benchyard.model.measurement import Results
from benchyard.model.run import Hardware
from benchyard.runner import machine
from benchyard.runner.process import Stopped
from benchyard.runner.workspace import Program, Workspace

T = TypeVar("T")


class Station:
    """Runs one program at a time."""

    def prepare(self, *, cool: bool = True) -> None:
        """Waits until it is free and, if asked, has cooled down."""

    def measure(
        self, program: Program, workspace: Workspace, only: Collection[str] | None = None
    ) -> Results:
        return program.measure(workspace, only)


class Bench:
    """The stations of a run. This one has a single station, the processor."""

    is_gpu = False

    def __init__(self) -> None:
        self.stations: Sequence[Station] = [Station()]
        self.stop = threading.Event()

    @property
    def machine(self) -> str:
        return machine.default_machine()

    @property
    def hardware(self) -> Hardware:
        return machine.describe()

    @contextmanager
    def held(self, most: int) -> Iterator[None]:
        """Holds up to `most` stations for this run alone. Building needs none."""
        yield

    def each(self, items: Sequence[T], work: Callable[[T, Station], None]) -> None:
        """Gives each item to the next free station."""
        left = deque(items)

        def serve(station: Station) -> None:
            while not self.stop.is_set():
                try:
                    item = left.popleft()
                except IndexError:
                    return
                work(item, station)

        if len(self.stations) == 1:
            serve(self.stations[0])
            return
        with ThreadPoolExecutor(len(self.stations)) as pool:
            jobs = [pool.submit(serve, station) for station in self.stations]
            try:
                wait(jobs, return_when=FIRST_EXCEPTION)
            finally:
                if not all(job.done() for job in jobs):
                    self.stop.set()
        for job in jobs:
            error = job.exception()
            if error and not isinstance(error, Stopped):
                raise error


def measure_all(
    programs: Sequence[Program], workspace: Workspace, bench: Bench, done: dict[int, Results]
) -> None:
    """Runs each program once. `done` fills as results come, so a run cut short keeps them."""

    def work(number: int, station: Station) -> None:
        program = programs[number]
        progress = f"[{number + 1}/{len(programs)}] {program.name}"
        station.prepare()
        workspace.log.info(progress)
        started = time.monotonic()
        results = station.measure(program, workspace)
        done[number] = results
        count = len({item.name for item in results.measurements})
        state = "failed" if results.problems else "done"
        workspace.log.info(
            f"{progress} {state}: {count} measured in {time.monotonic() - started:.1f} s"
        )

    with bench.held(len(programs)):
        bench.each(range(len(programs)), work)

"""Samples a GPU while a program runs, and tells that program's processes from others."""

import re
import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchyard.errors import DeviceError
from benchyard.model.measurement import Watch
from benchyard.runner.gpu.device import Device, Driver, Reading

_GPU_LIBRARY = re.compile(rb"libcuda\.so|libhsa-runtime|/dev/(nvidia|kfd)")
_PATIENCE_SECONDS = 90
_SIGHTINGS = 2  # of a process that we cannot look at, before it counts as foreign


def in_the_way(pid: int, ignored: re.Pattern[str] | None) -> str | None:
    """The process in words, unless it is ignored. Its arguments could hold a secret."""
    name = user = ""
    with suppress(psutil.Error, KeyError, ValueError):
        process = psutil.Process(pid)
        name = process.name()
        user = process.username()
    if ignored and (ignored.search(name) or ignored.fullmatch(str(pid))):
        return None
    if not name:
        return f"process {pid} (of another container)"
    return f"{name} (process {pid} of {user})" if user else f"{name} (process {pid})"


class Watcher:
    """Watches one run of a program, whose environment must have `mark`."""

    def __init__(self, driver: Driver, device: Device, ignored: re.Pattern[str] | None) -> None:
        self.mark = f"BENCHYARD_WATCH_{uuid.uuid4().hex.upper()}"
        self.readings: list[Reading] = []
        self.foreign: dict[int, str] = {}
        self.ours: set[int] = set()
        self._driver = driver
        self._device = device
        self._ignored = ignored
        self._unknown: Counter[int] = Counter()
        self._hidden_ours: set[int] = set()

    @contextmanager
    def watching(self, stop: threading.Event) -> Iterator[None]:
        """Samples in a thread. If the device fails, it sets `stop`, and raises on the way out."""
        done = threading.Event()
        failures = []

        def sample() -> None:
            try:
                self._sample()
                while not done.wait(self._driver.interval):
                    self._sample()
                self._sample()
            except DeviceError as error:
                failures.append(error)
                stop.set()

        thread = threading.Thread(target=sample, daemon=True)
        thread.start()
        try:
            yield
            done.set()
            thread.join(_PATIENCE_SECONDS)
            if thread.is_alive():
                raise DeviceError(f"{self._device} does not answer; see `dmesg`")
        finally:
            done.set()
            if failures:
                raise failures[0] from None

    def _sample(self) -> None:
        reading = self._driver.read(self._device)
        self.readings.append(reading)
        present = reading.processes or frozenset()
        for pid in sorted(present - self.ours - self.foreign.keys()):
            if not psutil.pid_exists(pid) or not pid:
                # In a container the driver gives the host's ids, which mean nothing here. As many
                # as we have processes that use a GPU are ours; or one of ours has just ended.
                if len(self._hidden_ours & present) < self._using_a_gpu():
                    self._hidden_ours.add(pid)
                    self.ours.add(pid)
                    continue
                self._unknown[pid] += 1
                if self._unknown[pid] < _SIGHTINGS:
                    continue
            elif self._is_ours(pid):
                self.ours.add(pid)
                continue
            if words := in_the_way(pid, self._ignored):
                self.foreign[pid] = words

    def _is_ours(self, pid: int) -> bool:
        try:
            process = psutil.Process(pid)
            return psutil.Process() in process.parents() or self.mark in process.environ()
        except psutil.NoSuchProcess:
            return True  # if it was not, it was too brief to matter
        except psutil.Error:
            return False

    def _using_a_gpu(self) -> int:
        """How many of the program's processes have a GPU's library loaded."""
        count = 0
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error, OSError):
                maps = Path(f"/proc/{process.pid}/maps")
                if self.mark in process.environ() and _GPU_LIBRARY.search(maps.read_bytes()):
                    count += 1
        return count

    @property
    def throttles(self) -> set[str]:
        return {name for reading in self.readings for name in reading.throttles}

    def summary(self, subject: str, attempts: int) -> Watch:
        def known(name: str) -> list[float]:
            values = (getattr(reading, name) for reading in self.readings)
            return [value for value in values if value is not None]

        return Watch(
            subject=subject,
            device=self._device.uuid,
            attempts=attempts,
            readings=len(self.readings),
            min_clock_mhz=min(known("clock_mhz"), default=None),
            max_clock_mhz=max(known("clock_mhz"), default=None),
            max_temperature_c=max(known("temperature_c"), default=None),
            max_power_w=max(known("power_w"), default=None),
            throttles=tuple(sorted(self.throttles)),
            foreign=tuple(self.foreign.values()),
        )

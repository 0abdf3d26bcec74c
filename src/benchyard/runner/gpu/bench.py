"""Holds one GPU, or several like ones, for a run."""

import getpass
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from benchyard.errors import DeviceError, InputError
from benchyard.log import Log
from benchyard.model.run import Hardware
from benchyard.runner.bench import Bench
from benchyard.runner.gpu import clocks
from benchyard.runner.gpu.choose import choose
from benchyard.runner.gpu.device import Device
from benchyard.runner.gpu.lock import Lock
from benchyard.runner.gpu.station import GpuStation, Patience, Rules, occupation

_MEMORY_STEP = 4 << 30
"""Cards of one model differ a little in their memory, so it is compared in steps of this size."""
_LONGEST_HOLDER = 300


class GpuBench(Bench):
    """A bench of GPUs. It finds them at once, so that a machine without one costs no build."""

    is_gpu = True

    def __init__(
        self, wanted: str, rules: Rules, log: Log, *, most: int, mhz: int | None, job: str | None
    ) -> None:
        super().__init__()
        self._driver, self._candidates = choose(wanted)
        self._rules = rules
        self._log = log
        self._most = most
        self._mhz = mhz
        self._job = job
        self._patience = Patience(rules.wait, self.stop, log)
        if mhz and any(device.card for device in self._candidates):
            raise InputError(
                "lock-clocks would change the clock of every MIG device on the card, which other "
                "jobs may be using; lock it when the runner starts instead"
            )

    @property
    def machine(self) -> str:
        return self._candidates[0].name

    @property
    def hardware(self) -> Hardware:
        device = self._candidates[0]
        return replace(
            super().hardware,
            gpu=device.name,
            gpu_memory_bytes=device.memory_bytes,
            gpu_driver=device.driver,
            gpu_runtime=device.runtime,
            gpu_locked_mhz=self._mhz,
        )

    @contextmanager
    def held(self, most: int) -> Iterator[None]:
        with ExitStack() as stack:
            stations = []
            for device, lock in self._take(min(most, self._most), stack).items():
                self._log.info(f"Holding {device}")
                self._set_clock(device, lock, stack)
                stations.append(
                    GpuStation(self._driver, device, self._rules, self._patience, self.stop)
                )
            for station in stations:
                station.require_fit()
            self.stations = stations
            yield

    def _take(self, most: int, stack: ExitStack) -> dict[Device, Lock]:
        """Waits for one free device, and takes like ones that are free at that moment."""
        while True:
            taken: dict[Device, Lock] = {}
            obstacles = []
            failures = []
            for device in self._candidates:
                if len(taken) == most or not _is_like_all(device, taken):
                    continue
                with ExitStack() as attempt:
                    lock = attempt.enter_context(closing(Lock(device.uuid)))
                    try:
                        obstacle = self._obstacle(device, lock)
                    except DeviceError as error:
                        failures.append(str(error))
                        continue
                    if obstacle:
                        obstacles.append(f"{device} {obstacle}")
                    else:
                        taken[device] = lock
                        stack.push(attempt.pop_all())
            if taken:
                # Should this run hold a device again, it must be of the same model.
                self._candidates = [d for d in self._candidates if _is_like_all(d, taken)]
                return taken
            if not obstacles:
                raise DeviceError(" ".join(failures))
            if not self._patience.bear("; ".join(obstacles)):
                raise DeviceError(
                    f"no GPU was free after {self._rules.wait:g} s: {'; '.join(obstacles)}. "
                    "Raise wait, or name a process that does no harm in ignore-processes."
                )

    def _obstacle(self, device: Device, lock: Lock) -> str | None:
        """Takes the device's lock, and returns what keeps us from using the device, if anything."""
        if not lock.take():
            return f"is held by {str(lock.note.get('holder', 'another job'))[:_LONGEST_HOLDER]}"
        return occupation(self._driver.read(device), self._rules, by_load=True)

    def _set_clock(self, device: Device, lock: Lock, stack: ExitStack) -> None:
        if lock.note.get("clocks_locked"):
            self._log.info("An earlier job may have left the clock locked; restoring it")
            commands = self._driver.clock_commands(device, 0)
            if failure := clocks.attempt(commands.restore, commands.confirmation):
                self._log.warning(f"The clock of {device} may be locked: {failure}")
        lock.write(holder=_holder(self._job))
        if self._mhz:
            commands = self._driver.clock_commands(device, self._mhz)
            stack.enter_context(clocks.locked_clocks(commands, lock, self._log))


def _is_like_all(device: Device, others: Iterable[Device]) -> bool:
    return all(_model_of(device) == _model_of(other) for other in others)


def _model_of(device: Device) -> tuple[str, int]:
    return device.name, round((device.memory_bytes or 0) / _MEMORY_STEP)


def _holder(job: str | None) -> str:
    """This process in words, for a job that waits for the lock."""
    user = f"user {os.getuid()}"
    with suppress(KeyError, OSError):
        user = getpass.getuser()
    process = f"process {os.getpid()} of {user}"
    return f"benchyard ({process}, {job})" if job else f"benchyard ({process})"

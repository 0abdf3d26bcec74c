"""Measures on one held GPU: waits until it is fit, watches, and runs again what was disturbed."""

import re
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, replace

from benchyard.errors import DeviceError
from benchyard.log import Log
from benchyard.model.measurement import Results
from benchyard.runner.bench import Station
from benchyard.runner.gpu.device import POWER_CAP, Device, Driver, Reading
from benchyard.runner.gpu.watch import Watcher, in_the_way
from benchyard.runner.process import Stopped
from benchyard.runner.workspace import Program, Workspace

POLL_SECONDS = 0.25

_IDLE_PERCENT = 10
_COOL_C = 60
_PLATEAU_SECONDS = 10  # a card that is no cooler after this long is as cool as it gets
_PLATEAU_MARGIN_C = 2  # above the temperature at which it stopped cooling, it is still cool enough
_ENOUGH_READINGS = 10  # to say that a program was never on the GPU
_REMINDER_SECONDS = 60


@dataclass(frozen=True)
class Rules:
    """When a GPU is fit to measure on. `wait` limits all of a run's waiting together."""

    wait: float
    retries: int
    max_temperature: int | None = None
    ignored: re.Pattern[str] | None = None


class Patience:
    """The waiting time that is left. It is shared, so a busy device costs the limit only once."""

    def __init__(self, seconds: float, stop: threading.Event, log: Log) -> None:
        self._left = seconds
        self._stop = stop
        self._log = log
        self._said: dict[str, float] = {}

    def bear(self, obstacle: str) -> bool:
        """Waits a moment, or returns False if the limit is reached."""
        if self._left <= 0:
            return False
        gist = re.sub(r"\d+( °C|%)", "", obstacle)
        now = time.monotonic()
        if gist not in self._said or now - self._said[gist] > _REMINDER_SECONDS:
            self._said[gist] = now
            self._log.info(f"Waiting up to {self._left:.0f} s: {obstacle}")
        if self._stop.wait(POLL_SECONDS):
            raise Stopped
        self._left -= POLL_SECONDS
        return True


def occupation(reading: Reading, rules: Rules, *, by_load: bool) -> str | None:
    """Who is using the device. Its load lags, so that tells only if we did not just cause it."""
    described = (in_the_way(pid, rules.ignored) for pid in sorted(reading.processes or ()))
    others = [words for words in described if words]
    if others:
        return f"is in use by {', '.join(others)}"
    if by_load and (reading.utilisation or 0) > _IDLE_PERCENT:
        return f"is {reading.utilisation:.0f}% busy with a process that this job cannot see"
    return None


class GpuStation(Station):
    """One GPU that this run holds."""

    def __init__(
        self,
        driver: Driver,
        device: Device,
        rules: Rules,
        patience: Patience,
        stop: threading.Event,
    ) -> None:
        self.device = device
        self._driver = driver
        self._rules = rules
        self._patience = patience
        self._stop = stop
        self._lives_at_cap = False
        self._cool_enough: float = rules.max_temperature or _COOL_C

    def prepare(self, *, cool: bool = True) -> None:
        """Waits until it is fit, or up to the limit. The watch will show if that was too short."""
        self.obstacle(cool=cool)

    def obstacle(self, *, cool: bool) -> str | None:
        """Waits until it is fit. Returns what is still wrong if the limit comes first."""
        coolest = float("inf")
        since = time.monotonic()
        while True:
            reading = self._driver.read(self.device)
            heat = reading.temperature_c if cool else None
            found = occupation(reading, self._rules, by_load=reading.processes is None)
            if found or heat is None or heat < coolest:
                coolest = heat or coolest
                since = time.monotonic()
            if not found and heat is not None and heat > self._cool_enough:
                if self._rules.max_temperature or time.monotonic() - since < _PLATEAU_SECONDS:
                    found = f"is at {heat:.0f} °C, above {self._cool_enough:.0f} °C"
                else:
                    self._cool_enough = heat + _PLATEAU_MARGIN_C
            if not found or not self._patience.bear(f"{self.device} {found}"):
                return found

    def require_fit(self) -> None:
        """Raises `DeviceError` if it stays occupied, or above a temperature that the user set."""
        found = self.obstacle(cool=True)
        if found and (self._rules.max_temperature or "°C" not in found):
            raise DeviceError(f"{self.device} {found}, after waiting {self._rules.wait:g} s")

    def measure(
        self, program: Program, workspace: Workspace, only: Collection[str] | None = None
    ) -> Results:
        """Runs a program under watch, and again while it is disturbed and retries are left."""
        attempts = 0
        was_capped = False
        while True:
            attempts += 1
            watcher = Watcher(self._driver, self.device, self._rules.ignored)
            environment = {
                **self._driver.limited_to(self.device, workspace.environment),
                watcher.mark: "1",
            }
            with watcher.watching(self._stop):
                results = program.measure(
                    replace(workspace, environment=environment, stop=self._stop), only
                )

            causes = [f"throttled by {name}" for name in sorted(watcher.throttles - {POWER_CAP})]
            causes += [f"shared with {name}" for name in watcher.foreign.values()]
            # Once at the cap may be chance. Twice is how this card runs, for base and head alike.
            is_capped = POWER_CAP in watcher.throttles
            if is_capped and was_capped:
                self._lives_at_cap = True
            was_capped = is_capped
            is_odd = is_capped and not self._lives_at_cap
            is_futile = (
                any(problem.kind == "timeout" for problem in results.problems) and not causes
            )
            if not (causes or is_odd) or is_futile or attempts > self._rules.retries:
                break
            why = " and ".join(causes) or "at its power cap"
            workspace.log.info(
                f"Running {program.name} again, since GPU {self.device.index} was {why}"
            )
            self.prepare()

        results = replace(results, watches=(watcher.summary(program.name, attempts),))
        if causes and (results.measurements or results.problems):
            return self._disturbed(results, program.name, " and ".join(causes), attempts)
        if warning := self._doubt(watcher, results, program.name):
            return replace(results, warnings=(*results.warnings, warning))
        return results

    def _doubt(self, watcher: Watcher, results: Results, name: str) -> str | None:
        """A warning, if the readings do not show that the program ran on this GPU."""
        readings = watcher.readings
        if all(reading == Reading() for reading in readings):
            return f"{self.device} could not be watched; install amd-smi, or check the driver"
        looks = [reading for reading in readings if reading.processes is not None]
        was_seen = watcher.ours or any(reading.utilisation for reading in readings)
        if results.measurements and len(looks) >= _ENOUGH_READINGS and not was_seen:
            return f"{name} was never seen on the GPU; check that it does not use the CPU"
        return None

    def _disturbed(self, results: Results, name: str, cause: str, attempts: int) -> Results:
        """The results marked as disturbed, with the program's problems turned into warnings."""
        noun = "attempts" if attempts > 1 else "attempt"
        warning = (
            f"{name} was disturbed in {attempts} {noun}: the GPU was "
            f"{cause}. Those results are in no baseline and cannot fail a pull request."
        )
        if not results.measurements:  # as when the other process took the memory
            raise DeviceError(f"{name} could not run, and {self.device} was {cause}")
        return replace(
            results,
            measurements=tuple(replace(item, disturbed=True) for item in results.measurements),
            problems=(),
            warnings=(
                *results.warnings,
                warning,
                *(f"while disturbed, {p}" for p in results.problems),
            ),
        )

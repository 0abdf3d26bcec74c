"""A GPU, what it shows at one moment, and what a vendor's module must offer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

POWER_CAP = "power cap"
"""The one throttle under which some cards do all of their work."""


@dataclass(frozen=True)
class Device:
    """A GPU. `index` is the vendor tool's, such as `0`, or `0:1` for a MIG device on the `card`."""

    index: str
    uuid: str
    name: str
    memory_bytes: int | None = None
    driver: str | None = None
    runtime: str | None = None
    card: str | None = None

    def __str__(self) -> str:
        return f"GPU {self.index} ({self.name}, {self.uuid})"


@dataclass(frozen=True)
class Reading:
    """What a GPU shows at one moment. None is unknown. `processes` are those computing on it."""

    clock_mhz: float | None = None
    temperature_c: float | None = None
    power_w: float | None = None
    utilisation: float | None = None
    throttles: frozenset[str] = frozenset()
    processes: frozenset[int] | None = None


@dataclass(frozen=True)
class ClockCommands:
    lock: Sequence[str]
    restore: Sequence[str]
    confirmation: str = ""
    """What both say when they work, if their tool can also exit with 0 when they do not."""


class Driver(Protocol):
    """A vendor's GPUs. Its methods raise `DeviceError` when a device or the driver fails."""

    devices: list[Device]
    faults: list[str]
    """Why any device that it should have is not among them."""
    interval: float
    """Seconds between two readings: as often as does not itself disturb."""

    def allowed(self, environment: Mapping[str, str]) -> list[Device]:
        """The devices that the job was limited to."""

    def limited_to(self, device: Device, environment: Mapping[str, str]) -> dict[str, str]:
        """The environment in which a program sees this device alone."""

    def read(self, device: Device) -> Reading: ...

    def clock_commands(self, device: Device, mhz: int) -> ClockCommands: ...


def listed(devices: Sequence[Device], value: str) -> list[Device]:
    """The devices in a `*_VISIBLE_DEVICES` list, which ends at its first entry that names none."""
    chosen: list[Device] = []
    for entry in (part.strip().strip("'\"").lower() for part in value.split(",")):
        if entry.isdecimal():
            found = list(devices[int(entry) : int(entry) + 1])
        else:
            found = [d for d in devices if entry and d.uuid.lower().startswith(entry)]
        if len(found) != 1 or found[0] in chosen:
            break
        chosen += found
    return chosen

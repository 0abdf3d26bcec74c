"""Which of the machine's GPUs a run may use."""

import os
import sys
from collections.abc import Callable, Sequence

from benchyard.errors import DeviceError, InputError
from benchyard.model.patterns import matches
from benchyard.runner.gpu.amd import Amd
from benchyard.runner.gpu.device import Device, Driver

ANY = "any"
_LONGEST_INDEX = 2  # more digits are part of a name, as in 4090


def _nvidia() -> Driver:
    from benchyard.runner.gpu.nvidia import Nvidia

    return Nvidia()


def choose(wanted: str) -> tuple[Driver, list[Device]]:
    """The first vendor's devices that are allowed and wanted."""
    if sys.platform != "linux":
        raise InputError("--gpu needs Linux; elsewhere, run the benchmarks without it")
    vendors: dict[str, Callable[[], Driver]] = {"NVIDIA": _nvidia, "AMD": Amd}
    reasons = []
    faults = []
    present: list[Device] = []
    allowed: list[Device] = []
    for vendor, start in vendors.items():
        try:
            driver = start()
        except DeviceError as error:
            reasons.append(f"{vendor}: {error}")
            if vendor == "NVIDIA" and os.path.exists("/proc/driver/nvidia"):
                break  # a broken driver is no reason to measure on the processor's own graphics
            continue
        reasons.append(f"{vendor}: {' '.join(driver.faults) or 'the driver lists no device.'}")
        faults += driver.faults
        present += driver.devices
        own = driver.allowed(os.environ) if driver.devices else []
        allowed += own
        if chosen := [device for device in own if _is_wanted(device, wanted)]:
            return driver, chosen
        if wanted.lower() == ANY and vendor == "NVIDIA" and (driver.devices or driver.faults):
            break
    if not present:
        raise DeviceError("\n".join(("no GPU was found, so nothing was measured.", *reasons)))
    limits = ", ".join(f"{k}={v!r}" for k, v in os.environ.items() if _is_limit(k))
    if not allowed:
        raise DeviceError(
            f"this job may use no GPU, because of {limits}. The machine has {_all(present)}."
        )
    within = f", within {limits}" if len(allowed) < len(present) else ""
    message = f"device {wanted} names none of this job's GPUs{within}: {_all(allowed)}."
    if faults:
        raise DeviceError(" ".join((message, *faults)))
    raise InputError(message)


def _is_limit(name: str) -> bool:
    """Whether a variable hides GPUs from this job."""
    return name == "GPU_DEVICE_ORDINAL" or (
        name.endswith("_VISIBLE_DEVICES") and not name.startswith("NVIDIA")
    )


def _all(devices: Sequence[Device]) -> str:
    return "; ".join(map(str, devices))


def _is_wanted(device: Device, wanted: str) -> bool:
    entries = (part.strip().lower() for part in wanted.split(","))
    return any(_is_named(device, entry) for entry in entries if entry)


def _is_named(device: Device, entry: str) -> bool:
    """Whether `entry` is the device's index, the start of its UUID, or part of its name."""
    first_number, _, _ = entry.partition(":")
    if entry.replace(":", "").isdecimal() and len(first_number) <= _LONGEST_INDEX:
        card_index, _, _ = device.index.partition(":")
        return entry in (device.index, card_index)
    if entry.startswith(("gpu-", "mig-")):
        return any(uuid.lower().startswith(entry) for uuid in (device.uuid, device.card) if uuid)
    return entry == ANY or matches(f"*{entry}*", device.name.lower())

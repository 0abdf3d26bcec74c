"""Which of the machine's GPUs a run may use."""

import os
import sys
from collections.abc import Callable, Sequence

from benchyard.errors import DeviceError, InputError
from benchyard.model.config import matches
from benchyard.runner.gpu.amd import Amd
from benchyard.runner.gpu.device import Device, Driver

ANY = "any"


def _nvidia() -> Driver:
    from benchyard.runner.gpu.nvidia import Nvidia

    return Nvidia()


def choose(wanted: str) -> tuple[Driver, list[Device]]:
    """The first vendor's devices that are allowed and wanted."""
    if sys.platform != "linux":
        raise InputError("--gpu needs Linux; elsewhere, run the benchmarks without it")
    vendors: dict[str, Callable[[], Driver]] = {"NVIDIA": _nvidia, "AMD": Amd}
    reasons, faults = [], []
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
    raise DeviceError(" ".join((message, *faults))) if faults else InputError(message)


def _is_limit(name: str) -> bool:
    return name == "GPU_DEVICE_ORDINAL" or (
        name.endswith("_VISIBLE_DEVICES") and not name.startswith("NVIDIA")
    )


def _all(devices: Sequence[Device]) -> str:
    return "; ".join(map(str, devices))


def _is_wanted(device: Device, wanted: str) -> bool:
    """An entry is an index, the start of a UUID, or part of a name."""
    for entry in filter(None, (part.strip().lower() for part in wanted.split(","))):
        if entry.replace(":", "").isdecimal() and len(entry.partition(":")[0]) <= 2:
            found = entry in (device.index, device.index.partition(":")[0])
        elif entry.startswith(("gpu-", "mig-")):
            found = any(u and u.lower().startswith(entry) for u in (device.uuid, device.card))
        else:
            found = entry == ANY or matches(f"*{entry}*", device.name.lower())
        if found:
            return True
    return False

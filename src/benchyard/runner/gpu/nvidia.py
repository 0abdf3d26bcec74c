"""NVIDIA devices, through NVML."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pynvml

from benchyard.errors import DeviceError
from benchyard.runner.gpu.device import POWER_CAP, ClockCommands, Device, Reading, listed

_VISIBLE = "CUDA_VISIBLE_DEVICES"
# The other bits are no throttling: idle, a chosen clock, sync boost, the display, and the board's
# and the reliability policy's limits.
_THROTTLES = {
    0x04: POWER_CAP,
    0x08: "hardware slowdown",
    0x20: "heat",
    0x40: "heat",
    0x80: "power brake",
}
_IDLE = 0x01
# NVML's names for one question, the newest first. A driver or the binding may lack any of them.
_TEMPERATURE = ("nvmlDeviceGetTemperatureV", "nvmlDeviceGetTemperature")
_CLOCK_REASONS = (
    "nvmlDeviceGetCurrentClocksEventReasons",
    "nvmlDeviceGetCurrentClocksThrottleReasons",
)
# Where a driver lacks _v3, the name without a version raises an error that is no NVMLError.
_PROCESSES = (
    "nvmlDeviceGetComputeRunningProcesses_v3",
    "nvmlDeviceGetComputeRunningProcesses_v2",
)
_GIB = 1 << 30
_MILLIWATTS = 1000
_UNKNOWN = (
    pynvml.NVML_ERROR_NOT_SUPPORTED,
    pynvml.NVML_ERROR_NO_PERMISSION,
    pynvml.NVML_ERROR_NOT_FOUND,
    pynvml.NVML_ERROR_FUNCTION_NOT_FOUND,
    pynvml.NVML_ERROR_ARGUMENT_VERSION_MISMATCH,
    pynvml.NVML_ERROR_DEPRECATED,
    pynvml.NVML_ERROR_INSUFFICIENT_SIZE,  # more processes came between its two calls
    pynvml.NVML_ERROR_INVALID_ARGUMENT,  # a card's question, put to a MIG device
    pynvml.NVML_ERROR_NO_DATA,
)
_REMEDIES = {
    pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: "Install the driver; a container needs `--gpus all`.",
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: "Load the driver, and check `nvidia-smi`.",
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: "An upgrade of the driver does that; reboot.",
    pynvml.NVML_ERROR_GPU_IS_LOST: "It has fallen off the bus; see `dmesg`, and reboot.",
    pynvml.NVML_ERROR_NO_PERMISSION: "Give this user access to /dev/nvidia*.",
}


def _failure(what: str, error: Any) -> DeviceError:
    return DeviceError(f"{what}: {error}. {_REMEDIES.get(error.value, 'Check `nvidia-smi`.')}")


def _ask(function: str, *arguments: Any) -> Any:
    """Calls NVML. Returns None where this device, driver or user has no answer."""
    try:
        return getattr(pynvml, function)(*arguments)
    except pynvml.NVMLError as error:
        if error.value in _UNKNOWN:
            return None
        raise


def _first_answer(functions: Sequence[str], *arguments: Any) -> Any:
    """Calls those of these functions that the binding has, until one has an answer."""
    for function in functions:
        if hasattr(pynvml, function):
            answer = _ask(function, *arguments)
            if answer is not None:
                return answer
    return None


def _cuda_version() -> str | None:
    number = _ask("nvmlSystemGetCudaDriverVersion")
    if not number:
        return None
    major, rest = divmod(number, 1000)  # 12040 stands for 12.4
    return f"CUDA {major}.{rest // 10}"


def _has_mig_on(handle: Any) -> bool:
    modes = _ask("nvmlDeviceGetMigMode", handle)
    if not modes:
        return False
    current, _pending = modes
    return bool(current)


class Nvidia:
    interval = 0.1

    def __init__(self) -> None:
        self._handles: dict[str, Any] = {}
        self._cards: list[Device] = []
        self.faults: list[str] = []
        try:
            pynvml.nvmlInit()
            count = pynvml.nvmlDeviceGetCount()
            self._runtime = _cuda_version()
            self._driver: str | None = _ask("nvmlSystemGetDriverVersion")
        except pynvml.NVMLError as error:
            raise _failure("NVML", error) from None
        self.devices: list[Device] = []
        for index in range(count):
            try:
                self.devices += self._on_card(index)
            except pynvml.NVMLError as error:  # the other cards may be fine
                self.faults.append(str(_failure(f"GPU {index}", error)))

    def _describe(self, handle: Any, index: str, card: str | None = None) -> Device:
        uuid = pynvml.nvmlDeviceGetUUID(handle)
        memory = _ask("nvmlDeviceGetMemoryInfo", handle)
        self._handles[uuid] = handle
        name = pynvml.nvmlDeviceGetName(handle)
        size = memory.total if memory else None
        return Device(index, uuid, name, size, self._driver, self._runtime, card)

    def _on_card(self, index: int) -> Iterator[Device]:
        """The devices that programs can run on: the card, or with MIG on, its MIG devices."""
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        card = self._describe(handle, str(index))
        self._cards.append(card)
        if not _has_mig_on(handle):
            yield card
            return
        for part in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
            mig = _ask("nvmlDeviceGetMigDeviceHandleByIndex", handle, part)
            if mig is not None:
                device = self._describe(mig, f"{index}:{part}", card.uuid)
                if "MIG" not in device.name:  # unlike parts must not share a name
                    size = round((device.memory_bytes or 0) / _GIB)
                    device = replace(device, name=f"{card.name} MIG {size}gb")
                yield device

    def allowed(self, environment: Mapping[str, str]) -> list[Device]:
        value = environment.get(_VISIBLE)
        if value is None:
            return self.devices
        if re.search(r"(^|,)\s*\d+\s*(,|$)", value):
            is_mixed = len({card.name for card in self._cards}) > 1
            if self.faults or (is_mixed and environment.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID"):
                raise DeviceError(
                    f"{_VISIBLE} is {value}, but on this machine CUDA may number the GPUs "
                    "otherwise than nvidia-smi. Put UUIDs in it; `nvidia-smi -L` lists them."
                )
        chosen = listed([*self._cards, *(d for d in self.devices if d.card)], value)
        return [d for one in chosen for d in self.devices if one.uuid in (d.uuid, d.card)]

    def limited_to(self, device: Device, environment: Mapping[str, str]) -> dict[str, str]:
        return {**environment, _VISIBLE: device.uuid}

    def read(self, device: Device) -> Reading:
        own = self._handles[device.uuid]
        card = self._handles[device.card or device.uuid]
        try:
            mask = _first_answer(_CLOCK_REASONS, card) or 0
            power = _ask("nvmlDeviceGetPowerUsage", card)
            use = None if device.card else _ask("nvmlDeviceGetUtilizationRates", card)
            processes = _first_answer(_PROCESSES, own)
            clock = None
            throttles: frozenset[str] = frozenset()
            if not mask & _IDLE:
                clock = _ask("nvmlDeviceGetClockInfo", card, pynvml.NVML_CLOCK_SM)
                throttles = frozenset(name for bit, name in _THROTTLES.items() if mask & bit)
            return Reading(
                clock_mhz=clock,
                temperature_c=_first_answer(_TEMPERATURE, card, pynvml.NVML_TEMPERATURE_GPU),
                power_w=None if power is None else power / _MILLIWATTS,
                utilisation=None if use is None else use.gpu,
                throttles=throttles,
                processes=None if processes is None else frozenset(p.pid for p in processes),
            )
        except pynvml.NVMLError as error:
            raise _failure(str(device), error) from None

    def clock_commands(self, device: Device, mhz: int) -> ClockCommands:
        tool = ("nvidia-smi", "-i", device.uuid)
        return ClockCommands((*tool, "-lgc", f"{mhz},{mhz}"), (*tool, "-rgc"))

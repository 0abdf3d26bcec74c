"""AMD devices, through whichever of amd-smi, rocm-smi and rocminfo works."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from benchyard.environment import child_environment
from benchyard.errors import DeviceError, InputError
from benchyard.runner.gpu import amd_output as output
from benchyard.runner.gpu.device import ClockCommands, Device, Reading, listed

_TOOLS = ("amd-smi", "rocm-smi", "rocminfo")
_RUNTIME_LIMIT = "ROCR_VISIBLE_DEVICES"
_HIP_LIMITS = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
_SENSORS = ("--showtemp", "--showpower", "--showuse", "--showclocks", "--json")
_FACTS = ("--showuniqueid", "--showproductname", "--showdriverversion", "--showmeminfo", "vram")
_CONFIRMATION = "Successfully"  # both tools can refuse to change a clock, and exit with 0
_TOOL_SECONDS = 30
_LONGEST_QUOTE = 300


def _rocm() -> Path:
    return Path(os.environ.get("ROCM_PATH") or "/opt/rocm")


def _find(tool: str) -> str | None:
    return shutil.which(tool) or shutil.which(tool, path=_rocm() / "bin")


def _unlimited(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment without the variables that hide devices."""
    return {k: v for k, v in environment.items() if k not in (_RUNTIME_LIMIT, *_HIP_LIMITS)}


def _ask(tool: str, *arguments: str) -> str:
    try:
        done = subprocess.run(
            [_find(tool) or tool, *arguments],
            env=_unlimited(child_environment()),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TOOL_SECONDS,
            start_new_session=True,  # Ctrl-C is a cancellation, not a failure of the device
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DeviceError(f"{tool}: {error}.") from None
    if done.returncode:
        said = " ".join((done.stderr.strip() or done.stdout).split())[-_LONGEST_QUOTE:]
        raise DeviceError(f"{tool} exited with code {done.returncode}: {said}")
    return done.stdout


def _try(tool: str, *arguments: str) -> str | None:
    """A tool's output, or None if it fails."""
    with suppress(DeviceError):
        return _ask(tool, *arguments)
    return None


def _amd_smi_listing() -> str:
    """amd-smi's list of GPUs. With `-e`, which came in ROCm 6.4, it has the runtime's UUIDs."""
    listing = _try("amd-smi", "list", "-e", "--json")
    if listing and "hip_uuid" in listing:  # an older one refuses the flag, and exits with 0
        return listing
    return _ask("amd-smi", "list", "--json")


@contextmanager
def _understood(tool: str) -> Iterator[None]:
    """Turns a failure to read a tool's output into a `DeviceError`."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DeviceError(f"{tool} does not show the GPU ({error!r}); run it by hand.") from None


class Amd:
    interval = 2.0  # each reading starts two Python programs

    def __init__(self) -> None:
        self.faults: list[str] = []
        self.devices: list[Device] = []
        self._static = ""
        tools = list(filter(_find, _TOOLS))
        if not tools:
            raise DeviceError(f"None of {', '.join(_TOOLS)} is on PATH or in {_rocm() / 'bin'}.")
        for tool in tools:
            self._tool = tool
            try:
                with _understood(self._tool):
                    self.devices = self._found()
            except DeviceError as error:
                self.faults.append(str(error))
            if self.devices:
                break
        # The runtime numbers the devices in its own way, and knows their UUIDs best.
        self._runtime = list(output.rocminfo_devices(_try("rocminfo") or ""))
        version = next((device.runtime for device in self._runtime), None)
        with suppress(OSError, IndexError):
            version = f"ROCm {(_rocm() / '.info' / 'version').read_text().split()[0]}"
        self.devices = [replace(device, runtime=version) for device in self.devices]

    def _found(self) -> list[Device]:
        if self._tool == "amd-smi":
            self._static = _ask("amd-smi", "static", "--json")
            return list(output.amd_smi_devices(self._static, _amd_smi_listing()))
        if self._tool == "rocm-smi":
            return list(output.rocm_smi_devices(_ask("rocm-smi", *_FACTS, "--json")))
        return list(output.rocminfo_devices(_ask("rocminfo")))

    def _in_runtime_order(self) -> list[Device]:
        ours = {device.uuid: device for device in self.devices}
        if self._runtime and all(device.uuid in ours for device in self._runtime):
            return [ours[device.uuid] for device in self._runtime]
        return self.devices

    def allowed(self, environment: Mapping[str, str]) -> list[Device]:
        devices = self._in_runtime_order()
        # HIP counts within the runtime's choice, and obeys the first of its variables that is set.
        hip_limit = next((name for name in _HIP_LIMITS if name in environment), None)
        if _RUNTIME_LIMIT in environment:
            devices = listed(devices, environment[_RUNTIME_LIMIT])
        if hip_limit:
            devices = listed(devices, environment[hip_limit])
        return devices

    def limited_to(self, device: Device, environment: Mapping[str, str]) -> dict[str, str]:
        has_uuid = device.uuid.startswith("GPU-")
        name = device.uuid if has_uuid else str(self._in_runtime_order().index(device))
        return {**_unlimited(environment), _RUNTIME_LIMIT: name}

    def read(self, device: Device) -> Reading:
        try:
            with _understood(self._tool):
                return self._read(device.index)
        except DeviceError as error:
            raise DeviceError(f"{device} does not answer; see `dmesg`. {error}") from None

    def _read(self, index: str) -> Reading:
        if self._tool == "amd-smi":
            metric = _ask("amd-smi", "metric", "--gpu", index, "--json")
            processes = _try("amd-smi", "process", "--gpu", index, "--json")
            return output.amd_smi_reading(int(index), metric, processes, self._static)
        if self._tool == "rocm-smi":
            sensors = _ask("rocm-smi", "--device", index, *_SENSORS)
            return output.rocm_smi_reading(index, sensors, _try("rocm-smi", "--showpidgpus"))
        return Reading()

    def clock_commands(self, device: Device, mhz: int) -> ClockCommands:
        tool = _find(self._tool) or self._tool
        index = device.index
        if self._tool == "amd-smi":
            return ClockCommands(
                (tool, "set", "--gpu", index, "--perf-determinism", str(mhz)),
                (tool, "reset", "--gpu", index, "--perf-determinism"),
                _CONFIRMATION,
            )
        if self._tool == "rocm-smi":
            return ClockCommands(
                (tool, "--device", index, "--setperfdeterminism", str(mhz)),
                (tool, "--device", index, "--resetperfdeterminism"),
                _CONFIRMATION,
            )
        raise InputError("lock-clocks needs amd-smi or rocm-smi, and neither works here")

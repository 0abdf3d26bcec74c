"""Reads what amd-smi, rocm-smi and rocminfo print."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from benchyard.runner.gpu.device import POWER_CAP, Device, Reading

_HOT = "heat"
# What amd-smi's `throttle` section calls each cause. Only some cards, such as the MI300, fill it.
_VIOLATIONS = {
    "ppt": POWER_CAP,
    "prochot": _HOT,
    "socket_thermal": _HOT,
    "vr_thermal": _HOT,
    "hbm_thermal": _HOT,
}
_SLOWDOWN_LIMITS = {
    "edge": "slowdown_edge_temperature",
    "hotspot": "slowdown_hotspot_temperature",
    "mem": "slowdown_vram_temperature",
}
# The groups are the card's serial number. An id of another form, such as a CUID, does not hold it.
_SERIAL_IN_UUID = re.compile(r"(\w{2})\w{6}-0000-1000-80(\w{2})-(\w{12})")
_NO_SERIAL = "f" * 16
_KIB = 1 << 10
_MIB = 1 << 20


def _documents(text: str) -> list[Any]:
    """The JSON values in a tool's output, which warnings may come before."""
    values = []
    end = 0
    for start in re.finditer(r"^[ \t]*(?=[\[{])", text, re.MULTILINE):
        if start.end() >= end:
            with suppress(ValueError):
                value, end = json.JSONDecoder().raw_decode(text, start.end())
                values.append(value)
    if not values:
        raise ValueError("it printed no JSON")
    return values


def _at(value: Any, *path: str) -> Any:
    """The value under these keys in nested objects, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _number(*values: Any) -> float | None:
    """The first value that is a number: `53.0`, `"(300Mhz)"` or `{"value": 41, "unit": "C"}`."""
    for value in values:
        value = value.get("value") if isinstance(value, dict) else value
        if match := re.fullmatch(r"\(?(\d+(?:\.\d+)?) ?[A-Za-z%°]*\)?", str(value)):
            return float(match[1])
    return None


def _word(value: Any) -> str | None:
    """The value if it is text that says something, and otherwise None."""
    return value.strip() if isinstance(value, str) and value.strip() not in ("", "N/A") else None


def _uuid(digits: str | None, index: object) -> str:
    """A UUID as ROCm's runtime writes it. Some cards have none, and go by their index."""
    match = re.fullmatch(r"(?:0x|gpu-)?0*([1-9a-f][0-9a-f]{0,15})", (digits or "").lower())
    if not match or match[1] == _NO_SERIAL:
        return f"amd-{index}"
    return f"GPU-{match[1].zfill(16)}"


def _gpus(text: str) -> dict[int, Any]:
    """amd-smi's output, by the index of the GPU. ROCm 6 may print a document of CPUs first."""
    rows = []
    for document in _documents(text):
        rows += document.get("gpu_data", [document]) if isinstance(document, dict) else document
    return {row["gpu"]: row for row in rows if isinstance(_at(row, "gpu"), int)}


def amd_smi_devices(static: str, listing: str) -> Iterator[Device]:
    ids = _gpus(listing)
    for index, row in _gpus(static).items():
        digits = _word(_at(ids.get(index), "hip_uuid"))
        serial = _SERIAL_IN_UUID.fullmatch(_word(_at(ids.get(index), "uuid")) or "")
        if not digits and serial:
            digits = "".join(serial.groups())
        size = _number(_at(row, "vram", "size"))
        driver = _word(_at(row, "driver", "version"))
        version = re.search(r"\d+\.\d+[\w.-]*", driver or "")  # it can be all of /proc/version
        name = _word(_at(row, "asic", "market_name"))
        name = name or _word(_at(row, "asic", "target_graphics_version")) or "AMD GPU"
        memory = None if size is None else int(size) * _MIB
        yield Device(
            str(index), _uuid(digits, index), name, memory, version[0] if version else None
        )


def amd_smi_reading(index: int, metric: str, processes: str | None, static: str) -> Reading:
    row = _gpus(metric)[index]
    limits = _at(_gpus(static).get(index), "limit")
    # The second name of the load, the clock and the power is that of ROCm 6.0.
    use = _number(_at(row, "usage", "gfx_activity"), _at(row, "usage", "gfx_usage"))
    clock = _number(_at(row, "clock", "gfx_0", "clk"), _at(row, "clock", "gfx", "cur_clk"))
    power_names = ("socket_power", "current_power", "average_socket_power")
    power = _number(*(_at(row, "power", name) for name in power_names))
    heat = _at(row, "temperature")
    throttles = set() if use == 0 else _reported_throttles(row)
    for sensor, name in _SLOWDOWN_LIMITS.items():
        limit = _number(_at(limits, name))
        if limit and (_number(_at(heat, sensor)) or 0) >= limit:
            throttles.add(_HOT)
    return Reading(
        clock_mhz=None if use == 0 else clock,
        temperature_c=_number(_at(heat, "edge"), _at(heat, "hotspot")),
        power_w=power,
        utilisation=use,
        throttles=frozenset(throttles),
        processes=None if processes is None else _amd_smi_processes(index, processes),
    )


def _reported_throttles(row: Any) -> set[str]:
    """Why the card says that it is throttled. An activity is the share of time, in percent."""
    throttles = {
        cause
        for name, cause in _VIOLATIONS.items()
        if _number(_at(row, "throttle", f"{name}_violation_activity"))
    }
    if not throttles and _at(row, "power", "throttle_status") == "THROTTLED":
        throttles.add(POWER_CAP)  # it gives no cause, and this is the usual one
    return throttles


def _amd_smi_processes(index: int, text: str) -> frozenset[int] | None:
    row = _gpus(text).get(index)
    entries = _at(row, "process_list") or _at(row, "values")  # the latter in ROCm 6.0
    if _at(row, "process_info"):  # before ROCm 6.2, a single process is in no list
        entries = [row]
    if not isinstance(entries, list):
        return None
    numbers = (_number(_at(entry, "process_info", "pid")) for entry in entries)
    return frozenset(int(pid) for pid in numbers if pid)


def _cards(text: str) -> dict[str, dict[str, Any]]:
    """rocm-smi's output by card, with keys in lower case, as theirs changes between versions."""
    return {
        name.removeprefix("card"): {key.lower(): value for key, value in fields.items()}
        for name, fields in _documents(text)[0].items()
    }


def rocm_smi_devices(text: str) -> Iterator[Device]:
    cards = _cards(text)
    driver = _word(_at(cards, "system", "driver version"))
    for index, card in cards.items():
        if index.isdecimal():
            name = _word(card.get("card series")) or _word(card.get("device name")) or "AMD GPU"
            memory = _number(card.get("vram total memory (b)"))
            uuid = _uuid(_word(card.get("unique id")), index)
            yield Device(index, uuid, name, None if memory is None else int(memory), driver)


def rocm_smi_reading(index: str, text: str, processes: str | None) -> Reading:
    card = _cards(text)[index]
    use = _number(card.get("gpu use (%)"))
    pids = None
    if processes is not None:
        users = re.findall(r"PID (\d+) is using \d+ DRM device\(s\):?\s*\n([\d ]*)", processes)
        pids = frozenset(int(pid) for pid, indices in users if index in indices.split())
    return Reading(
        clock_mhz=None if use == 0 else _number(card.get("sclk clock speed:")),
        temperature_c=_number(
            card.get("temperature (sensor edge) (c)"), card.get("temperature (sensor junction) (c)")
        ),
        power_w=_number(
            card.get("average graphics package power (w)"),
            card.get("current socket graphics package power (w)"),
        ),
        utilisation=use,
        processes=pids,
    )


def rocminfo_devices(text: str) -> Iterator[Device]:
    start, *agents = re.split(r"^\s*Agent \d+\s*$", text, flags=re.MULTILINE)
    driver = re.search(r"ROCk module version (\S+)", start)
    runtime = re.search(r"Runtime Version:\s*(\S+)", start)
    gpus = [agent for agent in map(_agent_fields, agents) if agent.get("Device Type") == "GPU"]
    for index, agent in enumerate(gpus):
        size = re.match(r"\d+", agent.get("Size", ""))
        yield Device(
            index=str(index),
            uuid=_uuid(agent.get("Uuid"), index),
            name=_word(agent.get("Marketing Name")) or agent.get("Name", "AMD GPU"),
            memory_bytes=int(size[0]) * _KIB if size else None,
            driver=driver[1] if driver else None,
            runtime=f"HSA {runtime[1]}" if runtime else None,
        )


def _agent_fields(text: str) -> dict[str, str]:
    """The first field of each name. Later ones are of the agent's pools and instruction sets."""
    fields = re.findall(r"^\s*([\w ]+):[ \t]*(.*?)\s*$", text, re.MULTILINE)
    return dict(reversed(fields))

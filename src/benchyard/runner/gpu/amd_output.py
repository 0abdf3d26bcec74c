"""Reads what amd-smi, rocm-smi and rocminfo print."""

import json
import re
from collections.abc import Iterator
from typing import Any

from benchyard.runner.gpu.device import POWER_CAP, Device, Reading

_HOT = "heat"


def _json(text: str) -> Any:
    """Warnings may come before it."""
    for start in re.finditer(r"^[ \t]*(?=[\[{])", text, re.MULTILINE):
        try:
            return json.JSONDecoder().raw_decode(text, start.end())[0]
        except ValueError:
            continue
    raise ValueError("it printed no JSON")


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _number(*values: Any) -> float | None:
    """The first that is one. It may be `53.0`, `"(300Mhz)"` or `{"value": 41, "unit": "C"}`."""
    for value in values:
        value = value.get("value") if isinstance(value, dict) else value
        if match := re.fullmatch(r"\(?(\d+(?:\.\d+)?) ?[A-Za-z%°]*\)?", str(value)):
            return float(match[1])
    return None


def _word(value: Any) -> str | None:
    return value.strip() if isinstance(value, str) and value.strip() not in ("", "N/A") else None


def _uuid(digits: str | None, index: object) -> str:
    """As ROCm's runtime writes it. Some cards have none, and go by their index."""
    match = re.fullmatch(r"(?:0x|gpu-)?0*([1-9a-f][0-9a-f]{0,15})", (digits or "").lower())
    return f"GPU-{match[1].zfill(16)}" if match else f"amd-{index}"


def _gpus(text: str) -> dict[int, Any]:
    document = _json(text)
    rows = document.get("gpu_data", [document]) if isinstance(document, dict) else document
    return {row["gpu"]: row for row in rows if isinstance(_at(row, "gpu"), int)}


def amd_smi_devices(static: str, listing: str) -> Iterator[Device]:
    ids = _gpus(listing)
    for index, row in _gpus(static).items():
        digits = _word(_at(ids.get(index), "hip_uuid"))
        if not digits and (long := _word(_at(ids.get(index), "uuid"))) and len(long) == 36:
            digits = long[:2] + long[21:23] + long[24:]  # the serial number's place in it
        size, driver = _number(_at(row, "vram", "size")), _word(_at(row, "driver", "version"))
        version = re.search(r"\d+\.\d+[\w.-]*", driver or "")  # it can be all of /proc/version
        name = _word(_at(row, "asic", "market_name"))
        name = name or _word(_at(row, "asic", "target_graphics_version")) or "AMD GPU"
        memory = None if size is None else int(size) << 20
        yield Device(str(index), _uuid(digits, index), name, memory, version and version[0])


def amd_smi_reading(index: int, metric: str, processes: str | None, static: str) -> Reading:
    row, limits = _gpus(metric)[index], _at(_gpus(static).get(index), "limit")
    use = _number(_at(row, "usage", "gfx_activity"))
    throttles = set()
    if use != 0 and _at(row, "power", "throttle_status") == "THROTTLED":
        throttles.add(POWER_CAP)  # it gives no cause, and this is the usual one
    for sensor in ("edge", "hotspot"):
        limit = _number(_at(limits, f"slowdown_{sensor}_temperature"))
        if limit and (_number(_at(row, "temperature", sensor)) or 0) >= limit:
            throttles.add(_HOT)
    pids = None
    if processes is not None and isinstance(
        rows := _at(_gpus(processes).get(index), "process_list"), list
    ):
        numbers = (_number(_at(entry, "process_info", "pid")) for entry in rows)
        pids = frozenset(int(pid) for pid in numbers if pid)
    return Reading(
        None if use == 0 else _number(_at(row, "clock", "gfx_0", "clk")),
        _number(*(_at(row, "temperature", sensor) for sensor in ("edge", "hotspot"))),
        _number(*(_at(row, "power", key) for key in ("socket_power", "average_socket_power"))),
        use,
        frozenset(throttles),
        pids,
    )


def _cards(text: str) -> dict[str, dict[str, Any]]:
    """The letter case of its keys changes between versions."""
    return {
        name.removeprefix("card"): {key.lower(): value for key, value in fields.items()}
        for name, fields in _json(text).items()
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
        None if use == 0 else _number(card.get("sclk clock speed:")),
        _number(*(card.get(f"temperature (sensor {at}) (c)") for at in ("edge", "junction"))),
        _number(
            *(card.get(f"{k} graphics package power (w)") for k in ("average", "current socket"))
        ),
        use,
        processes=pids,
    )


def rocminfo_devices(text: str) -> Iterator[Device]:
    start, *agents = re.split(r"^\s*Agent \d+\s*$", text, flags=re.MULTILINE)
    driver = re.search(r"ROCk module version (\S+)", start)
    runtime = re.search(r"Runtime Version:\s*(\S+)", start)
    # The first of each field is the agent's own; later ones are of its pools and instruction sets.
    tables = (dict(re.findall(r"^\s*([\w ]+):[ \t]*(.*?)\s*$", a, re.M)[::-1]) for a in agents)
    for index, agent in enumerate(t for t in tables if t.get("Device Type") == "GPU"):
        size = re.match(r"\d+", agent.get("Size", ""))
        yield Device(
            str(index),
            _uuid(agent.get("Uuid"), index),
            _word(agent.get("Marketing Name")) or agent.get("Name", "AMD GPU"),
            int(size[0]) << 10 if size else None,
            driver and driver[1],
            runtime and f"HSA {runtime[1]}",
        )

"""Times become seconds; other units stay as written and may imply a direction."""

import re
from functools import lru_cache
from typing import Literal

Better = Literal["lower", "higher"]

_SPELLINGS = {
    1e-12: "ps picosecond",
    1e-9: "ns nsec nanos nanosec nanosecond",
    1e-6: "us µs μs usec µsec μsec micros microsec microsecond",
    1e-3: "ms msec millis millisec millisecond",
    1.0: "s sec second",
    60.0: "min minute",
    3600.0: "h hr hour",
    86400.0: "day",
}
_SECONDS = {
    word + plural: factor
    for factor, words in _SPELLINGS.items()
    for word in words.split()
    for plural in (("", "s") if len(word) > 2 else ("",))
}
_PER = re.compile(r"\s*/\s*|[ _]per[ _]")
_OPERATION = re.compile(r"(op|operation|iter|iteration|call|run|loop)s?")
_RATE = re.compile(r"[kmgt]?(hz|fps|qps|rps|tps|iops|ops|bps|flops)")
_COST = re.compile(r"([kmgt]i?)?b|(kilo|mega|giga)?bytes?|(alloc(ation)?|cycle|instruction)s?")


def _parts(unit: str) -> tuple[str, str]:
    top, *bottom = _PER.split(unit.strip().lower(), maxsplit=1)
    return top, "".join(bottom)


@lru_cache(maxsize=1024)
def seconds_per(unit: str) -> float | None:
    """How many seconds one `unit` is (`ms`, `ns/op`), or None if it is not a time."""
    top, bottom = _parts(unit)
    return _SECONDS.get(top) if not bottom or _OPERATION.fullmatch(bottom) else None


def in_seconds(value: float, factor: float) -> float:
    """Rounded to 15 digits, so that 990 ns and 0.99 us are the same number."""
    return value if factor == 1 else float(f"{value * factor:.15g}")


@lru_cache(maxsize=1024)
def direction(unit: str) -> Better | None:
    """Rates are better higher; times, sizes and counts of work lower. Others do not say."""
    top, bottom = _parts(unit)
    if bottom:
        top = top.rpartition("-")[2]  # Go's own metrics, such as `p99-ns/op`
    if bottom in _SECONDS or (not bottom and _RATE.fullmatch(top)):
        return "higher"
    if top in _SECONDS or (_COST.fullmatch(top) and (not bottom or _OPERATION.fullmatch(bottom))):
        return "lower"
    return None


_POWERS = {"k": 1, "m": 2, "g": 3, "t": 4, "kilo": 1, "mega": 2, "giga": 3, "tera": 4}
_SCALED = re.compile(r"(kilo|mega|giga|tera|[kmgt])?(i)?(b|byte|bit|elem|item|flop|op|req|hz)s?")
_BASES = {"b": "B", "byte": "B", "op": "ops", "hz": "Hz", "item": "items"}


@lru_cache(maxsize=1024)
def base_unit(unit: str) -> tuple[str, float]:
    """The unit without prefixes and per second, and how many of those one `unit` is."""
    top, *rest = _PER.split(unit.strip(), maxsplit=1)
    bottom, factor = "".join(rest), 1.0
    if found := _SCALED.fullmatch(top.lower()):
        prefix, binary, base = found.groups()
        factor = float((1024 if binary else 1000) ** _POWERS.get(prefix, 0))
        top = "bit" if re.fullmatch(r"[KMGT]i?b", top) else _BASES.get(base, base)
    if bottom.lower() in _SECONDS:
        bottom, factor = "s", factor / _SECONDS[bottom.lower()]
    return f"{top}/{bottom}" if bottom else top, factor


def conversion(source: str, target: str) -> float | None:
    """What turns a number in one unit into the other; None if they measure unlike things."""
    (one, times), (other, per) = base_unit(source), base_unit(target)
    return times / per if one == other else None


def is_timing(unit: str) -> bool:
    """Whether a clock made the number: a time or a rate, and not a count or a size."""
    top, bottom = _parts(unit)
    return top.rpartition("-")[2] in _SECONDS or direction(unit) == "higher" or bottom in _SECONDS

"""Times become seconds; other units stay as written and may imply a direction."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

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
_SECONDS = {word: factor for factor, words in _SPELLINGS.items() for word in words.split()}
# Words have a plural, and symbols of one or two letters have none.
_SECONDS |= {f"{word}s": factor for word, factor in _SECONDS.items() if len(word) > 2}
_PER = re.compile(r"\s*/\s*|[ _]per[ _]")
_OPERATION = re.compile(r"(op|operation|iter|iteration|call|run|loop)s?")
_RATE = re.compile(r"[kmgt]?(hz|fps|qps|rps|tps|iops|ops|bps|flops)")
_COST = re.compile(r"([kmgt]i?)?b|(kilo|mega|giga)?bytes?|(alloc(ation)?|cycle|instruction)s?")


def _parts(unit: str) -> tuple[str, str]:
    """What is above and below the `/` or `per`, in lower case."""
    top, *bottom = _PER.split(unit.strip().lower(), maxsplit=1)
    return top, "".join(bottom)


@lru_cache(maxsize=1024)
def seconds_per(unit: str) -> float | None:
    """How many seconds one `unit` is (`ms`, `ns/op`), or None if it is not a time."""
    top, bottom = _parts(unit)
    return _SECONDS.get(top) if not bottom or _OPERATION.fullmatch(bottom) else None


def in_seconds(value: float, factor: float) -> float:
    """The value in seconds, to 15 digits, so that 990 ns and 0.99 us are the same number."""
    return value if factor == 1 else float(f"{value * factor:.15g}")


@lru_cache(maxsize=1024)
def direction(unit: str) -> Better | None:
    """Rates are better higher; times, sizes and counts of work lower. Others do not say."""
    top, bottom = _parts(unit)
    if bottom:
        top = _without_label(top)
    if bottom in _SECONDS or (not bottom and _RATE.fullmatch(top)):
        return "higher"
    if top in _SECONDS or (_COST.fullmatch(top) and (not bottom or _OPERATION.fullmatch(bottom))):
        return "lower"
    return None


def _without_label(top: str) -> str:
    """The `ns` of `p99-ns`, as Go's own metrics are written."""
    _, _, unit = top.rpartition("-")
    return unit


_POWERS = {"k": 1, "m": 2, "g": 3, "t": 4, "kilo": 1, "mega": 2, "giga": 3, "tera": 4}
_SCALED = re.compile(r"(kilo|mega|giga|tera|[kmgt])?(i)?(b|byte|bit|elem|item|flop|op|req|hz)s?")
_BASES = {"b": "B", "byte": "B", "op": "ops", "hz": "Hz", "item": "items"}


class BaseUnit(NamedTuple):
    name: str
    factor: float


@lru_cache(maxsize=1024)
def base_unit(unit: str) -> BaseUnit:
    """The unit without prefixes and per second, and how many of those one `unit` is."""
    top, *rest = _PER.split(unit.strip(), maxsplit=1)
    bottom = "".join(rest)
    factor = 1.0
    if found := _SCALED.fullmatch(top.lower()):
        prefix, binary, base = found.groups()
        factor = float((1024 if binary else 1000) ** _POWERS.get(prefix, 0))
        top = "bit" if re.fullmatch(r"[KMGT]i?b", top) else _BASES.get(base, base)
    if bottom.lower() in _SECONDS:
        factor /= _SECONDS[bottom.lower()]
        bottom = "s"
    return BaseUnit(f"{top}/{bottom}" if bottom else top, factor)


def conversion(source: str, target: str) -> float | None:
    """What turns a number in one unit into the other; None if they measure unlike things."""
    given = base_unit(source)
    wanted = base_unit(target)
    return given.factor / wanted.factor if given.name == wanted.name else None


def is_timing(unit: str) -> bool:
    """Whether a clock made the number: a time or a rate, and not a count or a size."""
    top, bottom = _parts(unit)
    return _without_label(top) in _SECONDS or direction(unit) == "higher" or bottom in _SECONDS

"""Criterion's text, and the JSON messages of cargo-criterion."""

import re
from collections.abc import Iterator
from typing import Any

from benchyard.formats.cargo import joined, sections
from benchyard.formats.reader import (
    NUMBER,
    Source,
    at,
    cut_off,
    gathered,
    measured,
    name_at,
    numbers,
    printed,
    text_at,
)
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "criterion"
HINT = "cargo bench"

_UNIT = r"[^\s%\]]+"
_BOUND = rf"{NUMBER} +{_UNIT}"
_ESTIMATE = rf"\[ *{_BOUND} +(?P<value>{NUMBER}) +(?P<unit>{_UNIT}) +{_BOUND} *\]"
_TIME = re.compile(rf"time: +{_ESTIMATE}")
_RATE = re.compile(rf"\s*(?:thrpt: +)?{_ESTIMATE}")
_PROGRESS = re.compile(r"\s*Benchmarking (.+): (?:Warming up|Collecting|Analyzing)")


def read(source: Source) -> Iterator[Results]:
    parts = [(s.program, gathered(_results(s.lines))) for s in sections(source.lines("time: "))]
    if any(results.measurements for _, results in parts):
        yield joined(parts)
    if "benchmark-complete" in source.text:
        events = [d for d in source.json.values if at(d, "reason") == "benchmark-complete"]
        if events:
            yield gathered(map(_message, events))


def _results(lines: list[str]) -> Iterator[Measurement | Problem]:
    name = running = above = ""
    for line in lines:
        rate = _RATE.match(line) if name else None
        if time := _TIME.search(line):
            # A long name has a line of its own, and other output may have come after it.
            name = line[: time.start()].strip() or running or above
            running = above = ""
            if name:
                yield measured(name, _mended(time["unit"]), [printed(time["value"])])
        elif rate:
            yield measured(name, rate["unit"], [printed(rate["value"])])
        elif "Criterion.rs ERROR: " in line:
            _, _, message = line.partition("Criterion.rs ERROR: ")
            why, _, _ = message.partition(". ")
            yield Problem("error", running or "Criterion", why)
            running = ""
        elif progress := _PROGRESS.match(line):
            running = progress[1]
        elif running and "panicked at" in line:
            yield Problem("error", running, "it panicked")
            running = ""
        elif line.startswith("error: bench failed"):
            yield Problem("exit", "cargo bench", line.removeprefix("error: ").strip())
        elif line.strip() and not line.startswith(("  ", "[", "warning: ", "Warning: ")):
            above = line.strip()
    if running:
        yield cut_off(running)


def _mended(unit: str) -> str:
    """`us` for a garbled `µs`, as PowerShell reads that in the console's code page."""
    return "us" if re.fullmatch(r"[^ -=@-~]{1,3}s", unit) else unit


def _message(event: Any) -> Measurement | Problem:
    name = name_at(event, "id")
    if values := numbers(at(event, "typical", "estimate"), name):
        return measured(name, text_at(event, "typical", "unit") or "ns", values)
    return Problem("error", name, "it has no finite estimate")

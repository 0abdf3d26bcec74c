"""The file that pytest-codspeed writes when it measures wall time."""

from collections.abc import Iterator
from typing import Any

from benchyard.formats.pytest_benchmark import portable
from benchyard.formats.reader import (
    FormatError,
    Source,
    at,
    gathered,
    measured,
    number,
    rows_of,
    text_at,
)
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "pytest-codspeed"
HINT = "pytest --codspeed --codspeed-mode=walltime, then .codspeed/results_*.json"


def read(source: Source) -> Iterator[Results]:
    for document in source.json.values:
        if text_at(document, "creator", "name") != NAME:
            continue
        if text_at(document, "instrument", "type") != "walltime":
            raise FormatError("it holds no times; run pytest with --codspeed-mode=walltime")
        yield gathered(_measurement(row) for row in rows_of(document, "benchmarks") or ())


def _measurement(row: dict[str, Any]) -> Measurement | Problem:
    name = portable(text_at(row, "uri") or text_at(row, "name") or "")
    if not name:
        raise FormatError("a benchmark has no name; pass the file as pytest wrote it")
    value = number(at(row, "stats", "median_ns"), f"the median of {name}")
    if value is None:
        return Problem("error", name, "it has no finite time")
    return measured(name, "ns", [value])

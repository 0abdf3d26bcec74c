"""A result file of airspeed velocity, in version 1 or 2."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

from benchyard.formats.reader import (
    FormatError,
    Source,
    at,
    gathered,
    items_of,
    list_of,
    measured,
    number,
    numbers,
    text_at,
)
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "asv"
HINT = "asv run, then the file in .asv/results/MACHINE"

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")  # in a parameter's repr


def is_result(document: Any) -> bool:
    return isinstance(at(document, "results"), dict) and "commit_hash" in document


def read(source: Source) -> Iterator[Results]:
    return map(results_of, filter(is_result, source.json.values))


def results_of(document: dict[str, Any]) -> Results:
    columns = [str(column) for column in list_of(document.get("result_columns"))]
    found: list[Measurement | Problem] = []
    for name, row in items_of(document["results"]):
        if columns and isinstance(row, list):
            row = dict(zip(columns, row, strict=False))
        found += _measurements(name, row if isinstance(row, dict) else {"result": row})
    return gathered(found, text_at(document, "env_name"))


def _measurements(benchmark: str, row: dict[str, Any]) -> Iterator[Measurement | Problem]:
    if row.get("result") is None:
        yield Problem("error", benchmark, "it failed")
        return
    values = row["result"] if isinstance(row["result"], list) else [row["result"]]
    axes = [list_of(axis) for axis in list_of(row.get("params"))]
    if math.prod(map(len, axes)) != len(values):
        raise FormatError(f"{benchmark} has not one result for each set of its parameters")
    samples = list_of(row.get("samples"))
    _, _, function = benchmark.rpartition(".")
    unit, metric = _unit_and_metric(function.lower())
    for index, (choice, raw) in enumerate(zip(itertools.product(*axes), values, strict=True)):
        listed = _ADDRESS.sub("", ", ".join(map(str, choice)))
        name = f"{benchmark}({listed})" if choice else benchmark
        if raw is None:
            yield Problem("error", name, "it failed")
            continue
        value = number(raw, name) if type(raw) in (int, float) else None
        if value is not None:  # a skipped one has NaN
            own = numbers(samples[index], name) if len(samples) == len(values) else []
            yield measured(name, unit, own, metric=metric, value=value)


def _unit_and_metric(function: str) -> tuple[str, str]:
    """What a function measures, by its prefix. A `track_` benchmark's unit is not in this file."""
    for prefix, unit in (("time", "s"), ("peakmem", "bytes"), ("mem", "bytes")):
        if function.startswith(prefix):
            return unit, prefix
    return "", "value"

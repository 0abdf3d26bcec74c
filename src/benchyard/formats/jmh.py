"""JMH's JSON."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchyard.formats.reader import (
    Source,
    at,
    gathered,
    items_of,
    list_of,
    measured,
    name_at,
    numbers,
    text_at,
    with_parameters,
)
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "jmh"
HINT = "-rf json -rff FILE"


def read(source: Source) -> Iterator[Results]:
    for document in source.json.values:
        for row in list_of(document):
            if isinstance(at(row, "primaryMetric"), dict):
                # The threads may be the runner's cores, so they name it only where they must.
                origin = f"{text_at(row, 'mode')},threads={row.get('threads')}"
                yield gathered(_measurements(row), origin)


def _measurements(row: dict[str, Any]) -> Iterator[Measurement | Problem]:
    name = with_parameters(name_at(row, "benchmark"), row.get("params"))
    main = _figure(name, row["primaryMetric"], None)
    if not main:
        yield Problem("error", name, "it has no finite score")
        return
    yield main
    for key, metric in items_of(row.get("secondaryMetrics")):
        key = key.replace("·", "") or key
        if item := _figure(name, metric, key):
            # A profiler's rates, such as of allocation, rise when the code gets faster.
            is_part = item.unit == main.unit and re.fullmatch(r"\w+", key)
            yield item if key == "gc.alloc.rate.norm" or is_part else replace(item, better=None)


def _figure(name: str, metric: Any, key: str | None) -> Measurement | None:
    samples = [x for fork in list_of(at(metric, "rawData")) for x in numbers(fork, name)]
    samples = samples or numbers(at(metric, "score"), f"the score of {name}")
    unit = text_at(metric, "scoreUnit") or ""
    return measured(name, unit, samples, metric=key) if samples else None

"""JMH's JSON."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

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
                yield gathered(_measurements(row), origin_of(row.get("mode"), row.get("threads")))


def origin_of(mode: object, threads: object) -> str:
    """The threads may be the runner's cores, so they name a benchmark only where they must."""
    return f"{mode},threads={threads}"


def _measurements(row: dict[str, Any]) -> Iterator[Measurement | Problem]:
    name = with_parameters(name_at(row, "benchmark"), row.get("params"))
    main = _figure(name, row["primaryMetric"], None)
    if not main:
        yield Problem("error", name, "it has no finite score")
        return
    yield main
    for key, metric in items_of(row.get("secondaryMetrics")):
        if item := _figure(name, metric, key):
            yield as_secondary(item, main)


def as_secondary(item: Measurement, main: Measurement) -> Measurement:
    """A secondary metric, with a direction only if it is an allocation or a part of the score.

    A profiler's rates, such as of allocation, rise when the code gets faster.
    """
    key = item.metric.replace("·", "") or item.metric
    is_part = item.unit == main.unit and re.fullmatch(r"\w+", key)
    is_judged = key == "gc.alloc.rate.norm" or is_part
    return replace(item, metric=key, better=item.better if is_judged else None)


class Score(NamedTuple):
    """A row of JMH's text or CSV. A secondary metric's benchmark is `name:metric`."""

    benchmark: str
    parameters: dict[str, str]
    origin: str
    value: float | None
    unit: str


def too_small(name: str) -> Problem:
    """The problem of a score that has lost all its digits, and so could never change."""
    message = "its score is too small to be printed; choose a better unit with -tu"
    return Problem("error", name, message)


def results_of(scores: Iterable[Score]) -> Iterator[Results]:
    """What the JSON of these rows would give."""
    mains: dict[tuple[str, str], Measurement] = {}
    by_origin: dict[str, list[Measurement | Problem]] = {}
    for score in scores:
        benchmark, _, key = score.benchmark.partition(":")
        name = with_parameters(benchmark or score.benchmark, score.parameters)
        found = by_origin.setdefault(score.origin, [])
        if score.value is None:
            if not key:
                found.append(Problem("error", name, "it has no finite score"))
            continue
        if score.value == 0 and not key:  # the CSV has six decimals
            found.append(too_small(name))
            continue
        item = measured(name, score.unit, [score.value], metric=key or None)
        main = mains.get((score.origin, name))
        if not key:
            mains[score.origin, name] = item
        found.append(as_secondary(item, main) if key and main else item)
    return (gathered(found, origin) for origin, found in by_origin.items())


def _figure(name: str, metric: Any, key: str | None) -> Measurement | None:
    samples = [x for fork in list_of(at(metric, "rawData")) for x in numbers(fork, name)]
    samples = samples or numbers(at(metric, "score"), f"the score of {name}")
    unit = text_at(metric, "scoreUnit") or ""
    return measured(name, unit, samples, metric=key) if samples else None

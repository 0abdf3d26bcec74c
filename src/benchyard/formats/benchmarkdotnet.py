"""BenchmarkDotNet's JSON."""

import re
from collections.abc import Iterator
from typing import Any

from benchyard.formats.reader import (
    Source,
    at,
    gathered,
    list_of,
    measured,
    name_at,
    number,
    numbers,
    rows_of,
    text_at,
)
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "benchmarkdotnet"
HINT = "--exporters json"


def read(source: Source) -> Iterator[Results]:
    for document in source.json.values:
        rows = rows_of(document, "Benchmarks")
        if rows is not None and (
            "HostEnvironmentInfo" in document or any("Statistics" in r for r in rows)
        ):
            yield gathered(item for row in rows for item in _measurements(row))


def _name(row: dict[str, Any]) -> str:
    name = text_at(row, "FullName")
    if not name:
        parts = (text_at(row, "Namespace"), text_at(row, "Type"), name_at(row, "Method"))
        parameters = text_at(row, "Parameters")
        name = ".".join(filter(None, parts)) + (f"({parameters})" if parameters else "")
    shown = (text_at(row, "DisplayInfo") or "")[:2000]  # `Type.Title: Job(Setting=1) [Parameter=2]`
    after_title = shown.partition(f".{text_at(row, 'MethodTitle')}: ")[2]
    job = (after_title or shown).partition(" [")[0].rpartition(": ")[2] if ": " in shown else ""
    if unnamed := re.fullmatch(r"Job-[A-Z]{6}(?:\((.*)\))?", job):  # its letters change
        job = unnamed[1] or ""
    job = re.sub(
        r"(?<==)(?:[A-Za-z]:)?[/\\][^,)]*[/\\](?=[^,)/\\]*[/\\])", "", job
    )  # a toolchain's path
    return name if job in ("", "DefaultJob") else f"{name} [{job}]"


def _measurements(row: dict[str, Any]) -> Iterator[Measurement | Problem]:
    name, statistics = _name(row), row.get("Statistics")
    summaries = (number(at(statistics, key), f"{key} of {name}") for key in ("Median", "Mean"))
    value = next((found for found in summaries if found is not None), None)
    if value is None:
        yield Problem("error", name, "it failed; see BenchmarkDotNet's log")
        return
    yield measured(name, "ns", numbers(at(statistics, "OriginalValues"), name), value=value)
    if allocated := numbers(at(row, "Memory", "BytesAllocatedPerOperation"), name):
        yield measured(name, "B/op", allocated)
    for metric in list_of(row.get("Metrics")):
        key, values = text_at(metric, "Descriptor", "Id"), numbers(at(metric, "Value"), name)
        if key and values and key != "Allocated Memory":
            unit = text_at(metric, "Descriptor", "Unit") or ""
            yield measured(name, unit, values, metric=key, better=None)

"""Google Benchmark's JSON."""

from collections.abc import Iterator, Set
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from benchyard.formats.reader import FormatError, Source, number, rows_of, text_at
from benchyard.model.measurement import Better, Measurement, Problem, Results, pooled
from benchyard.model.units import direction, in_seconds, seconds_per

NAME = "google-benchmark"
HINT = "--benchmark_out=FILE --benchmark_out_format=json"

Row = dict[str, Any]

_TIMES = ("real_time", "cpu_time")
_BOOKKEEPING = frozenset(
    {
        "family_index",
        "iterations",
        "per_family_instance_index",
        "repetition_index",
        "repetitions",
        "threads",
    }
)
# What a MemoryManager adds to a row.
_MEMORY = frozenset(
    {"allocs_per_iter", "max_bytes_used", "net_heap_growth", "total_allocated_bytes"}
)
_OLD_AGGREGATES = ("mean", "median", "stddev", "cv", "min", "max")


def read(source: Source) -> Iterator[Results]:
    for document in source.json.values:
        rows = rows_of(document, "benchmarks")
        if rows is None:
            continue
        marks = ("real_time", "run_type", "error_occurred")
        is_empty_report = not rows and "context" in document
        if is_empty_report or any(mark in row for row in rows for mark in marks):
            origin = text_at(document, "context", "executable")
            if origin:
                origin = PureWindowsPath(origin).name.removesuffix(".exe")
            yield replace(
                results_of(rows),
                origin=origin,
                host=text_at(document, "context", "host_name"),
            )


def results_of(rows: list[Row]) -> Results:
    """Each benchmark's repeats, or else its median, or else its mean."""
    names = {text_at(row, "name") for row in rows}
    groups: dict[str, dict[str | None, list[Row]]] = {}
    problems = []
    warnings = []
    for index, row in enumerate(rows, 1):
        name, aggregate = _identify(row, index, names)
        if row.get("error_occurred"):
            problems.append(Problem("error", name, text_at(row, "error_message") or "failed"))
        elif row.get("skipped"):
            warnings.append(f"{name} was skipped: {text_at(row, 'skip_message') or 'no reason'}")
        elif aggregate in (None, "median", "mean"):
            groups.setdefault(name, {}).setdefault(aggregate, []).append(row)

    measurements: list[Measurement] = []
    for name, kinds in groups.items():
        for row in kinds.get(None) or kinds.get("median") or kinds["mean"]:
            if number(row.get("real_time"), f"real_time of {name}") is None:
                problems.append(Problem("error", name, "its real_time is not a finite number"))
            else:
                measurements.extend(_measurements(name, row))
    return Results(
        pooled(measurements), tuple(dict.fromkeys(problems)), tuple(dict.fromkeys(warnings))
    )


def _identify(row: Row, index: int, names: set[str | None]) -> tuple[str, str | None]:
    """The benchmark's name, and which aggregate the row is if it is one."""
    name = text_at(row, "name") or text_at(row, "run_name")
    if not name:
        raise FormatError(f"benchmark {index} has no name; pass the file as the harness wrote it")
    if "run_type" in row:
        stem, _, suffix = name.rpartition("_")
        if row["run_type"] != "aggregate":
            return text_at(row, "run_name") or name, None
        return text_at(row, "run_name") or stem or name, text_at(row, "aggregate_name") or suffix
    return by_suffix(name, names)


def by_suffix(name: str, names: Set[str | None]) -> tuple[str, str | None]:
    """The benchmark's name and the aggregate, if any, of a row that has only a name."""
    stem, _, suffix = name.rpartition("_")
    # Before run_type only a suffix marked an aggregate, but `BM_mean` can be a real benchmark.
    # Aggregates never come without a _stddev row, nor a fit without both of its rows.
    if stem and suffix in _OLD_AGGREGATES and {f"{stem}_mean", f"{stem}_stddev"} <= names:
        return stem, suffix
    if stem and suffix in ("BigO", "RMS") and {f"{stem}_BigO", f"{stem}_RMS"} <= names:
        return stem, suffix
    return name, None


def _measurements(name: str, row: Row) -> Iterator[Measurement]:
    unit = str(row.get("time_unit", "ns"))
    factor = seconds_per(unit)
    if factor is None:
        raise FormatError(f"time_unit of {name} is {unit!r}; it must be ns, us, ms or s")
    for metric in _TIMES:
        time = number(row.get(metric), f"{metric} of {name}")
        if time is not None:
            yield Measurement.of(name, metric, "s", "lower", [in_seconds(time, factor)])
    for key, raw in row.items():
        is_counter = type(raw) in (int, float) and key not in _TIMES and key not in _BOOKKEEPING
        value = number(raw, key) if key and is_counter else None
        if value is not None:
            yield Measurement.of(name, key, key, _direction_of_counter(key), [value])


def _direction_of_counter(key: str) -> Better | None:
    if key in _MEMORY:
        return "lower"
    # A counter called `bytes` is mostly the input's size, so only rates get a direction.
    is_rate = direction(key) == "higher" and key.lower().endswith(("second", "/s", "/sec"))
    return "higher" if is_rate else None

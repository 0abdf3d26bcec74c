"""An LNT report, in version 1 or 2, or a run as LNT's server gives it."""

import re
from collections.abc import Iterator
from typing import Any

from benchyard.formats.reader import (
    Source,
    gathered,
    items_of,
    measured,
    name_at,
    numbers,
    rows_of,
    text_at,
)
from benchyard.model.measurement import Better, Measurement, Problem, Results

NAME = "lnt"
HINT = "the report.json that `lnt submit` takes"

# Version 1's endings, as LNT itself names them in version 2.
_RENAMED = {
    "exec": "execution_time",
    "compile": "compile_time",
    "wall": "wall_time",
    "user": "user_time",
    "sys": "sys_time",
    "mem": "mem_bytes",
    "size": "size_bytes",
}
_MAIN_FIRST = ("execution_time", "exec_time", "wall_time", "score", "compile_time")
_NO_METRICS = ("name", "id", "run_id", "test_id", "hash", "profile")
_DIRECTIONS: dict[str, Better] = {"score": "higher", "instructions": "lower", "cycles": "lower"}
_FAILED = 1
_EXPECTED_TO_FAIL = 2


def is_report(document: Any) -> bool:
    is_new = rows_of(document, "tests") is not None and isinstance(document.get("run"), dict)
    return is_new or (rows_of(document, "Tests") is not None and "Run" in document)


def read(source: Source) -> Iterator[Results]:
    return map(results_of, filter(is_report, source.json.values))


def results_of(document: dict[str, Any]) -> Results:
    tests: dict[str, dict[str, list[Any]]] = {}
    for name, metric, values in _cells(document):
        cells = tests.setdefault(name, {}).setdefault(metric, [])
        cells += values if isinstance(values, list) else [values]
    return gathered(item for name, metrics in tests.items() for item in _test(name, metrics))


def _cells(document: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Each test's name with each of its metrics and that metric's values, in either version."""
    for row in rows_of(document, "tests") or ():
        yield from ((name_at(row, "name"), metric, values) for metric, values in items_of(row))
    tag = text_at(document, "Run", "Info", "tag")
    for row in rows_of(document, "Tests") or ():
        full = name_at(row, "Name")
        if tag:
            full = full.removeprefix(f"{tag}.")
        else:
            _, _, after_tag = full.partition(".")
            full = after_tag or full
        is_status = full.endswith(".status")
        name, _, ending = full.removesuffix(".status").rpartition(".")
        if is_status and ending not in (*_RENAMED, "hash"):
            name = full.removesuffix(".status")
            ending = "test"
        metric = f"{ending}_status" if is_status else _RENAMED.get(ending, ending)
        if not (name and metric):
            metric = "value"
        yield name or full or "test", metric, row.get("Data")


def _test(name: str, metrics: dict[str, list[Any]]) -> Iterator[Measurement | Problem]:
    statuses = [key for key in metrics if key.endswith("_status")]
    codes = [code for key in statuses if key != "hash_status" for code in metrics[key]]
    if _FAILED in codes:
        yield Problem("error", name, "it failed")
    elif _EXPECTED_TO_FAIL not in codes:
        own = {k: v for k, v in metrics.items() if k not in statuses and k not in _NO_METRICS}
        yield from measurements_of(name, own)


def _is_number(raw: Any) -> bool:
    if isinstance(raw, str):
        return bool(re.fullmatch(r"\d+\.\d*|\d{1,15}", raw))
    return type(raw) in (int, float)


def measurements_of(name: str, metrics: dict[str, list[Any]]) -> Iterator[Measurement]:
    """The measurements among LLVM's metrics, which lit's results hold too. Text is left out."""
    main = [metric for metric in _MAIN_FIRST if metric in metrics]
    others = [metric for metric in metrics if metric not in _MAIN_FIRST]
    for metric in main + others:
        values = numbers(list(filter(_is_number, metrics[metric])), metric)
        if not values:
            continue
        if metric.endswith("_time"):
            yield measured(name, "s", values, metric=metric)
        elif re.search(r"^size\b|_(size|bytes)$|^max_?rss$", metric):
            yield measured(name, "bytes", values, metric=metric)
        else:
            yield measured(name, metric, values, metric=metric, better=_DIRECTIONS.get(metric))

"""A table with a header: name, value and unit, or a name and columns such as `time (ms)`."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from benchyard.formats import google_benchmark
from benchyard.formats.plain_json import entry_of
from benchyard.formats.reader import (
    NUMBER,
    THE_FILE,
    FormatError,
    Source,
    gathered,
    number,
)
from benchyard.model.measurement import Measurement, Problem, Results
from benchyard.model.units import direction

NAME = "csv"
HINT = "a header of name,value,unit"

_SYNONYMS = {
    "benchmark": "name",
    "benchmark name": "name",
    "test": "name",
    "units": "unit",
    "result": "value",
}
_KNOWN = ("name", "value", "unit", "metric", "better", "range", "extra")
_WITH_UNIT = re.compile(
    r"(.{1,200}?) ?[(\[]([^()\[\]]+)[)\]]|(.{1,200})[_ ](ns|us|µs|ms|s|seconds|bytes)"
)
_NO_VALUE = ("", "na", "n/a", "#n/a", "null", "none", "-")
_MOST_LINES_ABOVE = 200

Columns = dict[int, tuple[str | None, str | None]]
"""The metric and unit that a column of values states in its title."""


def read(source: Source) -> Iterator[Results]:
    lines = source.text.split("\n", _MOST_LINES_ABOVE)
    for index, line in enumerate(lines[:_MOST_LINES_ABOVE]):
        for delimiter in ",;\t|" if len(line) < 10_000 else "":
            titles = next(_rows(line, delimiter), (0, []))[1]
            keys = [_SYNONYMS.get(title.lower(), title.lower()) for title in titles]
            columns = _columns(titles, keys)
            if "name" not in keys or not (columns or "real_time" in keys):
                continue
            below = _rows("\n".join(lines[index + 1 :]), delimiter)
            rows = [(index + 1 + n, row) for n, row in below if any(row) and row != titles]
            rows = [(n, row) for n, row in rows if not row[0].startswith("#")]
            if "real_time" in keys and "time_unit" in keys:
                yield _google_benchmark(titles, [row for _, row in rows])
            else:
                yield gathered(_measurements(keys, columns, rows, delimiter))
            return


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text.replace("\0", "")), delimiter=delimiter, skipinitialspace=True
    )
    try:
        for row in reader:
            yield reader.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise FormatError(f"the table is broken ({error}); check its quotes") from None


def _columns(titles: list[str], keys: list[str]) -> Columns:
    if "value" in keys:
        return {keys.index("value"): (None, None)}
    columns: Columns = {}
    for index, title in enumerate(titles):
        if found := _WITH_UNIT.fullmatch(title):
            metric = found[1] or found[3]
            columns[index] = (
                None if metric.lower() in ("value", "time") else metric,
                found[2] or found[4],
            )
        elif direction(title):
            columns[index] = (None, title)
        elif keys[index] == "time" and "unit" in keys:
            columns[index] = (None, None)
    return columns


def _measurements(
    keys: list[str], columns: Columns, rows: list[tuple[int, list[str]]], delimiter: str
) -> Iterator[Measurement | Problem | str]:
    others: dict[tuple[str, str | None, str | None], dict[str, str]] = {}
    spare = [key for index, key in enumerate(keys) if key not in _KNOWN and index not in columns]
    needed = max(
        (*columns, *(keys.index(key) for key in ("name", "unit") if key in keys)), default=0
    )
    for line, row in rows:
        cells = dict(zip(keys, row, strict=False))
        if len(row) == 1 and line < rows[-1][0]:
            continue  # a log's line
        if any(row[len(keys) :]):
            raise FormatError(
                f"line {line} has more cells than the header; quote cells that hold {delimiter!r}"
            )
        if len(row) <= needed or not cells["name"]:
            yield Problem("cut-off", THE_FILE, f"line {line} lacks a name, a value or a unit")
            continue
        filled = [index for index in columns if row[index].lower() not in _NO_VALUE]
        if not filled:
            yield Problem("error", cells["name"], "it has no value")
        for index in filled:
            entry = {key: cells[key] for key in _KNOWN if cells.get(key)}
            stated = dict(zip(("metric", "unit"), columns[index], strict=True))
            entry.update({key: text for key, text in stated.items() if text}, value=row[index])
            if both := re.fullmatch(rf"({NUMBER}) ?([^\W\deE]\S*|%)", row[index]):
                entry.update(value=both[1], unit=both[2])
            yield entry_of(entry, line)
        first = others.setdefault((cells["name"], cells.get("metric"), cells.get("unit")), cells)
        for key in (key for key in spare if first.get(key) != cells.get(key)):
            yield (
                f"rows with one name differ in the column {key!r}, and are taken as repeats; "
                "if it is a parameter, put it in the name"
            )


def _google_benchmark(titles: list[str], rows: list[list[str]]) -> Results:
    def typed(key: str, cell: str) -> Any:
        if key == "error_occurred":
            return cell == "true"
        is_text = key in ("name", "label", "error_message") or not re.fullmatch(NUMBER, cell)
        return cell if is_text else number(cell, key)

    tables = (zip(titles, row, strict=False) for row in rows if len(row) >= len(titles))
    return google_benchmark.results_of(
        [{k: typed(k, v) for k, v in cells if v} for cells in tables]
    )

"""A table with a header: name, value and unit, or a name and columns such as `time (ms)`."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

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
    r"(?P<before_brackets>.{1,200}?) ?[(\[](?P<in_brackets>[^()\[\]]+)[)\]]"
    r"|(?P<before_suffix>.{1,200})[_ ](?P<suffix>ns|us|µs|ms|s|seconds|bytes)"
)
_VALUE_WITH_UNIT = re.compile(rf"(?P<value>{NUMBER}) ?(?P<unit>[^\W\deE]\S*|%)")
_NO_VALUE = ("", "na", "n/a", "#n/a", "null", "none", "-")
_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE = 200
_LONGEST_HEADER = 10_000


class _Column(NamedTuple):
    """What a column of values states in its title."""

    metric: str | None = None
    unit: str | None = None


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read(source: Source) -> Iterator[Results]:
    lines = source.text.split("\n", _MOST_LINES_ABOVE)
    for header_line, line in enumerate(lines[:_MOST_LINES_ABOVE], 1):
        if not line or len(line) >= _LONGEST_HEADER:
            continue
        for delimiter in _DELIMITERS:
            titles = next(_rows(line, delimiter), _Row(0, [])).cells
            keys = [_SYNONYMS.get(title.lower(), title.lower()) for title in titles]
            columns = _columns(titles, keys)
            if "name" not in keys or not (columns or "real_time" in keys):
                continue
            rows = [
                _Row(header_line + row.line, row.cells)
                for row in _rows("\n".join(lines[header_line:]), delimiter)
                if any(row.cells) and row.cells != titles and not row.cells[0].startswith("#")
            ]
            if "real_time" in keys and "time_unit" in keys:
                yield _google_benchmark(titles, [row.cells for row in rows])
            else:
                yield gathered(_measurements(keys, columns, rows, delimiter))
            return


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(
        io.StringIO(text.replace("\0", "")), delimiter=delimiter, skipinitialspace=True
    )
    try:
        for row in reader:
            yield _Row(reader.line_num, [cell.strip() for cell in row])
    except csv.Error as error:
        raise FormatError(f"the table is broken ({error}); check its quotes") from None


def _columns(titles: list[str], keys: list[str]) -> dict[int, _Column]:
    """The columns that hold values, by their place."""
    if "value" in keys:
        return {keys.index("value"): _Column()}
    columns = {}
    for index, title in enumerate(titles):
        if found := _WITH_UNIT.fullmatch(title):
            metric = found["before_brackets"] or found["before_suffix"]
            unit = found["in_brackets"] or found["suffix"]
            columns[index] = _Column(None if metric.lower() in ("value", "time") else metric, unit)
        elif direction(title):
            columns[index] = _Column(unit=title)
        elif keys[index] == "time" and "unit" in keys:
            columns[index] = _Column()
    return columns


def _measurements(
    keys: list[str], columns: dict[int, _Column], rows: list[_Row], delimiter: str
) -> Iterator[Measurement | Problem | str]:
    first_rows: dict[tuple[str, str | None, str | None], dict[str, str]] = {}
    spare = [key for index, key in enumerate(keys) if key not in _KNOWN and index not in columns]
    last_needed = max([*columns, *(keys.index(key) for key in ("name", "unit") if key in keys)])
    for line, row in rows:
        cells = dict(zip(keys, row, strict=False))
        if len(row) == 1 and line < rows[-1].line:
            continue  # a log's line
        if any(row[len(keys) :]):
            raise FormatError(
                f"line {line} has more cells than the header; quote cells that hold {delimiter!r}"
            )
        if len(row) <= last_needed or not cells["name"]:
            yield Problem("cut-off", THE_FILE, f"line {line} lacks a name, a value or a unit")
            continue
        filled = [index for index in columns if row[index].lower() not in _NO_VALUE]
        if not filled:
            yield Problem("error", cells["name"], "it has no value")
        for index in filled:
            yield entry_of(_entry(cells, columns[index], row[index]), line)
        series = cells["name"], cells.get("metric"), cells.get("unit")
        first = first_rows.setdefault(series, cells)
        for key in spare:
            if first.get(key) != cells.get(key):
                yield (
                    f"rows with one name differ in the column {key!r}, and are taken as repeats; "
                    "if it is a parameter, put it in the name"
                )


def _entry(cells: dict[str, str], column: _Column, value: str) -> dict[str, str]:
    """One value as an entry of the plain list. Its own unit wins over its column's and row's."""
    entry = {key: cells[key] for key in _KNOWN if cells.get(key)}
    entry["value"] = value
    if column.metric:
        entry["metric"] = column.metric
    if column.unit:
        entry["unit"] = column.unit
    if both := _VALUE_WITH_UNIT.fullmatch(value):
        entry.update(value=both["value"], unit=both["unit"])
    return entry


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

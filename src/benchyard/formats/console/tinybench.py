"""The table that `console.table(bench.table())` prints for tinybench."""

import re
from collections.abc import Iterator

from benchyard.formats.console.headless import above_the_header
from benchyard.formats.reader import (
    NUMBER,
    Found,
    Source,
    cut_off,
    gathered,
    measured,
    printed,
    unread,
)
from benchyard.formats.twins import apart
from benchyard.model.measurement import Problem, Results

NAME = "tinybench"
HINT = "console.table(bench.table())"

_NAME = "task name"
# Not the median, which for a quick function is a tick or two of the clock.
_MEAN = re.compile(r"(?:latency (?:avg|average)|average time(?:/op)?) \((?P<unit>[nuµm]?s)\)")
_OF_FAILURES = {"error", "stack"}  # all the columns that a table has if every task failed
_VALUE = re.compile(rf"(?P<value>{NUMBER})(?: ?\S+ ?[\d.]+%?)?")
_QUOTED = re.compile(r"""(['"`])(?P<text>.*)\1""")
_ANY_HEADER = re.compile(r"\s*│ \(index\) │")  # a script may print other tables too
_ROW = re.compile(r"^\s*│ +\d+ +│ +['\"`].*±")
_BARS = ("│", "|")


def read(source: Source) -> Iterator[Results]:
    found: list[Found] = []
    titles: list[str] = []
    is_open = False
    lines = source.lines("Task name", "Task Name")
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if line.startswith("└"):
            titles = []
            is_open = False
        if not line.startswith(_BARS) or not line.strip("|-: "):
            continue
        cells = [_unquoted(cell.strip()) for cell in line[1:].removesuffix(line[0]).split(line[0])]
        lowered = [cell.lower() for cell in cells]
        if _NAME in lowered:
            is_ours = any(map(_MEAN.fullmatch, lowered)) or set(lowered) >= _OF_FAILURES
            titles = lowered if is_ours else []
            is_open = bool(titles) and line[0] == "│"
        elif titles and len(cells) == len(titles) and line.endswith(line[0]):
            found.append(_row(dict(zip(titles, cells, strict=True))) or unread(number, line))
        elif titles:
            found.append(unread(number, line))
    if found and is_open:
        found.append(cut_off(NAME))
    if found:
        yield gathered([*apart(found), *above_the_header(lines, _ANY_HEADER, _ROW)])


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return re.sub(r"""\\(['"`\\])""", r"\1", quoted["text"]) if quoted else cell


def _row(row: dict[str, str]) -> Found | None:
    name = row[_NAME]
    mean = next(filter(None, map(_MEAN.fullmatch, row)), None)
    cell = row[mean[0]] if mean else ""
    value = _VALUE.fullmatch(cell)
    if name and mean and value:
        return measured(name, mean["unit"], [printed(value["value"])])
    if name and cell in ("", "N/A", "NaN", "undefined"):
        return Problem("error", name, row.get("error") or row.get("remarks") or "it has no result")
    return None

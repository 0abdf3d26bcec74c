"""The table that mitata prints."""

import re
from collections.abc import Iterator

from benchyard.formats import mitata
from benchyard.formats.console.deno import is_denos
from benchyard.formats.console.headless import above_the_header
from benchyard.formats.console.mitata_rows import ROW, row_of
from benchyard.formats.reader import Found, Source, gathered
from benchyard.formats.twins import apart
from benchyard.model.measurement import Problem, Results

NAME = mitata.NAME
HINT = mitata.HINT

_HEADER = re.compile(r"\s*benchmark +(time \(avg\)|avg \(min )")
_RULE = re.compile(r"\s*(?P<first>-{20,}) -{20,}\s*")
_MEAN_WIDTH = 15  # the first part of a rule spans the names and this


def read(source: Source) -> Iterator[Results]:
    lines = source.lines("time (avg)", "avg (min ")
    if not lines or is_denos(source):
        return
    found: list[Found] = []
    group = None
    announced = None
    name_width = 0
    is_in_table = False
    for number, line in enumerate(lines, 1):
        if _HEADER.match(line):
            is_in_table = True
        elif not is_in_table:
            continue
        elif line.lstrip().startswith("• "):
            announced = line.strip().removeprefix("• ")
        elif rule := _RULE.fullmatch(line):  # it begins a group, whose name may stand above it
            name_width = len(rule["first"]) - _MEAN_WIDTH
            group = announced
            announced = None
        elif row := row_of(line, number, mitata.name_of(group, "")):
            found.append(row)
        elif failure := _failure_of_the_longest(line, name_width, group):
            found.append(failure)
    if found:
        yield gathered([*apart(found), *above_the_header(lines, _HEADER, ROW)])


def _failure_of_the_longest(line: str, width: int, group: str | None) -> Problem | None:
    """The failure of a name that fills its column. Only the width tells it from a log's line."""
    name, mark, message = line.strip().partition(" error: ")
    length = len(name.encode("utf-16-le", "replace")) // 2  # as JavaScript counts
    if mark and length == width:
        return Problem("error", mitata.name_of(group, name), message)
    return None

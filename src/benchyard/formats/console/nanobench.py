"""The Markdown table that nanobench prints."""

import re
from collections.abc import Iterator

from benchyard.formats import nanobench
from benchyard.formats.console.headless import headless
from benchyard.formats.reader import NUMBER, Found, Source, gathered, printed, unread
from benchyard.formats.twins import apart
from benchyard.model.measurement import Problem, Results
from benchyard.model.units import in_seconds, seconds_per

NAME = nanobench.NAME
HINT = nanobench.HINT

_NAME = re.compile(r"(?P<mark>:\w+: )?`(?P<name>(?:[^`]|``)*)`(?: \((?P<remark>.*)\))?")
_END_OF_A_ROW = re.compile(r"\d% \|.*\d\.\d\d \| (:\w+: )?`")
_FIT = re.compile(r"\| *[\d.]+e[-+]\d+ \| *[\d.,]+% \| [^|]*")  # a row of `complexityBigO()`
_FEWEST_DIGITS = 1.0  # a time below this has too few of its two decimals left


def read(source: Source) -> Iterator[Results]:
    found: list[Found] = []
    header: list[str] = []
    for number, line in enumerate(source.lines("err%"), 1):
        line = line.strip()
        if not line.startswith("|") or line.startswith(("|-", "|:")) or _FIT.fullmatch(line):
            continue
        cells = [cell.strip() for cell in line[1:].removesuffix("|").split("|")]
        if "err%" in cells and any(map(_unit_of_time, cells)):
            header = cells
        elif header and ("`" in line or re.match(r"[| ]+\d", line)):
            found += _row(header, line, number)
        elif _END_OF_A_ROW.search(line):
            found.append(headless(number, line))
    if found:
        yield gathered(apart(found))


def _unit_of_time(title: str) -> float | None:
    """The seconds in the unit of a column such as `ns/byte`."""
    unit, slash, _ = title.partition("/")
    return seconds_per(unit) if slash else None


def _row(header: list[str], line: str, number: int) -> Iterator[Found]:
    *cells, last = (cell.strip() for cell in line[1:].removesuffix("|").split("|", len(header) - 1))
    named = _NAME.fullmatch(last)
    figures = {
        title: printed(cell)
        for title, cell in zip(header, cells, strict=False)
        if re.fullmatch(NUMBER, cell)
    }
    if not named or len(cells) != len(header) - 1:
        yield unread(number, line)
        return
    name = nanobench.name_of(
        header[-1], named["name"].replace("``", "`"), figures.get("complexityN")
    )
    time = next(filter(_unit_of_time, header))
    _, _, unit = time.partition("/")
    if named["mark"] == ":boom: " or time not in figures:
        yield Problem("error", name, named["remark"] or "it has no time")
        return
    seconds = in_seconds(figures[time], _unit_of_time(time) or 1)
    rate = figures.get(f"{unit}/s", 0)
    if figures[time] < _FEWEST_DIGITS < rate:
        seconds = 1 / rate
    yield from nanobench.measurements_of(name, [seconds], figures.get(f"ins/{unit}"), None)

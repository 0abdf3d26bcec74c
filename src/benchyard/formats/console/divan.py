"""The tree that divan prints."""

import re
from collections.abc import Iterator

from benchyard.formats.console.cargo_log import Section, of_each, sections
from benchyard.formats.console.headless import headless
from benchyard.formats.reader import (
    NUMBER,
    Found,
    Source,
    cut_off,
    measured,
    printed,
    spelled_time,
    unread,
)
from benchyard.formats.twins import apart
from benchyard.model.measurement import COUNTED_ALLOCS, COUNTED_BYTES, Measurement, Problem, Results
from benchyard.model.units import base_unit

NAME = "divan"
HINT = "cargo bench"

_HEADER = re.compile(
    r"\s*(?P<root>\S.*?) +fastest +│ slowest +│ median +│ mean +│ samples +│ iters"
)
_GARBLED_HEADER = re.compile(r" fastest +\S+ slowest +\S+ median +\S+ mean +\S+ samples ")
_GARBLED = "its bars are garbled (in PowerShell, set [Console]::OutputEncoding to UTF-8)"
_ROW = re.compile(r"[ │]*[├╰]─ .*\d \S?s +│ \d")
_BRANCH = re.compile(r"[ │]*[├╰]─ ")
_AMOUNT = re.compile(rf"(?P<value>{NUMBER})(?: (?P<unit>\S+))?")
_CELLS_AFTER_THE_FIRST = 5
_MEDIAN, _SAMPLES = 1, 3  # places among those cells
_COUNTERS = {"char/s": "chars_per_second", "Hz": "cycles_per_second"}
_TALLIES = ("max alloc:", "alloc:", "dealloc:", "grow:", "shrink:")


def read(source: Source) -> Iterator[Results]:
    lines = source.lines(" slowest ")
    if lines and not lines[-1]:  # what follows the last line's end is no empty line
        lines = lines[:-1]
    return of_each(sections(lines), _trees)


def _trees(section: Section) -> Iterator[Found]:
    tree = None
    for number, line in section.lines:
        if "│ median" in line and (header := _HEADER.match(line)):
            if tree:
                yield from tree.close()
            tree = _Tree(header["root"])
        elif _GARBLED_HEADER.search(line):
            yield unread(number, line, _GARBLED)
        elif tree:
            tree.take(line, number)
        elif _ROW.match(line):
            yield headless(number, line)
    if tree:
        yield from tree.close()


class _Tree:
    """Reads one tree, line by line."""

    def __init__(self, root: str) -> None:
        self._found: list[Found] = []
        self._path = [(-1, root)]
        """Each node above the line, with the column of its branch."""
        self._open: set[int] = {0}
        """The depths below which more nodes are to come."""
        self._is_waiting = False
        """Whether the newest leaf is still without its times, which follow what it prints."""
        self._has_result = False
        self._tally = ""
        self._has_allocated = False
        """Whether the newest leaf has a tally of allocations."""
        self._is_profiled = False
        self._is_after_a_gap = False
        """An empty line ends a tree, and shows that its last leaf has lost no tallies."""

    @property
    def _name(self) -> str:
        return "::".join(name for _, name in self._path)

    def take(self, line: str, number: int) -> None:
        if self._is_after_a_gap and "│" not in line:
            self._leave()
        self._is_after_a_gap = not line.strip()
        branch = _BRANCH.match(line)
        rest = line[branch.end() :] if branch else line.lstrip("│ ")
        first, *cells = (cell.strip() for cell in rest.rsplit("│", _CELLS_AFTER_THE_FIRST))
        is_row = len(cells) == _CELLS_AFTER_THE_FIRST
        if branch:
            self._enter(branch[0], first.partition("  ")[0])
            self._is_waiting = True
        if is_row and self._is_waiting:
            self._node(cells, line, number, is_ignored=first.endswith("(ignored)"))
        elif is_row and self._has_result:
            self._detail(first, cells[_MEDIAN])
        elif line.startswith("┌"):  # some other table begins
            self._has_result = False
        elif self._is_waiting and "panicked at" in line:
            self._found.append(Problem("error", self._name, "it panicked"))
            self._is_waiting = False
            self._open.clear()

    def _leave(self) -> None:
        """Ends a leaf. divan leaves out a tally of zero, from which a rise must be seen too."""
        if self._has_result and not self._has_allocated:
            self._tally = "alloc:"
            self._found += [self._figure(0, None), self._figure(0, "B")]
        self._has_result = False
        self._has_allocated = False
        self._tally = ""

    def _enter(self, branch: str, name: str) -> None:
        self._leave()
        if self._is_waiting:
            self._found.append(Problem("error", self._name, "it has no result"))
        while self._path[-1][0] >= len(branch):
            self._path.pop()
        depth = len(self._path) - 1
        if "╰" in branch:
            self._open.discard(depth)
        self._path.append((len(branch), name))

    def _node(self, cells: list[str], line: str, number: int, *, is_ignored: bool) -> None:
        self._is_waiting = False
        median = _AMOUNT.fullmatch(cells[_MEDIAN])
        if median and median["unit"] and cells[_SAMPLES].isdecimal():
            unit = spelled_time(median["unit"])
            self._found.append(measured(self._name, unit, [printed(median["value"])]))
            self._has_result = True
        elif any(cells):
            self._found.append(unread(number, line))
        elif not is_ignored:
            self._open.add(len(self._path) - 1)

    def _detail(self, first: str, median: str) -> None:
        """Reads a row under the times: a throughput, or a part of a tally of allocations."""
        amount = _AMOUNT.fullmatch(median)
        if first in _TALLIES:
            self._tally = first
            self._is_profiled = True
            self._has_allocated = self._has_allocated or first == "alloc:"
        elif amount and self._tally in ("", "alloc:"):
            self._found.append(self._figure(printed(amount["value"]), amount["unit"]))

    def _figure(self, value: float, unit: str | None) -> Measurement:
        if self._tally and not unit:
            return measured(self._name, "allocs", [value], metric=COUNTED_ALLOCS)
        if self._tally and unit:
            return measured(self._name, unit, [value], metric=COUNTED_BYTES)
        counted = base_unit(unit or "").name
        metric = next(
            (name for ending, name in _COUNTERS.items() if counted.endswith(ending)), None
        )
        return measured(self._name, unit or "", [value], metric=metric)

    def close(self) -> list[Found]:
        if self._is_after_a_gap:
            self._leave()
        if self._is_waiting:
            self._found.append(cut_off(self._name))
        elif self._open:
            self._found.append(cut_off(self._path[0][1]))
        unknown = () if self._is_profiled else (COUNTED_ALLOCS, COUNTED_BYTES)
        return apart(
            item
            for item in self._found
            if not (isinstance(item, Measurement) and item.metric in unknown)
        )

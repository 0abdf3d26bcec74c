"""Catch2's console output and its XML, which give the same names."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from benchyard.formats.reader import (
    NUMBER,
    THE_FILE,
    Source,
    cut_off,
    gathered,
    measured,
    numbers,
    printed,
)
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "catch2"
HINT = "--reporter xml"

_TIME = rf"({NUMBER}) (ns|us|ms|s|m)"
_COUNTS = re.compile(rf"(?:^|\s)\d+ +\d+ +{_TIME}\s*$")
_TIMES = re.compile(rf"(?:^|\s){_TIME} +{_TIME} +{_TIME}\s*$")
_HEADER = re.compile(r"(benchmark name +)samples +iterations +(\w+)")
_PLACE = re.compile(r"\S.*(:\d+|\(\d+\)): FAILED:")
_XML = re.compile(r"<(Catch2TestRun|Catch)[ >]")


def read(source: Source) -> Iterator[Results]:
    if "<BenchmarkResults" in source.text:
        for start in _XML.finditer(source.text):
            end = source.text.find(f"</{start[1]}>", start.end())
            stop = end + len(start[1]) + 3 if end > 0 else None
            yield gathered(_from_xml(source.text[start.start() : stop]))
            if not stop:
                return
        return
    lines = source.lines("benchmark name")
    if any(map(_HEADER.match, lines)):
        yield gathered(_Console().results(lines))


def _is_rule(line: str, char: str) -> bool:
    return len(line) > 20 and not line.rstrip().strip(char)


class _Console:
    """Each benchmark has a row of counts, one of means and one of deviations."""

    def __init__(self) -> None:
        self._case: list[str] = []
        self._width = 0
        self._has_analysis = True
        self._before: list[str] = []
        self._name: list[str] = []
        self._mean: tuple[str, str] | None = None

    def results(self, lines: list[str]) -> Iterator[Measurement | Problem]:
        boxes: list[list[str]] = [[], []]
        for line in lines:
            if _is_rule(line, "-"):
                yield from self._finish()
                boxes, self._before = [boxes[1], []], []
                continue
            boxes[1].append(line)
            if _is_rule(line, "."):  # it ends the heading: dashes, titles, dashes, a path, dots
                self._case, self._width = _titles(boxes[0]), 0
            elif header := _HEADER.match(line):
                self._has_analysis = header[2] != "mean"  # without it, titles are set to the right
                self._width = len(header[1]) - (2 if self._has_analysis else 7)
            elif _PLACE.match(line):
                yield Problem("error", "/".join(self._case) or "a test case", "it failed")
            elif self._width:
                yield from self._row(line)
        yield from self._finish()

    def _row(self, line: str) -> Iterator[Measurement | Problem]:
        if "Benchmark failed (" in line:
            name, _, why = line.partition("Benchmark failed (")
            self._name = self._name or [name.strip() or "a benchmark"]
            yield Problem("error", self._full_name(), why.strip().removesuffix(")") or "it failed")
            self._name = []
        elif self._name and (times := _TIMES.search(line)):
            self._name.append(line[: times.start()].strip())
            if self._mean:
                yield from self._finish()
            else:
                self._mean = times[1], times[2]
        elif counts := _COUNTS.search(line):
            yield from self._finish()
            self._name = self._begun(line[: counts.start()].strip(), line.endswith(" "))
            if not self._has_analysis:
                self._mean = counts[1], counts[2]
                yield from self._finish()
        elif line.strip():
            self._before.append(line)
        else:
            self._before = []

    def _begun(self, last: str, is_padded: bool) -> list[str]:
        """A long name begins on rows of its own, which other output must not be taken for."""
        before, self._before = self._before, []
        if not last:  # the benchmark printed something after its name
            cells = [line for line in before if line[self._width :].startswith("  ")]
            before = before[: before.index(cells[-1])] if cells else []
            last = cells[-1][: self._width].strip() if cells else "benchmark"
        parts = [last]
        for line in reversed(before):
            text = line.rstrip()
            is_full = len(text) + 1 + len(parts[0].split(" ")[0]) >= self._width
            if len(text) <= self._width and (len(line) > self._width if is_padded else is_full):
                parts.insert(0, text)
        return parts

    def _full_name(self) -> str:
        name, is_joined = "", True
        for part in filter(None, self._name):
            name += part if is_joined else f" {part}"
            is_joined = len(part) >= self._width and part.endswith("-")  # a word was broken
            name = name.removesuffix("-") if is_joined else name
        return "/".join((*self._case, name or "benchmark"))

    def _finish(self) -> Iterator[Measurement | Problem]:
        if self._name and self._mean:
            value, unit = self._mean
            yield measured(self._full_name(), "min" if unit == "m" else unit, [printed(value)])
        elif self._name:
            yield cut_off(self._full_name())
        self._name, self._mean = [], None


def _titles(lines: list[str]) -> list[str]:
    """The test case, which may wrap, and its sections, which are indented."""
    titles: list[str] = []
    above = ""
    for line in filter(str.strip, lines):
        has_wrapped = len(above) + 1 + len(line.split()[0]) > 78
        if titles and has_wrapped:
            titles[-1] += f" {line.strip()}"
        elif not titles or re.match(r" {2,}\S", line):
            titles.append(line.strip())
        above = line.rstrip()
    return titles


def _from_xml(text: str) -> list[Measurement | Problem]:
    """It starts at the root element, so there is no DTD and no entity."""
    found: list[Measurement | Problem] = []
    path: list[str] = []
    named = ("TestCase", "Section", "BenchmarkResults")

    def start(tag: str, fields: dict[str, str]) -> None:
        name = "/".join(path)
        if tag in named:
            path.append(fields.get("name", "").strip() or "unnamed")
        elif name and tag == "mean" and (values := numbers(fields.get("value"), name)):
            found.append(measured(name, "ns", values))
        elif name and (
            tag == "failed" or (tag, fields.get("success")) == ("OverallResult", "false")
        ):
            found.append(Problem("error", name, fields.get("message") or "it failed"))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: path.pop() if tag in named else None
    try:
        parser.Parse(text.encode(errors="replace"), True)
    except expat.ExpatError as error:
        found.append(Problem("cut-off", "/".join(path) or THE_FILE, f"the XML is broken: {error}"))
    return found

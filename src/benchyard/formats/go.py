"""The output of `go test -bench`, plain or with -json."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from benchyard.formats.reader import (
    NUMBER,
    Source,
    cut_off,
    gathered,
    measured,
    printed,
    text_at,
)
from benchyard.model.measurement import Better, Measurement, Problem, Results
from benchyard.model.units import seconds_per

NAME = "go"
HINT = "go test -run '^$' -bench . -count 5 ./..."

_START = re.compile(r"\s*(Benchmark(?![a-z])\S*)(.*)")
_RESULT = re.compile(rf"\s*\d+((?:\s+(?:{NUMBER}|NaN|[-+]Inf)\s+[\d.]{{0,9}}[^\s\d.,]\S*)+)\s*")
_OUTCOME = re.compile(r"--- (?P<outcome>FAIL|SKIP): (?P<name>\S+)")
_END = re.compile(r"(?P<outcome>ok|FAIL)\s+(?P<package>\S+)\s+(\[.+\]|[\d.]+s|\(cached\))")
_DIRECTION = re.compile(r"Unit (?P<unit>\S+) .*\bbetter=(?P<better>lower|higher)")
_PROCESSORS = re.compile(r"(?P<stem>.+)-(?P<count>[1-9]\d{0,3})")
_USUAL_UNITS = ("ns/op", "MB/s", "B/op", "allocs/op")
_NOT_FINITE = ("NaN", "+Inf", "-Inf")


class Row(NamedTuple):
    """A line of results: its name as it was printed, and each unit with its value."""

    package: str
    name: str
    values: list[tuple[str, float]]


class _Name(NamedTuple):
    """A printed name, and the number at its end that may be a count of processors."""

    stem: str
    number: str | None = None


def read(source: Source) -> Iterator[Results]:
    lines = source.lines("Benchmark")
    if lines and '"Action"' in source.text:
        lines = _unwrapped(lines) or lines
    output = _Output()
    for index, line in enumerate(lines, 1):
        output.take(line, is_ended=index < len(lines))
    output.close()
    if output.rows or output.has_failed_benchmark:
        found = measurements_of(output.rows, output.bare_names)
        turned = (replace(m, better=output.better.get(m.unit, m.better)) for m in found)
        yield gathered((*turned, *output.problems, *output.warnings))


def _unwrapped(lines: list[str]) -> list[str]:
    """The plain output that the events of `go test -json` carry, a package at a time."""
    packages: dict[str | None, list[str]] = {}
    for line in lines:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if text := text_at(event, "Output"):
            packages.setdefault(text_at(event, "Package"), []).append(text)
    text = "".join(part for parts in packages.values() for part in parts)
    return Source(text).lines("Benchmark")


class _Output:
    """Collects results and failures from the output, line by line."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.problems: list[Problem] = []
        self.warnings: list[str] = []
        self.better: dict[str, Better] = {}
        self.bare_names: set[str] = set()
        """Printed by -v, with no count of processors."""
        self.has_failed_benchmark = False
        self._package = ""
        self._first_row_of_package = 0
        self._package_has_failure = False
        self._failures: list[Problem] = []
        """Those that await their package, which is named only with its first result."""
        self._waiting: str | None = None
        """The benchmark whose numbers are still to come, after whatever it prints."""

    def take(self, line: str, *, is_ended: bool) -> None:
        if outcome := _OUTCOME.search(line):
            self._failed_or_skipped(outcome["outcome"], outcome["name"])
        elif start := _START.fullmatch(line):
            name, rest = start.groups()
            if rest.lstrip(" ").startswith("\t") or _RESULT.fullmatch(rest):
                self._interrupt()
                self._waiting = name
                self._result(rest, is_ended)
            elif not rest.strip():
                self.bare_names.add(name)
        elif line.startswith("pkg: "):
            self._interrupt()
            self._package = line.removeprefix("pkg: ").strip()
        elif stated := _DIRECTION.match(line):
            self.better[stated["unit"]] = "lower" if stated["better"] == "lower" else "higher"
        elif end := _END.match(line):
            self._end(end["package"], has_failed=end["outcome"] == "FAIL")
        elif line.startswith(("panic: ", "fatal error: ", "signal: ")) and self._waiting:
            self._fail(self._waiting, line.strip())
        elif self._waiting:
            self._result(line, is_ended)

    def _result(self, text: str, is_ended: bool) -> None:
        result = _RESULT.fullmatch(text)
        count = re.search(r"\d\t", text)
        if count and not result:  # it may follow output that did not end its line
            result = _RESULT.fullmatch(text[count.start() :])
        if not (self._waiting and result):
            return
        words = result[1].split()
        is_unit_cut = any(unit != words[-1] and unit.startswith(words[-1]) for unit in _USUAL_UNITS)
        if is_unit_cut and not is_ended:
            return
        pairs = zip(words[::2], words[1::2], strict=True)
        values = [(unit, printed(value)) for value, unit in pairs if value not in _NOT_FINITE]
        self.rows.append(Row(self._package, self._waiting, values))
        self._waiting = None

    def _failed_or_skipped(self, outcome: str, name: str) -> None:
        if outcome == "FAIL":
            self._fail(name, "it failed")
        elif name.startswith("Benchmark"):
            self._waiting = None
            self.warnings.append(f"{_qualified(self._package, name)} was skipped")

    def _fail(self, name: str, message: str) -> None:
        if name.startswith("Benchmark"):
            self.has_failed_benchmark = True
        self._waiting = None
        self._package_has_failure = True
        if name not in self.bare_names:
            name = _split(name).stem
        self._failures.append(Problem("error", name, message))

    def _blame(self, package: str) -> None:
        """Files the waiting failures under this package."""
        for failure in self._failures:
            self.problems.append(replace(failure, subject=_qualified(package, failure.subject)))
        self._failures = []

    def _end(self, package: str, *, has_failed: bool) -> None:
        self._blame(package)
        if has_failed and not self._package_has_failure:
            self.problems.append(Problem("exit", package, "it did not build, or its tests failed"))
        if not self._package and not package.startswith("_/"):  # no `pkg:` line named it
            first = self._first_row_of_package
            self.rows[first:] = [row._replace(package=package) for row in self.rows[first:]]
        self._waiting = None
        self._package_has_failure = False
        self._first_row_of_package = len(self.rows)

    def close(self) -> None:
        self._blame(self._package)
        self._interrupt()

    def _interrupt(self) -> None:
        if self._waiting:
            self.problems.append(cut_off(_qualified(self._package, _split(self._waiting).stem)))
        self._waiting = None


def _split(name: str) -> _Name:
    found = _PROCESSORS.fullmatch(name)
    return _Name(found["stem"], found["count"]) if found else _Name(name)


def _qualified(package: str, name: str) -> str:
    if package.startswith("_/"):  # a folder outside any module
        _, _, package = package.rpartition("/")
    return f"{package}.{name}" if package not in ("", "command-line-arguments") else name


def _stable_names(printed_as: set[tuple[str, str]], bare: set[str]) -> dict[tuple[str, str], str]:
    """For each package and printed name, the full name without the count of processors.

    Go adds `-8` on eight processors and nothing on one, and a name may itself end in `-64`.
    """
    parts = {(p, name): _Name(name) if name in bare else _split(name) for p, name in printed_as}
    by_stem: dict[tuple[str, str], set[str | None]] = {}
    by_package: dict[str, set[str | None]] = {}
    for (package, _), (stem, count) in parts.items():
        by_stem.setdefault((package, stem), set()).add(count)
        by_package.setdefault(package, set()).add(count)
    on_one = {None} in by_stem.values()
    certain = {count for stem, count in parts.values() if "/" not in stem}  # no `-` in a function
    names = {}
    for (package, name), (stem, count) in parts.items():
        is_count = count in certain or (len(by_package[package]) == 1 and not on_one)
        is_chosen = len(by_stem[package, stem]) > 1  # by -cpu 1,2,4: each is a benchmark
        names[package, name] = _qualified(package, stem if is_count and not is_chosen else name)
    return names


def measurements_of(rows: Sequence[Row], bare_names: set[str]) -> Iterator[Measurement]:
    names = _stable_names({(package, name) for package, name, _ in rows}, bare_names)
    for package, name, values in rows:
        for unit, value in values:
            is_own_time = unit not in ("ns/op", "sec/op") and seconds_per(unit)
            yield measured(
                names[package, name], unit, [value], metric=unit if is_own_time else None
            )

"""The output of `go test -bench`, plain or with -json."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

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
_OUTCOME = re.compile(r"--- (FAIL|SKIP): (\S+)")
_END = re.compile(r"(ok|FAIL)\s+(\S+)\s+(\[.+\]|[\d.]+s|\(cached\))")
_PROCESSORS = re.compile(r"(.+)-([1-9]\d{0,3})")
_USUAL_UNITS = ("ns/op", "MB/s", "B/op", "allocs/op")

Row = tuple[str, str, list[tuple[str, float]]]
"""A package, a name as it was printed, and a value for each unit."""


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
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.problems: list[Problem] = []
        self.warnings: list[str] = []
        self.better: dict[str, Better] = {}
        self.bare_names: set[str] = set()
        """Printed by -v, with no count of processors."""
        self.has_failed_benchmark = False
        self._package, self._since, self._is_explained = "", 0, False
        self._failures: list[tuple[str, str]] = []
        """A package is named only with its first result, which may come after a failure."""
        self._waiting: str | None = None
        """What a benchmark prints comes between its name and its numbers."""

    def take(self, line: str, *, is_ended: bool) -> None:
        if outcome := _OUTCOME.search(line):
            self._failed_or_skipped(outcome[1], outcome[2])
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
            self._package = line[5:].strip()
        elif stated := re.match(r"Unit (\S+) .*\bbetter=(lower|higher)", line):
            self.better[stated[1]] = "lower" if stated[2] == "lower" else "higher"
        elif end := _END.match(line):
            self._end(end[2], has_failed=end[1] == "FAIL")
        elif line.startswith(("panic: ", "fatal error: ", "signal: ")) and self._waiting:
            self._fail(self._waiting, line.strip())
        elif self._waiting:
            self._result(line, is_ended)

    def _result(self, text: str, is_ended: bool) -> None:
        count = re.search(r"\d\t", text)  # it may follow output that did not end its line
        result = _RESULT.fullmatch(text) or (count and _RESULT.fullmatch(text[count.start() :]))
        if not (self._waiting and result):
            return
        words = result[1].split()
        if not is_ended and any(u != words[-1] and u.startswith(words[-1]) for u in _USUAL_UNITS):
            return
        pairs = zip(words[1::2], words[::2], strict=True)
        values = [(unit, printed(value)) for unit, value in pairs if value[-1] not in "Nf"]
        self.rows.append((self._package, self._waiting, values))
        self._waiting = None

    def _failed_or_skipped(self, outcome: str, name: str) -> None:
        if outcome == "FAIL":
            self._fail(name, "it failed")
        elif name.startswith("Benchmark"):
            self._waiting = None
            self.warnings.append(f"{_qualified(self._package, name)} was skipped")

    def _fail(self, name: str, message: str) -> None:
        self.has_failed_benchmark |= name.startswith("Benchmark")
        self._waiting, self._is_explained = None, True
        name = name if name in self.bare_names else _split(name)[0]
        self._failures.append((name, message))

    def _blame(self, package: str) -> None:
        self.problems += [
            Problem("error", _qualified(package, n), why) for n, why in self._failures
        ]
        self._failures = []

    def _end(self, package: str, *, has_failed: bool) -> None:
        self._blame(package)
        if has_failed and not self._is_explained:
            self.problems.append(Problem("exit", package, "it did not build, or its tests failed"))
        if not self._package and not package.startswith("_/"):  # no `pkg:` line named it
            self.rows[self._since :] = [(package, *row[1:]) for row in self.rows[self._since :]]
        self._waiting, self._is_explained, self._since = None, False, len(self.rows)

    def close(self) -> None:
        self._blame(self._package)
        self._interrupt()

    def _interrupt(self) -> None:
        if self._waiting:
            self.problems.append(cut_off(_qualified(self._package, _split(self._waiting)[0])))
        self._waiting = None


def _split(name: str) -> tuple[str, str | None]:
    found = _PROCESSORS.fullmatch(name)
    return (found[1], found[2]) if found else (name, None)


def _qualified(package: str, name: str) -> str:
    if package.startswith("_/"):  # a folder outside any module
        package = package.rpartition("/")[2]
    return f"{package}.{name}" if package not in ("", "command-line-arguments") else name


def _stable_names(printed_as: set[tuple[str, str]], bare: set[str]) -> dict[tuple[str, str], str]:
    """Go adds `-8` on eight processors and nothing on one, and a name may itself end in `-64`."""
    parts = {(p, name): (name, None) if name in bare else _split(name) for p, name in printed_as}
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

"""The output of `cargo bench`: libtest's, and that of harnesses that imitate it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from benchyard.formats.reader import (
    NUMBER,
    Source,
    cut_off,
    gathered,
    measured,
    printed,
)
from benchyard.model.measurement import Measurement, Problem, Results, combined

NAME = "cargo"
HINT = "cargo bench"

_TEST = re.compile(r"\s*test (?P<name>.*?\S) +\.\.\.(?: (?P<rest>.*))?")
_OUTCOME = re.compile(r"(ok|ignored|FAILED)\b")
_BENCH = re.compile(
    rf"\s*bench:\s*(?P<value>{NUMBER}) (?P<unit>[^\s(]+) +\(\+/- [^)]*\)"
    rf"(?:\s*=\s*(?P<rate>{NUMBER}) (?P<rate_unit>\S+/s))?"
)
_PROGRAM = re.compile(r"\s*Running .*[/\\]([\w-]+-[0-9a-f]{16})(?:\.exe)?\)?\s*$")


@dataclass
class Section:
    """What one of cargo's programs printed."""

    program: str | None
    lines: list[str] = field(default_factory=list)


def sections(lines: Iterable[str]) -> list[Section]:
    """Splits cargo's output where a program starts."""
    found = [Section(None)]
    for line in lines:
        if program := _PROGRAM.match(line):
            found.append(Section(program[1]))
        elif re.fullmatch(r"running \d+ tests?\s*", line) and found[-1].program is None:
            found.append(Section(None))
        found[-1].lines.append(line)
    return found


def joined(parts: Sequence[tuple[str | None, Results]]) -> Results:
    """The results of several programs as one.

    Programs are named only on standard error. Unnamed ones with like benchmarks are repeats.
    """
    kinds: dict[frozenset[str], str] = {}
    programs = list(
        dict.fromkeys(program for program, found in parts if program and found.measurements)
    )
    named = []
    for program, results in parts:
        if results.measurements and not program:
            names = frozenset(item.name for item in results.measurements)
            program = kinds.setdefault(names, f"#{len(kinds) + 1}")
        elif program in programs:
            twins = [other for other in programs if _without_hash(other) == _without_hash(program)]
            number = f"#{twins.index(program) + 1}" if len(twins) > 1 else ""
            program = _without_hash(program) + number
        named.append(replace(results, origin=program))
    return replace(combined(named), origin=None)


def _without_hash(program: str) -> str:
    """A program's name without cargo's hash, which changes with the compiler."""
    name, _, _ = program.rpartition("-")
    return name


def read(source: Source) -> Iterator[Results]:
    found = sections(source.lines("bench:"))
    # Standard error can overtake the output, so only the last program can be seen to be cut off.
    parts = [(s.program, gathered(_results(s.lines, is_last=s is found[-1]))) for s in found]
    if any(results.measurements for _, results in parts):
        yield joined(parts)


def _results(lines: list[str], *, is_last: bool) -> Iterator[Measurement | Problem]:
    waiting = None  # the test that has begun and has no outcome yet
    left = 0
    for line in lines:
        if test := _TEST.fullmatch(line):
            waiting = test["name"]
            line = test["rest"] or ""
            left -= 1
        elif count := re.fullmatch(r"running (\d{1,9}) tests?\s*", line):
            left = int(count[1])
        elif line.startswith("test result:"):
            waiting = None
            left = 0
        elif line.startswith("error: bench failed"):
            yield Problem("exit", "cargo bench", line.removeprefix("error: ").strip())
        if not waiting:
            continue
        if bench := _BENCH.match(line):
            yield measured(waiting, bench["unit"], [printed(bench["value"])])
            if bench["rate"]:
                yield measured(waiting, bench["rate_unit"], [printed(bench["rate"])])
            waiting = None
        elif outcome := _OUTCOME.match(line):
            if outcome[1] == "FAILED":
                yield Problem("error", waiting, "it failed")
            waiting = None
    if is_last and (waiting or left > 0):
        yield cut_off(waiting or "cargo bench")

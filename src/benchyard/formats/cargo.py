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

_TEST = re.compile(r"\s*test (.*?\S) +\.\.\.(?: (.*))?")
_BENCH = re.compile(
    rf"\s*bench:\s*({NUMBER}) ([^\s(]+) +\(\+/- [^)]*\)(?:\s*=\s*({NUMBER}) (\S+/s))?"
)
_PROGRAM = re.compile(r"\s*Running .*[/\\]([\w-]+-[0-9a-f]{16})(?:\.exe)?\)?\s*$")


@dataclass
class Section:
    """What one of cargo's programs printed."""

    program: str | None
    lines: list[str] = field(default_factory=list)


def sections(lines: Iterable[str]) -> list[Section]:
    found = [Section(None)]
    for line in lines:
        if program := _PROGRAM.match(line):
            found.append(Section(program[1]))
        elif re.fullmatch(r"running \d+ tests?\s*", line) and found[-1].program is None:
            found.append(Section(None))
        found[-1].lines.append(line)
    return found


def joined(parts: Sequence[tuple[str | None, Results]]) -> Results:
    """Programs are named only on standard error. Unnamed ones with like names are repeats."""
    kinds: dict[frozenset[str], str] = {}
    programs = list(
        dict.fromkeys(program for program, found in parts if program and found.measurements)
    )
    named = []
    for program, results in parts:
        if results.measurements and not program:
            names = frozenset(item.name for item in results.measurements)
            program = kinds.setdefault(names, f"#{len(kinds) + 1}")
        elif program in programs:  # its hash changes with the compiler, so it is in no name
            twins = [other for other in programs if other[:-16] == program[:-16]]
            program = program[:-17] + (f"#{twins.index(program) + 1}" if twins[1:] else "")
        named.append(replace(results, origin=program))
    return replace(combined(named), origin=None)


def read(source: Source) -> Iterator[Results]:
    found = sections(source.lines("bench:"))
    # Standard error can overtake the output, so only the last program can be seen to be cut off.
    parts = [(s.program, gathered(_results(s.lines, is_last=s is found[-1]))) for s in found]
    if any(results.measurements for _, results in parts):
        yield joined(parts)


def _results(lines: list[str], *, is_last: bool) -> Iterator[Measurement | Problem]:
    waiting, left = None, 0
    for line in lines:
        if test := _TEST.fullmatch(line):
            waiting, line, left = test[1], test[2] or "", left - 1
        elif count := re.fullmatch(r"running (\d{1,9}) tests?\s*", line):
            left = int(count[1])
        elif line.startswith("test result:"):
            waiting, left = None, 0
        elif line.startswith("error: bench failed"):
            yield Problem("exit", "cargo bench", line.removeprefix("error: ").strip())
        if waiting and (bench := _BENCH.match(line)):
            yield measured(waiting, bench[2], [printed(bench[1])])
            if bench[3]:
                yield measured(waiting, bench[4], [printed(bench[3])])
            waiting = None
        elif waiting and (outcome := re.match(r"(ok|ignored|FAILED)\b", line)):
            if outcome[1] == "FAILED":
                yield Problem("error", waiting, "it failed")
            waiting = None
    if is_last and (waiting or left > 0):
        yield cut_off(waiting or "cargo bench")

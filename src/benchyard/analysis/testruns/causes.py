"""Groups tests by why they did not pass, and finds where."""

import re
from collections.abc import Iterable, Mapping, Sequence
from posixpath import basename, dirname
from typing import NamedTuple

from benchyard.model.cases import TestCase

# A file and a line, as the common languages write them.
_PLACE = re.compile(
    r"(?<![\w./\\-])((?:[A-Za-z]:)?[\w./\\-]{1,300}\.[A-Za-z]{1,6})"
    r'(?::(?:line )?|", line |\()(\d{1,7})\b'
)
# What differs between failures of one cause, and what stands for it.
_MASKS = (
    (
        re.compile(
            r"\b0x[0-9a-fA-F]+|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{12,}\b"
        ),
        "…",
    ),
    (re.compile(r"/(tmp|var/folders)/\S+"), "…"),
    (re.compile(r"(?<![A-Za-z\d])-?\d+(\.\d+)?(e[-+]?\d+)?"), "N"),
    (re.compile(r"N(, ?N)+"), "N"),
)
_NOT_OF_THE_REPOSITORY = re.compile(r"^/|\.\.|:|site-packages|node_modules")
_LONGEST_CAUSE = 300


class Cause(NamedTuple):
    text: str
    cases: list[TestCase]


class Place(NamedTuple):
    path: str
    line: int


def cause_of(message: str) -> str:
    """A message's first telling line, without addresses, ids, numbers and shapes."""
    cause = _first_telling_line(message)[:_LONGEST_CAUSE]
    for pattern, mask in _MASKS:
        cause = pattern.sub(mask, cause)
    return cause


def _first_telling_line(message: str) -> str:
    for line in map(str.strip, message.split("\n")):
        if place := _PLACE.match(line):
            line = line[place.end() :].lstrip(" :)")
        if line:
            return line
    return "no message"


def by_cause(cases: Iterable[TestCase]) -> list[Cause]:
    """Groups tests by the cause in their messages, the largest group first."""
    groups: dict[str, list[TestCase]] = {}
    for case in cases:
        groups.setdefault(cause_of(case.message), []).append(case)
    causes = [Cause(text, own) for text, own in groups.items()]
    return sorted(causes, key=lambda cause: -len(cause.cases))


def place_of(case: TestCase, files: Mapping[str, Sequence[str]]) -> Place | None:
    """Finds the line of the repository at which a test failed. A file of tests is preferred.

    `files` has the repository's paths by their last part.
    """
    named = [(path, int(line)) for path, line in _PLACE.findall(f"{case.message}\n{case.text}")]
    if case.file:
        named.append((case.file, case.line))
    places = []
    for written, line in named:
        if path := _in_the_repository(written, case.group, files):
            places.append(Place(path, max(line, 1)))
    in_tests = [place for place in places if "test" in place.path.lower()]
    return next(iter(in_tests or places), None)


def _in_the_repository(written: str, group: str, files: Mapping[str, Sequence[str]]) -> str | None:
    """The repository's path for one that a report gave, which may be longer or shorter."""
    path = "/" + written.replace("\\", "/").removeprefix("./").lstrip("/")
    namesakes = files.get(basename(path), ())
    if not namesakes:  # a pull request may add it
        may_be_new = "test" in written.lower() and not _NOT_OF_THE_REPOSITORY.search(written)
        return path.removeprefix("/") if may_be_new else None
    fits = [each for each in namesakes if path.endswith(f"/{each}")]
    if not fits:
        fits = [each for each in namesakes if f"/{each}".endswith(path)]
    if len(fits) > 1:
        fits = [each for each in fits if group.endswith(dirname(each))]
    return max(fits, key=len, default=None)

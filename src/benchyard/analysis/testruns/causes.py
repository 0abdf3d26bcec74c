"""Groups tests by why they did not pass, and finds where."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from benchyard.model.cases import ESCAPED_COLOUR, TestCase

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
_SOURCE_ENDINGS = (".py", ".java", ".kt", ".scala", ".groovy", ".cs", ".fs", ".rb", ".php", ".rs")
_LONGEST_CAUSE = 300


class Cause(NamedTuple):
    text: str
    cases: list[TestCase]


class Place(NamedTuple):
    path: str
    line: int


def cause_of(message: str) -> str:
    """A message's first telling line, without addresses, ids, numbers and shapes."""
    return masked(next(telling_lines(message), "no message"))


def masked(line: str) -> str:
    """A line without what differs between failures of one cause."""
    for pattern, mask in _MASKS:
        line = pattern.sub(mask, line)
    return line[:_LONGEST_CAUSE]


def telling_lines(message: str) -> Iterator[str]:
    """The lines that are not empty, without colours and the place with which they begin."""
    for line in map(str.strip, ESCAPED_COLOUR.sub("", message).split("\n")):
        if place := _PLACE.match(line):
            line = line[place.end() :].lstrip(" :)")
        if line:
            yield line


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


def home_of(cases: Sequence[TestCase], files: Mapping[str, Sequence[str]]) -> Place | None:
    """Finds the file that a test is written in, from some of its cases. Its line may be 0.

    That is the file which a report gives, or one named as its class or module is, or else the one
    in which it failed. `files` is as for `place_of`.
    """
    for case in cases:
        for written, line in ((case.file, case.line), (case.group, 0)):
            path = _in_the_repository(written, case.group, files)
            if path and basename(path) in files:
                return Place(path, line)
    if cases and (path := _named_as(cases[0].group, files)):
        return Place(path, 0)
    places = (place_of(case, files) for case in cases)
    return next((place for place in places if place and basename(place.path) in files), None)


def _named_as(group: str, files: Mapping[str, Sequence[str]]) -> str | None:
    """The one source file that a dotted name such as `tests.test_a.Login` stands for."""
    parts = re.split(r"[.$+]", group)
    sources = [
        path for name, paths in files.items() if name.partition(".")[0] in parts for path in paths
    ]
    for end in range(len(parts), 0, -1):
        for start in range(end):  # a namespace need not have folders
            ending = "/" + "/".join(parts[start:end])
            fits = [path for path in sources if f"/{splitext(path)[0]}".endswith(ending)]
            fits = [path for path in fits if splitext(path)[1] in _SOURCE_ENDINGS]
            if fits:
                return fits[0] if len(fits) == 1 else None
    return None

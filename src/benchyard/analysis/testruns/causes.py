"""Groups tests by why they did not pass, and finds where."""

import re
from collections.abc import Iterable, Mapping, Sequence

from benchyard.model.cases import TestCase

_PLACE = re.compile(
    r"(?<![\w./\\-])((?:[A-Za-z]:)?[\w./\\-]{1,300}\.[A-Za-z]{1,6})"
    r'(?::(?:line )?|", line |\()(\d{1,7})\b'
)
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


def cause_of(message: str) -> str:
    """Its first telling line, without addresses, ids, numbers and shapes."""
    starts = ((line, _PLACE.match(line)) for line in map(str.strip, message.split("\n")))
    lines = (line[place.end() :].lstrip(" :)") if place else line for line, place in starts)
    cause = next(filter(None, lines), "no message")[:300]
    for pattern, mask in _MASKS:
        cause = pattern.sub(mask, cause)
    return cause


def by_cause(cases: Iterable[TestCase]) -> list[tuple[str, list[TestCase]]]:
    """The largest group first."""
    groups: dict[str, list[TestCase]] = {}
    for case in cases:
        groups.setdefault(cause_of(case.message), []).append(case)
    return sorted(groups.items(), key=lambda item: -len(item[1]))


def place_of(case: TestCase, files: Mapping[str, Sequence[str]]) -> tuple[str, int] | None:
    """`files` has the repository's paths by their last part. The test's own file comes first."""
    stated = [(case.file, case.line or 1)] if case.file else []
    mentioned = [(path, int(line)) for path, line in _PLACE.findall(f"{case.message}\n{case.text}")]
    found = []
    for path, line in (*mentioned, *stated):
        may_be_new = "test" in path.lower() and not re.search(
            r"^/|\.\.|:|site-packages|node_modules", path
        )
        path = "/" + path.replace("\\", "/").removeprefix("./").lstrip("/")
        known = files.get(path.rpartition("/")[2], ())
        fits = [p for p in known if path.endswith(f"/{p}")] or [
            p for p in known if f"/{p}".endswith(path)
        ]
        if len(fits) > 1:
            fits = [p for p in fits if case.group.endswith(p.rpartition("/")[0])] or fits[:0]
        if fits:
            found.append((max(fits, key=len), max(line, 1)))
        elif may_be_new and not known:
            found.append((path[1:], max(line, 1)))  # a pull request may add it
    return min(found, key=lambda place: "test" not in place[0].lower(), default=None)

"""GitHub's CODEOWNERS file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from benchyard.formats.text import decode
from benchyard.model.patterns import matches

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
"""Where GitHub looks for it, in order."""

_MAX_BYTES = 3 << 20  # GitHub ignores a larger one
_WORD = re.compile(r"(?:\\ |\S)+")
_ANY_FOLDERS = "**"


@dataclass(frozen=True)
class OwnerRule:
    parts: tuple[str, ...]
    """A pattern for each folder on the way from the top, and for the file."""
    owners: tuple[str, ...]

    def covers(self, path: str) -> bool:
        names = path.split("/")

        @cache
        def fits(part: int, name: int) -> bool:
            if part == len(self.parts):
                # A folder's rule holds for all below it, but `docs/*` only for its own files.
                return name == len(names) or self.parts[-1] != "*"
            if name == len(names):
                return False
            if self.parts[part] == _ANY_FOLDERS:
                return fits(part + 1, name) or fits(part, name + 1)
            return matches(self.parts[part], names[name]) and fits(part + 1, name + 1)

        return fits(0, 0)


def read_codeowners(data: bytes) -> list[OwnerRule]:
    rules = []
    for line in decode(data, _MAX_BYTES).splitlines():
        without_comment, *_ = re.split(r"(?:^|\s)#", line, maxsplit=1)
        if words := _WORD.findall(without_comment):
            pattern, *owners = words
            rules.append(OwnerRule(_parts_of(pattern.replace("\\ ", " ")), tuple(owners)))
    return rules


def _parts_of(pattern: str) -> tuple[str, ...]:
    parts = pattern.strip("/").split("/")
    if "/" not in pattern.rstrip("/"):  # it may be anywhere
        parts.insert(0, _ANY_FOLDERS)
    if pattern.endswith("/"):
        parts.append(_ANY_FOLDERS)
    return tuple(parts)


def owners_of(path: str, rules: Sequence[OwnerRule]) -> tuple[str, ...]:
    """A file's owners, by the last rule that covers it."""
    return next((rule.owners for rule in reversed(rules) if rule.covers(path)), ())

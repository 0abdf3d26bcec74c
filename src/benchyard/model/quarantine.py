"""An entry of the quarantine in benchyard.toml."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from benchyard.model.cases import TestKey
from benchyard.model.patterns import matches

_SEPARATOR = re.compile(r"\.py::|::|/")


def _dotted(name: str) -> str:
    """A name with one separator, so that pytest's `a/b.py::c` is the `a.b::c` of its report."""
    return _SEPARATOR.sub(".", name)


def names_test(pattern: str, key: TestKey) -> bool:
    """Whether a pattern fits a test's name, with or without its group and its configuration."""
    config, group, name = key
    titles = [name, f"{group}::{name}"]
    if config:
        titles += [f"{title} [{config}]" for title in titles]
    return any(matches(_dotted(pattern), _dotted(title)) for title in titles)


@dataclass(frozen=True)
class Quarantine:
    """Tests that fail nothing up to and including the day `until`."""

    test: str
    until: date
    reason: str
    suite: str = "*"

    @cached_property
    def word(self) -> str:
        """A word that each covered test has in its key, which rules out others quickly."""
        words: list[str] = re.findall(r"\w+", _dotted(self.test))
        return max(words, key=len, default="")

    def covers(self, key: TestKey) -> bool:
        config, group, name = key
        word = self.word
        return (word in name or word in group or word in config) and names_test(self.test, key)

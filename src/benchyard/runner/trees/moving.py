"""Turns paths into the checkout into the same paths in a work tree."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

# Not the tail of a longer path, but after a flag such as -I or in a file URL.
_BEFORE = r"(?:(?<![\w./~-])|(?<=-[A-Za-z])|(?<=file://))"
# Not the start of a longer name, and not on the way to a place beside the checkout.
_AFTER = r"(?![\w.-]|/\.\.)"


class Move:
    """Rewrites the checkout's path, in any of its `spellings`, as the path of `tree`."""

    def __init__(self, spellings: Iterable[str], tree: Path) -> None:
        self.spellings = sorted(set(spellings), key=len, reverse=True)
        self.tree = tree
        self._pattern = re.compile(f"{_BEFORE}(?:{self.any_spelling}){_AFTER}")

    @property
    def any_spelling(self) -> str:
        """A regular expression for the checkout's path."""
        return "|".join(map(re.escape, self.spellings))

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda _: self.tree.as_posix(), text)

    def content(self, data: bytes) -> bytes:
        """A file's content, moved if it is text. A longer path would break a binary."""
        if b"\0" in data or not any(os.fsencode(path) in data for path in self.spellings):
            return data
        return os.fsencode(self.text(os.fsdecode(data)))


def spellings_of(top: Path, *views: str | None) -> set[str]:
    """The checkout's path, also as `views`, such as $PWD, reach it through symbolic links."""
    found = {str(top), top.as_posix(), str(top.resolve())}
    for view in filter(None, views):
        above = (Path(view), *Path(view).parents)
        found.update(str(path) for path in above if path.resolve() == top.resolve())
    return {path for path in found if os.path.isabs(path)}

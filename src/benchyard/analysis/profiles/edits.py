"""What a change did to a source file: its hunks, and the functions that they lie in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

Side = Literal["base", "head"]

_WORD = re.compile(r"\w+")
_NO_CODE = re.compile(r"\s*($|//|/\*|\*( |/|$)|#( |$))")
_KEYWORD_DEFINITION = re.compile(r"\b(?:def|fn|func(?: ?\([^)]*\))?) +(\w+) ?[(\[<]")
# The first word before a bracket, unless it is an attribute or a macro before the function's type.
_OTHER_DEFINITION = re.compile(
    r"(?<!\w)(?!__|decltype|alignas|[A-Z_]+\([^)]*\) +\w)(~?\w+)\s*\((?!\()"
)
_STATEMENT = re.compile(r"\W*(if|elif|else|for|while|switch|match|with|return|catch|except|do)\b")
_NEVER_A_DEFINITION = ("{", "}", ")", "#", "@", ":")


@dataclass(frozen=True)
class Hunk:
    """Lines of the base that became lines of the head. Either may be none."""

    base: range
    head: range
    functions: tuple[str, ...]
    """The definitions that it lies in, innermost first, as far as indentation shows them."""
    line: int
    """Its first line of code in the head or, if it has none, the line that follows."""

    def lines(self, side: Side) -> range:
        return self.base if side == "base" else self.head


class Edit:
    """One file in its two versions. Lines count from 1. A change to comments alone is no hunk."""

    def __init__(self, base_text: str, head_text: str) -> None:
        base = base_text.split("\n")
        head = head_text.split("\n")
        self._head = head
        self.hunks: list[Hunk] = []
        self.lasting_words = set(_WORD.findall(base_text)).intersection(_WORD.findall(head_text))
        """The words that both versions have. A function whose name is none is new, or gone."""
        self._in_head: dict[int, int] = {}
        # A line that was only indented anew is the same line.
        matcher = SequenceMatcher(None, list(map(str.strip, base)), list(map(str.strip, head)))
        for kind, base_start, base_end, head_start, head_end in matcher.get_opcodes():
            old = range(base_start + 1, base_end + 1)
            new = range(head_start + 1, head_end + 1)
            if kind == "equal":
                self._in_head.update(zip(old, new, strict=True))
                continue
            old_code, new_code = _code_in(base, old), _code_in(head, new)
            if old_code or new_code:
                names = [name for line in new_code for name in _definitions_at(head, line)]
                names += [name for line in old_code for name in _definitions_at(base, line)]
                first = new_code[0] if new_code else min(new.start, len(head))
                self.hunks.append(Hunk(old, new, tuple(dict.fromkeys(names)), first))

    def has_line(self, line: int) -> bool:
        """Whether a line of the head was edited, or follows lines that were removed."""
        return any(line in hunk.head or line == hunk.line for hunk in self.hunks)

    def functions_at(self, line: int) -> list[str]:
        """The definitions that a line of the head lies in, innermost first."""
        return list(_definitions_at(self._head, line)) if line <= len(self._head) else []

    def place_of(self, side: Side, line: int) -> Hunk | int:
        """The hunk that a side's line is in, or else the line's number in the head."""
        for hunk in self.hunks:
            if line in hunk.lines(side):
                return hunk
        return line if side == "head" else self._in_head.get(line, 0)


def _code_in(lines: Sequence[str], numbers: range) -> list[int]:
    return [number for number in numbers if not _NO_CODE.match(lines[number - 1])]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _definitions_at(lines: Sequence[str], number: int) -> Iterator[str]:
    """The functions that a line lies in or begins: those above it that are indented less."""
    own = lines[number - 1]
    opens_a_block = "{" in own or own.rstrip().endswith(":")
    if opens_a_block and (name := _defined_in(own)):
        yield name
    indent = _indent(own)
    for above in range(number - 2, -1, -1):
        if not indent:
            return
        line = lines[above]
        is_skipped = _NO_CODE.match(line) or line.lstrip().startswith(_NEVER_A_DEFINITION)
        if is_skipped or _indent(line) >= indent or "(" not in line:
            continue
        indent = _indent(line)
        if name := _defined_in(line):
            yield name


def _defined_in(line: str) -> str | None:
    """The function that a line defines, if it opens a block."""
    if _STATEMENT.match(line):
        return None
    found = _KEYWORD_DEFINITION.search(line) or _OTHER_DEFINITION.search(line)
    return found[1] if found else None

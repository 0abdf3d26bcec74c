"""Says whether two failures of a test are the same failure."""

import re
from collections.abc import Sequence

from benchyard.analysis.testruns.causes import masked, telling_lines
from benchyard.model.cases import TestCase
from benchyard.model.patterns import common_start

_LINES = 3  # of a message, whose first line is often the same for every failed assertion
_FEWEST_THAT_VARY = 2
_FEWEST_SHARED_WORDS = 3  # fewer, such as `AssertionError: assert`, would fit any failure
_UNFINISHED_WORD = re.compile(r"\w+\Z")
# What a runner says of any failure, such as `Failed`, `collection failure` or an exit code.
_SAYS_NOTHING = re.compile(r"(\w+( \w+)?\W?)?|it exited with code \w+")
# Go's frames around a test's output, and a hint that Rust gives only for a process's first panic.
_NOT_THE_TESTS = re.compile(r"=== \w+ |--- \w+: |note: run with ")


def _own_lines(text: str) -> list[str]:
    return [line for line in telling_lines(text) if not _NOT_THE_TESTS.match(line)]


def is_silent(case: TestCase) -> bool:
    """Whether a failure says nothing of its own, as that of a Go test whose subtest failed."""
    return case.message in ("", "Failed") and not _own_lines(case.text)


def _needs_its_text(case: TestCase) -> bool:
    """Whether its message is a stock phrase, or merely the start of its output."""
    is_stock = _SAYS_NOTHING.fullmatch(case.message) is not None
    return bool(case.text) and (is_stock or case.text.startswith(case.message))


def _wording(case: TestCase, *, with_text: bool) -> str:
    lines = _own_lines(case.message)[:_LINES]
    if with_text:
        lines += _own_lines(case.text)[-_LINES:]
    return "\n".join(map(masked, lines))


def is_like(case: TestCase, others: Sequence[TestCase], earlier: Sequence[TestCase]) -> bool:
    """Whether a failure has the same cause as one of `others`.

    The start of their messages is compared and, where that says too little, the end of their
    output. If these were different in each of the test's `earlier` failures, as with a random name
    in them, only what all of those began with has to match.
    """
    for other in others:
        with_text = _needs_its_text(case) and _needs_its_text(other)
        if _wording(case, with_text=with_text) == _wording(other, with_text=with_text):
            return True
    with_text = all(map(_needs_its_text, (case, *earlier)))
    wordings = [_wording(each, with_text=with_text) for each in earlier]
    if len(wordings) < _FEWEST_THAT_VARY or len(set(wordings)) < len(wordings):
        return False
    start = _UNFINISHED_WORD.sub("", common_start(wordings))
    if len(start.split()) < _FEWEST_SHARED_WORDS or _SAYS_NOTHING.fullmatch(start.strip()):
        return False
    return _wording(case, with_text=with_text).startswith(start)

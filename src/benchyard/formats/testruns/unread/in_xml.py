"""Lists the tests in XML of any dialect: elements named like a test, with an outcome."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from benchyard.formats.testruns.fields import Tail
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.testruns.unread.listing import FAILING, PASSING, Listed, Listing
from benchyard.formats.testruns.xml_stream import (
    XmlReader,
    without_prefix,
)

MAY_HAVE_TESTS = re.compile(r"<[\w:.-]{0,40}(test|case|spec|scenario)", re.IGNORECASE)

# Tags and attributes are compared in lower case, without `-` and `_`.
_TESTS = ("test", "testcase", "testmethod", "testfunction", "testresult", "unittest", "failedtest")
_MAYBE_TESTS = ("case", "spec", "scenario", "child", "started", "finished")
_NAMES = ("name", "testname", "title", "description")
_OUTCOMES = ("status", "result", "outcome", "state", "verdict", "success", "passed")
_DOCTEST_OUTCOME = "testcasesuccess"
_FAILURES = ("failure", "failed", "fail", "error", "fatalerror", "exception")
_QTEST_FAILURES = ("fail", "xpass")
_OUTER_LEVELS = 3

Fields = dict[str, str]


@dataclass
class Survey:
    listing: Listing = field(default_factory=Listing)
    has_tests: bool = False
    has_outcome: bool = False
    """A test in it passed or failed, so it is no mere list of tests to run."""
    tags: set[str] = field(default_factory=set)
    """Those of the outer levels."""


@dataclass
class _Test:
    tag: str
    fields: Fields
    depth: int
    name: str
    has_failed: bool = False
    has_children: bool = False
    is_stated: bool = False
    """Its outcome is given in words, which count for more than an exception that it shows."""
    shows_failure: bool = False


def survey(stream: Stream) -> Survey:
    sink = Sink("", lambda rows: None, None)
    reader = _Reader(sink)
    reader.read(stream, 0, mend=True)
    if sink.problems:
        reader.found.listing.is_whole = False
    return reader.found


@lru_cache(maxsize=1000)
def _plain(tag: str) -> str:
    return without_prefix(tag).lower().replace("-", "").replace("_", "")


class _Reader(XmlReader):
    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self.found = Survey()
        self._open: list[_Test] = []
        self._text = Tail()
        self._started: dict[str, str] = {}
        """Open Test Reporting has a test's name and outcome in two events. These are by id."""

    def _start(self, tag: str, attributes: Fields) -> None:
        self._depth.open += 1
        tag = _plain(tag)
        fields = {_plain(key): value for key, value in attributes.items()}
        if self._depth.open <= _OUTER_LEVELS:
            self.found.tags.add(tag)
        if tag in _TESTS or tag in _MAYBE_TESTS:
            name = next((fields[key] for key in _NAMES if key in fields), "")
            self._open.append(_Test(tag, fields, self._depth.open, name, tag == "failedtest"))
            self._note_outcomes(fields)
        elif self._is_in_test():
            # Deeper ones are of steps, whose failure the test may expect.
            self._note_outcomes(fields)
            if tag in _FAILURES:
                self._open[-1].shows_failure = True
                self.found.has_outcome = True
            elif tag == "incident":
                self._note("failed" if fields.get("type") in _QTEST_FAILURES else "passed")
            self._text = Tail()
            self._parser.CharacterDataHandler = self._text.add

    def _is_in_test(self) -> bool:
        """Whether the open element lies directly in a test."""
        return bool(self._open) and self._open[-1].depth == self._depth.open - 1

    def _note_outcomes(self, fields: Fields) -> None:
        for key in (*_OUTCOMES, _DOCTEST_OUTCOME):
            self._note(fields.get(key, ""))

    def _note(self, outcome: str) -> None:
        word = outcome.strip().lower()
        if word:
            self._open[-1].is_stated = True
        if word in FAILING:
            self._open[-1].has_failed = True
        if word in FAILING or word in PASSING:
            self.found.has_outcome = True

    def _end(self, tag: str) -> None:
        self._parser.CharacterDataHandler = None
        tag = _plain(tag)
        if self._open and self._open[-1].depth == self._depth.open:
            self._end_test(self._open.pop())
        elif self._is_in_test() and tag in _NAMES:
            self._open[-1].name = self._open[-1].name or str(self._text).strip()
        elif self._is_in_test() and tag in _OUTCOMES:
            self._note(str(self._text))
        self._depth.open -= 1

    def _end_test(self, test: _Test) -> None:
        if test.tag in _TESTS:
            self.found.has_tests = True
        name = test.name
        if test.tag == "started":
            self._started.pop(test.fields.get("parentid", ""), None)
            self._started[test.fields.get("id", "")] = name
            return
        if test.tag == "finished":
            name = self._started.pop(test.fields.get("id", ""), "")
        if self._open:
            self._open[-1].has_children = True
        if test.has_children or test.fields.get("isconfig") == "true":  # TestNG's set-up methods
            name = ""
        has_failed = test.has_failed or (test.shows_failure and not test.is_stated)
        self.found.listing.add(Listed(name, has_failed))

"""The XML of CppUnit's `XmlOutputter`, which Ada's AUnit writes too."""

import re

from benchyard.formats.testruns.fields import Tail, count_in, detail, place, seconds_in
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.testruns.xml_stream import XmlReader
from benchyard.model.cases import FAILED, PASSED

ROOT = "TestRun"
SIGN = re.compile(r"<(FailedTests|SuccessfulTests)[\s/>]")

_LISTS = {"SuccessfulTests": PASSED, "FailedTests": FAILED}
_CASES = ("Test", "FailedTest")
_FIELDS = ("Name", "Message", "File", "Line", "Time", "FailuresTotal")


def read(stream: Stream, offset: int, sink: Sink, *, mend: bool) -> None:
    _Reader(sink).read(stream, offset, mend=mend)


class _Reader(XmlReader):
    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._fields: dict[str, Tail] = {}
        self._status = FAILED
        """That of the list which is open."""
        self._has_failure = False
        self._counted_failures = 0

    def _start(self, tag: str, _: dict[str, str]) -> None:
        self._depth.open += 1
        if tag in _LISTS:
            self._status = _LISTS[tag]
        elif tag in _CASES:
            self._fields = {}
        elif tag in _FIELDS:
            self._fields[tag] = Tail()
            self._parser.CharacterDataHandler = self._fields[tag].add

    def _end(self, tag: str) -> None:
        self._depth.open -= 1
        self._parser.CharacterDataHandler = None
        if tag in _CASES:
            self._add_case()
        elif tag == "FailuresTotal":
            self._counted_failures = count_in(self._field(tag))
        elif tag == ROOT and not self._has_failure:
            self._sink.check_total("the run", self._counted_failures, 0)

    def _field(self, tag: str) -> str:
        return str(self._fields.get(tag, "")).strip()

    def _add_case(self) -> None:
        file, line = self._field("File"), self._field("Line")
        why = place(file, line)
        if self._status == FAILED:
            self._has_failure = True
            text = self._field("Message")
            # The first line is only the kind of assertion, such as "assertion failed".
            why = detail(" ".join(text.split()), text, file, line)
        group, _, name = self._field("Name").rpartition("::")
        self._sink.rows.append((group, name, self._status, seconds_in(self._field("Time")), 1, why))

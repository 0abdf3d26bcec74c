"""The XML of CppUnit's `XmlOutputter`, which has a test's fields as elements."""

import re

from benchyard.formats.testruns.fields import Tail, count_in, detail, place, seconds_in
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.testruns.xml_stream import Depth, new_parser, parse
from benchyard.model.cases import FAILED, PASSED

ROOT = "TestRun"
SIGN = re.compile(r"<(FailedTests|SuccessfulTests)[\s/>]")

_CASES = {"Test": PASSED, "FailedTest": FAILED}
_FIELDS = ("Name", "Message", "File", "Line", "Time", "FailuresTotal")


def read(stream: Stream, offset: int, sink: Sink, *, mend: bool) -> None:
    parser = new_parser()
    depth = Depth()
    fields: dict[str, Tail] = {}
    has_failure = False

    def field(tag: str) -> str:
        return str(fields.get(tag, "")).strip()

    def start(tag: str, _: dict[str, str]) -> None:
        depth.open += 1
        if tag in _CASES:
            fields.clear()
        elif tag in _FIELDS:
            fields[tag] = Tail()
            parser.CharacterDataHandler = fields[tag].add

    def end(tag: str) -> None:
        depth.open -= 1
        parser.CharacterDataHandler = None
        if tag == "FailuresTotal" and not has_failure:
            sink.check_total("the run", count_in(field(tag)), 0)
        elif tag in _CASES:
            add(_CASES[tag])

    def add(status: int) -> None:
        nonlocal has_failure
        why = place(field("File"), field("Line"))
        if status == FAILED:
            has_failure = True
            # The first line is only the kind of assertion, such as "assertion failed".
            message = " ".join(field("Message").split())
            why = detail(message, field("Message"), field("File"), field("Line"))
        group, _, name = field("Name").rpartition("::")
        sink.rows.append((group, name, status, seconds_in(field("Time")), 1, why))

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parse(parser, depth, stream, offset, sink, mend=mend)

"""JUnit XML, in all its dialects."""

from benchyard.formats.reader import FormatError
from benchyard.formats.testruns.plain_cases import PlainCases
from benchyard.formats.testruns.source import Sink, Stream, Tail, detail, seconds_in
from benchyard.formats.testruns.xml_stream import DEEPEST, new_parser, parse
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED

ROOTS = ("testsuites", "testsuite", "testrun")

_ELEMENTS = {
    "failure": FAILED,
    "error": FAILED,
    "flakyFailure": FLAKY,
    "flakyError": FLAKY,
    "skipped": SKIPPED,
}
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_WORDS = {
    **dict.fromkeys(("notrun", "disabled", "skipped", "skip", "ignored", "suppressed"), SKIPPED),
    **dict.fromkeys(("pending", "untested"), SKIPPED),
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored"), FAILED),
}

Fields = dict[str, str]


def read(stream: Stream, offset: int, sink: Sink, *, mend: bool) -> None:
    """Closures, not a class: these two functions run for each of millions of elements."""
    parser, depth, append = new_parser(), [0], sink.rows.append
    plain = PlainCases()
    placeholder = plain.tag
    suites: list[tuple[Fields, int]] = []
    case: Fields | None = None
    cause: Fields | None = None
    text: Tail | None = None
    status, attempts, text_depth, suite_name = PASSED, 1, 0, ""

    def start(tag: str, fields: Fields) -> None:
        nonlocal case, cause, text, status, attempts, text_depth, suite_name
        depth[0] += 1
        if tag == placeholder:
            sink.rows.extend(plain.rows.pop(fields["n"]))
            return
        if tag == "testcase":
            if case is not None:  # one within another
                finish(case)
            case = fields
            return
        if depth[0] > DEEPEST:
            raise FormatError(f"it is nested more than {DEEPEST} deep")
        attempts += case is not None and tag in _RETRIES
        if tag in _ELEMENTS and not text_depth:
            if _ELEMENTS[tag] > status and (case is not None or _ELEMENTS[tag] == FAILED):
                status, cause, text, text_depth = _ELEMENTS[tag], fields, Tail(), depth[0]
                parser.CharacterDataHandler = text.add
        elif tag == "system-out":  # CTest's only account of a failure
            if status == FAILED and text and not text_depth and not str(text).strip():
                parser.CharacterDataHandler, text_depth = text.add, depth[0]
        elif tag == "testsuite":
            sink.flush(is_end=True)
            suites.append((fields, sink.entries))
            suite_name = fields.get("name", "")
            if suite_name == "pytest":
                sink.repeats = "pytest"
        elif tag == "testsuites" and fields.get("name") == "pytest tests":
            sink.repeats = "pytest"
        elif ":" in tag:
            depth[0] -= 1
            start(tag.rpartition(":")[2], fields)

    def finish(fields: Fields) -> None:
        nonlocal case, cause, text, status, attempts
        try:
            seconds = float(fields["time"])
            seconds = seconds if 0 <= seconds < 1e9 else 0.0
        except (KeyError, ValueError):
            seconds = seconds_in(fields.get("time"))
        if "status" in fields or "result" in fields:
            said = (_WORDS.get(fields.get(key, "").lower(), PASSED) for key in ("status", "result"))
            status = status or max(said)
            if status == SKIPPED and _could_not_start(fields, cause or {}):
                status = FAILED
        group, name = fields.get("classname") or suite_name, fields.get("name", "")
        if status == PASSED and attempts == 1:
            append((group, name, PASSED, seconds, 1, None))
        else:
            why = cause or {}
            found = detail(
                why.get("message"), text and str(text), fields.get("file"), fields.get("line")
            )
            status = FAILED if status == PASSED else status  # only reruns, which all failed
            append((group, name, status, seconds, attempts, found))
            cause, text, status, attempts = None, None, PASSED, 1
        case = None

    def end(tag: str) -> None:
        nonlocal cause, text, status, text_depth, suite_name
        depth[0] -= 1
        if tag == placeholder:
            return
        if tag == "testcase":
            if case is not None:
                finish(case)
        elif text_depth and text_depth > depth[0]:
            parser.CharacterDataHandler, text_depth = None, 0
            if case is None:
                said = detail((cause or {}).get("message"), str(text))[0]
                sink.problem("error", f"{suite_name or 'a suite'} failed outside any case: {said}")
                cause, text, status = None, None, PASSED
        elif tag == "testsuite" and suites:
            _end_suite(*suites.pop(), sink)
            suite_name = suites[-1][0].get("name", "") if suites else ""
        elif ":" in tag:
            depth[0] += 1
            end(tag.rpartition(":")[2])

    parser.StartElementHandler, parser.EndElementHandler = start, end
    try:
        parse(parser, depth, stream, offset, sink, mend=mend, prepare=plain.cut_out)
    finally:  # they refer to the parser, which would keep its buffers until a collection
        parser.StartElementHandler = parser.EndElementHandler = None


def _could_not_start(case: Fields, skipped: Fields) -> bool:
    """Whether CTest failed to start this test, which it writes as a skip.

    Its true skips have a message that begins with SKIP_, and a disabled test has a status of its
    own. Any other message is a failure, such as a missing program, file or fixture.
    """
    is_ctest = case.get("status") == "notrun" and case.get("classname") == case.get("name")
    message = skipped.get("message", "")
    return is_ctest and bool(message) and not message.startswith(("SKIP_", "Disabled"))


def _end_suite(fields: Fields, before: int, sink: Sink) -> None:
    entries, usual = sink.entries - before, sink.repeats
    if usual == "apart" and fields.get("tests") != str(entries):  # it may count tests, not attempts
        sink.repeats = "before a failure"
    sink.flush(is_end=True)
    sink.repeats = usual
    is_bad = any(fields.get(key, "").strip("0. ") for key in ("errors", "failures"))
    if is_bad and not entries and not sink.problems:
        sink.problem(
            "error", f"{fields.get('name') or 'a suite'} counts failures, and has no cases"
        )

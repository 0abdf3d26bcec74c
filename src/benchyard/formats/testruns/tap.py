"""The Test Anything Protocol. Only its top level counts, as a parent fails with its subtests."""

import re

from benchyard.formats.testruns.fields import Tail, detail, place
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.model.cases import FAILED, PASSED, SKIPPED

_POINT = re.compile(r"(?P<not>not )?ok(?: +(?P<number>\d+))?(?: +-)?(?: +(?P<name>.*))?")
# Names have a `#` too, as in `Board#todos` or `#todo-list`, and few tools escape it.
_DIRECTIVE = re.compile(
    r"(?<!\S)#(?: *(?P<word>todo(?![\w-])|skip(?![\w-])|(?<= )skip)\S*(?P<reason>.*)"
    r"| *time=(?P<time>\d{1,9}(?:\.\d+)?)(?P<unit>m?s))",
    re.IGNORECASE,
)
_OF_BATS = re.compile(r"(?: # in (?P<ms>\d{1,9}) ms)?(?P<timeout> # timeout after \d+ ?s)?$")
_FAILED_TOTAL = re.compile(r"# fail +(\d{1,9})\s*")
_LOCATION = re.compile(r"(?P<file>.*):(?P<line>\d+):\d+")
_PLAN = re.compile(r"1\.\.(\d{1,9})\b")
_LONGEST_POINT = 2000
_NOTES_SEARCHED = 4000


def read(stream: Stream, sink: Sink) -> None:
    planned: int | None = None
    point: re.Match[str] | None = None
    notes = Tail()
    counted_failures = 0
    has_not_ok = False
    for line in stream.lines():
        if found := _POINT.fullmatch(line[:_LONGEST_POINT].rstrip()):
            _add(point, str(notes), sink)
            point = found
            has_not_ok = has_not_ok or bool(found["not"])
            notes = Tail()
        elif plan := _PLAN.match(line):
            planned = (planned or 0) + int(plan[1])
        elif line.lstrip().startswith("Bail out!"):
            _add(point, str(notes), sink)
            sink.problem("cut-off", line)
            return
        elif total := _FAILED_TOTAL.fullmatch(line):
            counted_failures = int(total[1])
        elif line.startswith("# Subtest"):
            _add(point, str(notes), sink)
            point = None
        elif point and line.startswith((" ", "\t", "#")):
            notes.add(f"{line}\n")
    _add(point, str(notes), sink)
    if not has_not_ok:  # the total counts subtests too, so only a lack of any tells something
        sink.check_total("its summary", counted_failures, 0)
    if planned != sink.entries:
        plan_text = "no plan, such as 1..5" if planned is None else f"a plan of {planned}"
        sink.problem(
            "cut-off", f"it has {sink.entries} tests and {plan_text}, so it may be cut off"
        )


def _add(point: re.Match[str] | None, notes: str, sink: Sink) -> None:
    """Adds the case of a test's line, if there is one. `notes` are the lines below it."""
    if not point:
        return
    name = point["name"] or ""
    status = FAILED if point["not"] else PASSED
    reason = ""
    seconds = 0.0

    def noted(key: str) -> str:
        if key not in notes:
            return ""
        pattern = rf"^ +{key}: +['\"]?([^|>\s].*?)['\"]?$"
        found = re.search(pattern, notes[:_NOTES_SEARCHED], re.MULTILINE)
        return found[1] if found else ""

    if " # " in name and (ending := _OF_BATS.search(name)):
        name = name[: ending.start()]
        seconds = int(ending["ms"] or 0) / 1000
        reason = (ending["timeout"] or "").removeprefix(" # ")
    if directive := _DIRECTIVE.search(name):
        name = name[: directive.start()]
        word = (directive["word"] or "").lower()
        # A skip that fails is a failure, and a to-do that passes is a pass.
        if (word == "todo" and status == FAILED) or (word == "skip" and status == PASSED):
            status = SKIPPED
            reason = directive["reason"]
        elif directive["time"]:
            per_second = 1000 if directive["unit"].lower() == "ms" else 1
            seconds = float(directive["time"]) / per_second
    duration = noted("duration_ms")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", duration):
        seconds = float(duration) / 1000
    name = name.strip().replace("\\#", "#") or f"test {point['number'] or sink.entries + 1}"
    file, line = noted("file"), noted("line")
    if not file and (location := _LOCATION.fullmatch(noted("location"))):
        file, line = location["file"], location["line"]
    if status == PASSED:
        why = place(file, line)
    else:
        why = detail(reason or noted("message") or noted("error") or name, notes, file, line)
    sink.add(("", name, status, seconds, 1, why))

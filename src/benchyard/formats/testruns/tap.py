"""The Test Anything Protocol. Only its top level counts, as a parent fails with its subtests."""

import re

from benchyard.formats.testruns.source import Sink, Stream, Tail, detail
from benchyard.model.cases import FAILED, PASSED, SKIPPED

_POINT = re.compile(r"(not )?ok(?: +(\d+))?(?: +-)?(?: +(.*))?")
_DIRECTIVE = re.compile(
    r"(?<!\\)# *(?:(skip|todo)\S*(.*)|time=(\d{1,9}(?:\.\d+)?)(m?s))", re.IGNORECASE
)
_PLAN = re.compile(r"1\.\.(\d{1,9})\b")


def read(stream: Stream, sink: Sink) -> None:
    planned: int | None = None
    point: re.Match[str] | None = None
    notes = Tail()
    for line in stream.lines():
        if found := _POINT.fullmatch(line[:2000].rstrip()):
            _add(point, str(notes), sink)
            point, notes = found, Tail()
        elif plan := _PLAN.match(line):
            planned = (planned or 0) + int(plan[1])
        elif line.lstrip().startswith("Bail out!"):
            _add(point, str(notes), sink)
            sink.problem("cut-off", line)
            return
        elif line.startswith("# Subtest"):
            _add(point, str(notes), sink)
            point = None
        elif point and line.startswith((" ", "\t", "#")):
            notes.add(f"{line}\n")
    _add(point, str(notes), sink)
    if planned != sink.entries:
        plan_text = "no plan, such as 1..5" if planned is None else f"a plan of {planned}"
        sink.problem(
            "cut-off", f"it has {sink.entries} tests and {plan_text}, so it may be cut off"
        )


def _add(point: re.Match[str] | None, notes: str, sink: Sink) -> None:
    if not point:
        return
    has_failed, number, name = point[1], point[2], point[3] or ""
    status, reason, seconds = FAILED if has_failed else PASSED, "", 0.0

    def noted(key: str) -> str:
        found = re.search(rf"^ +{key}: +['\"]?([^|>\s].*?)['\"]?$", notes[:4000], re.MULTILINE)
        return found[1] if found else ""

    if directive := _DIRECTIVE.search(name):
        name, word = name[: directive.start()], (directive[1] or "").lower()
        if word == "todo" or (word == "skip" and not has_failed):
            status, reason = SKIPPED if has_failed or word == "skip" else PASSED, directive[2]
        elif directive[3]:
            seconds = float(directive[3]) / (1000 if directive[4].lower() == "ms" else 1)
    if re.fullmatch(r"\d{1,9}(\.\d+)?", duration := noted("duration_ms")):
        seconds = float(duration) / 1000
    name = name.strip().replace("\\#", "#") or f"test {number or sink.entries + 1}"
    found = detail(
        reason or noted("message") or noted("error") or name, notes, noted("file"), noted("line")
    )
    sink.rows.append(("", name, status, seconds, 1, found if status else None))
    sink.flush()

"""A test run as the answer of `tests`, and as part of that of `collect`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

from benchyard.analysis.testruns.causes import by_cause
from benchyard.analysis.testruns.gate import Decision
from benchyard.analysis.testruns.side_by_side import SideBySide
from benchyard.analysis.testruns.triage import Kind, Triage
from benchyard.flows.session import Outcome
from benchyard.model.cases import STATUSES, TestKey
from benchyard.render import markdown
from benchyard.render import testruns as render

_MOST_IN_JSON = 1000


def key_as_json(key: TestKey) -> dict[str, Any]:
    config, group, name = key
    return {"config": config, "group": group, "name": name}


@dataclass(frozen=True)
class Tested(Outcome):
    found: Triage
    decision: Decision
    code: int
    sides: SideBySide | None = None
    key: str | None = None
    is_refused: bool = False
    """The store has other results under the id that the user gave it."""

    @property
    def exit_code(self) -> int:
        return self.code

    def json_lines(self) -> Iterator[dict[str, Any]]:
        found = self.found
        counts = found.run.counts
        changes = found.differences
        failures = [each for kind in get_args(Kind) for each in found.of_kind(kind)]
        line = {
            **vars(counts),
            "tests": counts.tests,
            "quarantined": len(found.of_kind("quarantined")),
            "problems": list(map(str, found.run.problems)),
            "failures": [
                {
                    **key_as_json(each.case.key),
                    "kind": each.kind,
                    "message": each.case.message,
                    "reason": each.reason,
                }
                for each in failures[:_MOST_IN_JSON]
            ],
            "notes": render.remarks(found, self.decision),
            "suite": found.run.suite,
            "base": found.base,
            "added": len(changes.added),
            "removed": len(changes.removed),
            "slower": len(changes.slower),
            "rerun_disabled": found.disabled is not None,
            "now_passing": list(map(key_as_json, found.mended)),
            "key": self.key,
        }
        if sides := self.sides:
            line["side_by_side"] = {
                "pass_rate": sides.pass_rate,
                "baseline_passed": sides.passing,
                "lost": [
                    {**key_as_json(c.key), "status": STATUSES[c.status], "message": c.message}
                    for c in sides.lost
                ],
                "gained": [key_as_json(case.key) for case in sides.gained],
                "causes": [
                    {"cause": cause, "tests": len(cases)} for cause, cases in by_cause(sides.lost)
                ],
            }
        yield line

    def text(self) -> str:
        if self.sides:
            return render.side_by_side_text(self.sides)
        return render.text(self.found, self.decision)

    def summary(self) -> str:
        if self.sides:
            return render.side_by_side_summary(self.sides)
        return render.report(self.found, self.decision, markdown.SUMMARY_LIMIT)

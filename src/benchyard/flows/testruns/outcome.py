"""A test run as the answer of `tests`, and as part of that of `collect`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.testruns.causes import by_cause
from benchyard.analysis.testruns.side_by_side import SideBySide
from benchyard.analysis.testruns.triage import Triage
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
    is_red: bool
    code: int
    sides: SideBySide | None = None
    key: str | None = None

    @property
    def exit_code(self) -> int:
        return self.code

    def json_lines(self) -> Iterator[dict[str, Any]]:
        found = self.found
        counts = found.run.counts
        changes = found.differences
        kinds = (("new", found.new), ("already failing", found.old), ("known flaky", found.known))
        failures = [(kind, case) for kind, cases in kinds for case in cases][:_MOST_IN_JSON]
        line = {
            **vars(counts),
            "tests": counts.tests,
            "problems": list(map(str, found.run.problems)),
            "failures": [
                {**key_as_json(case.key), "kind": kind, "message": case.message}
                for kind, case in failures
            ],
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
        return render.side_by_side_text(self.sides) if self.sides else render.text(self.found)

    def summary(self) -> str:
        if self.sides:
            return render.side_by_side_summary(self.sides)
        return render.report(self.found, markdown.SUMMARY_LIMIT, is_red=self.is_red)

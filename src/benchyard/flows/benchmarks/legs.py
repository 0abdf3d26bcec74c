"""Judges the runs of several matrix legs together, for one comment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.verdict.report import worst_first
from benchyard.errors import BAD_NEWS, OK, SERVICE_FAILED
from benchyard.flows.benchmarks.publishing import Judged
from benchyard.flows.session import Outcome
from benchyard.log import inert
from benchyard.model.measurement import Results
from benchyard.model.run import Run
from benchyard.render import markdown


def legs_of(parts: Sequence[Results | Run]) -> list[list[Run]]:
    """Run files by suite and machine. None if a harness's own output is among them."""
    legs: dict[tuple[str, str], list[Run]] = {}
    for part in parts:
        if not isinstance(part, Run):
            return []
        legs.setdefault((part.suite, part.machine), []).append(part)
    return [legs[name] for name in sorted(legs)]


@dataclass(frozen=True)
class Together(Outcome):
    legs: Sequence[Judged]

    @property
    def is_red(self) -> bool:
        return any(leg.is_red for leg in self.legs)

    @property
    def exit_code(self) -> int:
        has_failed = any(leg.service_failed for leg in self.legs)
        return BAD_NEWS if self.is_red else SERVICE_FAILED if has_failed else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        for leg in self.legs:
            where = {"suite": leg.report.head.suite, "machine": leg.report.head.machine}
            yield from (line | where for line in leg.json_lines())

    def text(self) -> str:
        return "\n\n".join(
            f"{inert(f'Suite {leg.report.head.suite} on {leg.report.head.machine}')}\n{leg.text()}"
            for leg in self.legs
        )

    def summary(self) -> str:
        reports = worst_first(leg.report for leg in self.legs)
        return markdown.reports(reports, markdown.SUMMARY_LIMIT)

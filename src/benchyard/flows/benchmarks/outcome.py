"""A verdict as the answer of a command, for one run or for several matrix legs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.verdict.report import Report, worst_first
from benchyard.flows.session import Outcome, exit_code_of
from benchyard.log import inert
from benchyard.render import markdown, terminal


@dataclass(frozen=True)
class Judged(Outcome):
    report: Report
    is_red: bool
    service_failed: bool = False
    has_summary: bool = True

    @property
    def exit_code(self) -> int:
        return exit_code_of(is_red=self.is_red, service_failed=self.service_failed)

    def json_lines(self) -> Iterator[dict[str, Any]]:
        return (item.as_json() for item in self.report.findings)

    def text(self) -> str:
        return terminal.report(self.report)

    def summary(self) -> str:
        if not self.has_summary:
            return ""
        footer = markdown.flame_graph_note([self.report])
        return markdown.report(self.report, markdown.SUMMARY_LIMIT, footer)


@dataclass(frozen=True)
class JudgedLegs(Outcome):
    legs: Sequence[Judged]

    @property
    def is_red(self) -> bool:
        return any(leg.is_red for leg in self.legs)

    @property
    def reports(self) -> list[Report]:
        """The worst first."""
        return worst_first(leg.report for leg in self.legs)

    @property
    def exit_code(self) -> int:
        service_failed = any(leg.service_failed for leg in self.legs)
        return exit_code_of(is_red=self.is_red, service_failed=service_failed)

    def json_lines(self) -> Iterator[dict[str, Any]]:
        for leg in self.legs:
            where = {"suite": leg.report.head.suite, "machine": leg.report.head.machine}
            yield from (line | where for line in leg.json_lines())

    def text(self) -> str:
        parts = []
        for leg in self.legs:
            title = inert(f"Suite {leg.report.head.suite} on {leg.report.head.machine}")
            parts.append(f"{title}\n{leg.text()}")
        return "\n\n".join(parts)

    def summary(self) -> str:
        footer = markdown.flame_graph_note(self.reports)
        return markdown.reports(self.reports, markdown.SUMMARY_LIMIT, footer)

"""Makes cases of a runner's own report, and of tests that failed in other ways."""

from pathlib import Path

from benchyard.analysis.shards.balancing import key_of
from benchyard.flows.shards.endings import ShardOver
from benchyard.flows.shards.reports import LARGEST_REPORT
from benchyard.formats.testruns import read_report
from benchyard.formats.testruns.fields import detail
from benchyard.formats.testruns.source import Stream
from benchyard.model.cases import FAILED, Case


class _Cases(list[Case]):
    """A place for a report's cases."""

    def add(self, rows: list[Case]) -> None:
        self.extend(rows)

    def restart(self) -> None:
        self.clear()


def cases_in(report: Path, top: Path | None = None) -> tuple[list[Case], ShardOver | None]:
    """A report's cases, and any failure that it tells besides. Its paths start below `top`."""
    cases = _Cases()
    if not report.is_file() or not report.stat().st_size:
        return cases, None
    stream = Stream(lambda: report.open("rb"), LARGEST_REPORT, checkout=str(top or ""))
    read = read_report(stream, report.name, cases)
    said = [problem.message for problem in read.problems if problem.kind != "nothing"]
    return cases, ShardOver("failed", "; ".join(said)) if said else None


def key_of_case(case: Case) -> str:
    group, name, _, _, _, _ = case
    return key_of(group, name)


def has_failure(cases: list[Case]) -> bool:
    return any(status == FAILED for _, _, status, _, _, _ in cases)


def failed_case(group: str, name: str, why: str, output: str, seconds: float = 0.0) -> Case:
    return group, name, FAILED, seconds, 1, detail(why, output)


def with_reason(case: Case, why: str) -> Case:
    """The case as one that failed for this reason. Its text stays."""
    group, name, status, seconds, attempts, own = case
    _, text, file, line = own or ("", "", "", 0)
    return group, name, max(status, FAILED), seconds, attempts, detail(why, text, file, line)

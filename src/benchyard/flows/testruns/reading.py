"""Reads reports into one run, with all that is wrong with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchyard.analysis.testruns.merging import Piece, merged, summed
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.testruns.finding import ReportFiles
from benchyard.flows.testruns.spool import Spooled, spool
from benchyard.formats.testruns.recognising import TRIED
from benchyard.formats.testruns.unread.twins import are_twins
from benchyard.model.cases import TestRun
from benchyard.model.measurement import Problem

# A folder's other files are not our business, but an empty file of these kinds is a lost report.
_SURELY_REPORTS = (".xml", ".trx", ".tap", ".gz")


@dataclass(frozen=True)
class ReadReports:
    run: TestRun
    """It has no identity yet."""
    pieces: list[Piece]
    """The cases of each report, which can be read for as long as the scratch folder is there."""
    is_all_junit: bool


def read_all(
    files: ReportFiles, scratch: Path, *, max_bytes: int, merge_repeats: bool, allow_empty: bool
) -> ReadReports:
    spooled = spool(files.reports, scratch, max_bytes, "attempts" if merge_repeats else None)
    reports = [each for each in spooled if each.read.format]
    problems = [*files.problems, *_problems_of(spooled)]
    if not reports and not problems:
        why = f"there is no test report. Tried: {TRIED}"
        problems.append(Problem("nothing", ", ".join(files.patterns), why))
    if allow_empty:
        problems = [problem for problem in problems if problem.kind != "nothing"]

    pieces = [_piece_of(each) for each in reports]
    counts, notable = summed(merged(pieces))
    entries = sum(each.read.entries for each in reports)
    run = TestRun(
        id="",
        suite=DEFAULT_SUITE,
        outcome="partial" if problems else "ok",
        counts=replace(counts, cases=entries, files=len(reports)),
        notable=notable,
        problems=tuple(problems),
    )
    return ReadReports(run, pieces, all(each.read.format == "junit" for each in reports))


def _piece_of(spooled: Spooled) -> Piece:
    report = spooled.report
    return Piece(report.config, report.slot, report.attempt, report.label, spooled.batches)


def _problems_of(spooled: Sequence[Spooled]) -> list[Problem]:
    """What is wrong with the files. A job's re-run mends what went wrong in an earlier attempt."""
    newest: dict[str, int] = {}
    for each in spooled:
        newest[each.report.slot] = max(each.report.attempt, newest.get(each.report.slot, 0))
    problems: list[Problem] = []
    unread: list[Spooled] = []
    for each in spooled:
        report = each.report
        read = each.read
        if read.unread:
            if report.attempt == newest[report.slot]:
                unread.append(each)
            continue
        is_due = read.format or report.is_named or report.label.lower().endswith(_SURELY_REPORTS)
        if is_due and report.attempt == newest[report.slot]:
            problems += read.problems
        if report.is_named and not read.format and not read.problems:
            why = f"it is no test report. Tried: {TRIED}"
            problems.append(Problem("unreadable", report.label, why))
    return problems + _problems_of_unread(unread, spooled)


def _problems_of_unread(unread: Sequence[Spooled], spooled: Sequence[Spooled]) -> list[Problem]:
    """Names the reports that have no reader, unless their tests were read from other reports.

    Those of one format in one folder make one problem, as Allure writes a file for each test.
    """
    if not unread:
        return []
    reports = [each.read.unread for each in unread if each.read.unread]
    batches = (rows for each in spooled for rows in each.batches())
    alike: dict[tuple[str, str], list[str]] = {}
    for each, report, is_twin in zip(unread, reports, are_twins(reports, batches), strict=True):
        if not is_twin:
            folder, _, _ = each.report.label.rpartition("/")
            alike.setdefault((folder, report.message), []).append(each.report.label)
    problems = []
    for (_, message), (first, *others) in alike.items():
        more = f" (and {len(others)} more in its folder)" if others else ""
        problems.append(Problem("unreadable", first, message + more))
    return problems

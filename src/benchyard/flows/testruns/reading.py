"""Reads reports into one run, with all that is wrong with them."""

from dataclasses import replace
from pathlib import Path

from benchyard.analysis.testruns.merging import Piece, merged, summed
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.testruns.finding import ReportFiles
from benchyard.flows.testruns.options import Options
from benchyard.flows.testruns.spool import spool
from benchyard.formats.testruns import TRIED
from benchyard.model.cases import TestRun
from benchyard.model.measurement import Problem


def read_all(
    files: ReportFiles, scratch: Path, options: Options
) -> tuple[list[Piece], TestRun, bool]:
    repeats = "attempts" if options.merge_repeats else None
    spooled = spool(files.reports, scratch, options.max_report_size, repeats)  # type: ignore[arg-type]
    reports, problems = [each for each in spooled if each.read.format], list(files.problems)
    newest = {
        each.report.slot: each.report.attempt
        for each in sorted(spooled, key=lambda e: e.report.attempt)
    }
    for each in spooled:
        report, read = each.report, each.read
        # A folder's other files are not our business, but an empty XML file is a lost report.
        is_due = (
            read.format
            or report.is_named
            or report.label.lower().endswith((".xml", ".trx", ".tap", ".gz"))
        )
        if (
            is_due and report.attempt == newest[report.slot]
        ):  # a re-run mends what went wrong before
            problems += read.problems
        if report.is_named and not read.format and not read.problems:
            problems.append(
                Problem("unreadable", report.label, f"it is no test report. Tried: {TRIED}")
            )
    if not reports and not problems:
        problems.append(
            Problem("nothing", ", ".join(options.paths), f"there is no test report. Tried: {TRIED}")
        )
    if options.allow_empty:
        problems = [problem for problem in problems if problem.kind != "nothing"]

    pieces = [
        Piece(e.report.config, e.report.slot, e.report.attempt, e.report.label, e.batches)
        for e in reports
    ]
    counts, notable = summed(merged(pieces))
    counts = replace(counts, cases=sum(each.read.entries for each in reports), files=len(reports))
    run = TestRun(
        "", DEFAULT_SUITE, "partial" if problems else "ok", counts, notable, (), tuple(problems)
    )
    return pieces, run, all(each.read.format == "junit" for each in reports)

"""What the page of a test suite shows."""

from collections.abc import Sequence
from typing import Any

from benchyard.analysis.testruns.flakiness import failing, flakiest, slowest, track_records
from benchyard.model.cases import TestRun, title_of
from benchyard.render.dashboard.data import rounded

_MOST_TESTS = 100
_LONGEST_MESSAGE = 300


def test_page(runs: Sequence[TestRun]) -> dict[str, Any]:
    """What the page of one test suite shows, from its runs in order."""
    records = track_records(runs).values()
    broken = failing(records, runs)
    flaky = flakiest(records)
    return {
        "suite": runs[-1].suite,
        "runs": [
            {
                "commit": run.commit,
                "time": run.commit_time,
                "url": run.url,
                "partial": run.outcome != "ok",
                "seconds": rounded(sum(group.seconds for group in run.groups)),
                "tests": run.counts.tests,
                "failed": run.counts.failed,
                "flaky": run.counts.flaky,
            }
            for run in runs
        ],
        "failingCount": len(broken),
        "flakyCount": len(flaky),
        "failing": [
            (
                title_of(each.key),
                each.streak[-1].troubles[0].message[:_LONGEST_MESSAGE],
                each.streak[0].commit,
                each.last_good,
                len(each.streak),
            )
            for each in broken[:_MOST_TESTS]
        ],
        "flakiest": [
            (title_of(each.key), len(each.flakes), len(each.outings))
            for each in flaky[:_MOST_TESTS]
        ],
        "slowest": [(title_of(key), rounded(time)) for key, time in slowest(runs)[:_MOST_TESTS]],
    }

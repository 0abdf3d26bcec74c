"""What the page of a test suite shows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from benchyard.analysis.testruns.flakiness import (
    USUAL_RUNS,
    TrackRecord,
    failing,
    flakiest,
    slowest,
    track_records,
)
from benchyard.model.cases import FAILED, TestRun, title_of
from benchyard.render.dashboard.data import rounded

_MOST_TESTS = 1000  # in one list
_LONGEST_MESSAGE = 300


def test_page(runs: Sequence[TestRun]) -> dict[str, Any]:
    """What the page of one test suite shows, from its runs in order.

    Its first period is that of `tests --history`. If there are more runs, the second has them all.
    """
    usual = _period(runs[-USUAL_RUNS:])
    return {
        "suite": runs[-1].suite,
        "runs": [_run(run) for run in runs],
        "periods": [usual, _period(runs)] if len(runs) > USUAL_RUNS else [usual],
        "failingCount": usual["failing"]["count"],
        "flakyCount": usual["flaky"]["count"],
    }


def _run(run: TestRun) -> dict[str, Any]:
    """A run's figures. As in the lists, a test that failed in several jobs counts once."""
    return {
        "commit": run.commit,
        "time": run.commit_time,
        "url": run.url,
        "partial": run.outcome != "ok",
        "seconds": rounded(sum(group.seconds for group in run.groups)),
        "tests": run.counts.tests,
        "failed": len({case.key for case in run.having(FAILED)}),
    }


def _period(runs: Sequence[TestRun]) -> dict[str, Any]:
    """The failing, flaky and slow tests of these runs, and how many were flaky in each run."""
    records = track_records(runs).values()
    flaky = flakiest(records)
    flakes = Counter(outing.run for record in flaky for outing in record.flakes)
    return {
        "runs": len(runs),
        "failing": _listed([_failure(each) for each in failing(records, runs)]),
        "flaky": _listed(
            [(title_of(each.key), len(each.flakes), len(each.outings)) for each in flaky]
        ),
        "flakyByRun": [flakes[number] for number in range(len(runs))],
        "slowest": _listed([(title_of(key), rounded(time)) for key, time in slowest(runs)]),
    }


def _failure(record: TrackRecord) -> tuple[str, str, str, str | None, int]:
    """A failing test's name, message, first bad and last good commit, and failures in a row."""
    return (
        title_of(record.key),
        record.streak[-1].troubles[0].message[:_LONGEST_MESSAGE],
        record.streak[0].commit,
        record.last_good,
        len(record.streak),
    )


def _listed(tests: Sequence[tuple[Any, ...]]) -> dict[str, Any]:
    return {"count": len(tests), "tests": tests[:_MOST_TESTS]}

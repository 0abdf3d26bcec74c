"""Gathers what history and the quarantine say of a test run, also if the store fails."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from benchyard.analysis.testruns import quarantine
from benchyard.analysis.testruns.flakiness import STEADY_RUNS
from benchyard.analysis.testruns.merging import Piece, merged
from benchyard.analysis.testruns.triage import Triage, in_question, triage
from benchyard.errors import BenchyardError
from benchyard.flows.testruns.history import History, watching, with_differences
from benchyard.flows.testruns.quarantine import Quarantined, today
from benchyard.model.cases import TestRun
from benchyard.store import Store

_NO_HISTORY = (
    "No run of the base or before it is stored, so no failure is known to be old or flaky."
)
_UNREADABLE = (
    "There is no history, as it could not be read; see the log. So no failure is known to be old "
    "or flaky."
)
_MOST_NOTES = 10  # on the quarantine


@dataclass
class Faults:
    """What went wrong around the tests. They are reported on all the same."""

    errors: list[BenchyardError] = field(default_factory=list)

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except BenchyardError as error:
            if str(error) not in map(str, self.errors):
                self.errors.append(error)


def judge(
    run: TestRun,
    pieces: list[Piece],
    history: History | None,
    quarantined: Quarantined,
    store: Store | None,
    faults: Faults,
) -> Triage:
    """Sorts a run's failures, and notes what else is worth saying.

    `history` is None if it could not be read.
    """
    if history is not None:
        with faults.noted():
            return _judged(run, pieces, history, quarantined, store)
    found = _judged(run, pieces, History(), quarantined, None)
    return replace(found, notes=[_UNREADABLE, *found.notes])


def _judged(
    run: TestRun,
    pieces: list[Piece],
    history: History,
    quarantined: Quarantined,
    store: Store | None,
) -> Triage:
    entries = quarantine.in_force(quarantined.entries, today())
    covered = quarantine.examples(entries, merged(pieces))
    runs = history.runs
    quiet = {}
    if len(runs) >= STEADY_RUNS:
        quiet = quarantine.quiet(covered, [*runs[-STEADY_RUNS:], run])
    if store:
        runs = watching(runs, {*in_question(run, runs), *quiet.values()}, store)
    found = triage(run, runs, entries)

    unused = [entry for entry in entries if entry not in covered] if run.outcome == "ok" else []
    upkeep = quarantine.notes(quarantined.entries, unused, quarantine.steady(quiet, runs), today())
    if len(upkeep) > _MOST_NOTES:
        upkeep[_MOST_NOTES:] = [f"And {len(upkeep) - _MOST_NOTES:,} more notes on the quarantine."]
    on_history = _notes_on(history, found) if store else []
    found = replace(found, notes=[*quarantined.news, *on_history, *upkeep])
    return with_differences(found, pieces, runs[-1], store) if runs and store else found


def _notes_on(history: History, found: Triage) -> Sequence[str]:
    """Says where the history is not quite the base's, if a failure makes that matter."""
    if not found.failures:
        return []
    if not found.base:
        return [_NO_HISTORY]
    notes = []
    if history.lent_by:
        notes.append(f"This suite has no history, so that of {history.lent_by} stands in.")
    if history.base and history.base != found.base:
        notes.append(
            f"No run of the base, {history.base[:7]}, is stored, so an earlier one stands in. "
            "A test may have been broken or mended between the two."
        )
    return notes

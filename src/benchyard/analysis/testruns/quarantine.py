"""Says which entries of the quarantine hold, and what a report should say about them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta

from benchyard.analysis.testruns.flakiness import STEADY_RUNS, track_records, troubled
from benchyard.analysis.testruns.merging import Batch
from benchyard.model.cases import TestKey, TestRun
from benchyard.model.patterns import matches
from benchyard.model.quarantine import Quarantine

_WARNING_TIME = timedelta(days=7)


def of_suite(entries: Iterable[Quarantine], suite: str) -> list[Quarantine]:
    return [entry for entry in entries if matches(entry.suite, suite)]


def in_force(entries: Iterable[Quarantine], today: date) -> list[Quarantine]:
    return [entry for entry in entries if today <= entry.until]


def added(entries: Iterable[Quarantine], before: Iterable[Quarantine]) -> list[Quarantine]:
    """The entries that are new, or that last longer than they did."""
    ends: dict[tuple[str, str], date] = {}
    for entry in sorted(before, key=lambda entry: entry.until):
        ends[entry.test, entry.suite] = entry.until
    return [
        entry for entry in entries if entry.until > ends.get((entry.test, entry.suite), date.min)
    ]


def examples(entries: Iterable[Quarantine], batches: Iterable[Batch]) -> dict[Quarantine, TestKey]:
    """The first of a run's tests that each entry covers. An entry that covers none is left out."""
    found: dict[Quarantine, TestKey] = {}
    left = set(entries)
    if not left:
        return found
    for piece, rows in batches:
        words = "\n".join([piece.config, *(f"{group}\n{name}" for group, name, *_ in rows)])
        for entry in [entry for entry in left if entry.word in words]:
            keys = ((piece.config, group, name) for group, name, *_ in rows)
            if key := next(filter(entry.covers, keys), None):
                found[entry] = key
                left.remove(entry)
        if not left:
            break
    return found


def quiet(
    covered: Mapping[Quarantine, TestKey], runs: Sequence[TestRun]
) -> dict[Quarantine, TestKey]:
    """The entries none of whose tests has failed or been flaky in these runs."""
    keys = troubled(runs)
    return {entry: key for entry, key in covered.items() if not any(map(entry.covers, keys))}


def steady(quiet_ones: Mapping[Quarantine, TestKey], runs: Sequence[TestRun]) -> list[Quarantine]:
    """Those quiet entries whose test has also run often enough to be called steady."""
    records = track_records(runs, quiet_ones.values())
    return [entry for entry, key in quiet_ones.items() if records[key].is_steady]


def notes(
    entries: Iterable[Quarantine],
    unused: Collection[Quarantine],
    steady_ones: Collection[Quarantine],
    today: date,
) -> list[str]:
    """A sentence on each entry that needs someone's attention."""
    found = []
    for entry in entries:
        name = f"The quarantine of {entry.test}"
        if entry.until < today:
            found.append(
                f"{name} ended on {entry.until}, so it counts again. Remove the entry, or give it "
                "a later date."
            )
        elif entry in unused:
            found.append(
                f"{name} matches no test of this suite. Mend or remove the entry, or give it the "
                "suite that it is for."
            )
        elif entry in steady_ones:
            found.append(
                f"{name} can go: it has been steady for the last {STEADY_RUNS} runs or more."
            )
        elif entry.until - today <= _WARNING_TIME:
            found.append(f"{name} ends on {entry.until}. Then it counts again.")
    return found

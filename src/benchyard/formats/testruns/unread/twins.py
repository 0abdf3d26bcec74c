"""Tells which unread reports only repeat the results that were read from others."""

import re
from collections.abc import Iterable, Iterator, Sequence

from benchyard.formats.testruns.unread import Unread
from benchyard.model.cases import FLAKY, PASSED, Case

_WORD = re.compile(r"\w+")
_MOST_WORDS = 50

Words = tuple[str, ...]


def are_twins(reports: Sequence[Unread], batches: Iterable[list[Case]]) -> list[bool]:
    """For each report, whether all its tests are among the cases, and none of its failures passed.

    Formats put different things around a test's name, such as its suite or its arguments. So a
    test is found in a case whose group and name have its words in a row.
    """
    listings = [report.listing for report in reports]
    wanted = {_words(name) for each in listings for name in each.passed | each.failed}
    beginnings = {words[:size] for words in wanted for size in range(1, len(words) + 1)}
    found: set[Words] = set()
    not_passed: set[Words] = set()
    for rows in batches:
        for group, name, status, _, _, _ in rows:
            own = _WORD.findall(f"{group} {name}".lower())
            matches = wanted.intersection(_runs_in(own, beginnings))
            found |= matches
            if status != PASSED:
                not_passed |= matches
            if status >= FLAKY:
                not_passed.add(())  # it may be any failure that has no name
    retried = {
        _words(name) for each in reports if each.has_tries_apart for name in each.listing.passed
    }

    def is_twin(report: Unread) -> bool:
        listing = report.listing
        passed = set(map(_words, listing.passed)) - {()}
        failed = set(map(_words, listing.failed))
        if report.has_tries_apart:
            passed |= failed & retried
            failed -= retried
        has_tests = bool(passed or failed)
        return listing.is_whole and has_tests and passed <= found and failed <= not_passed

    return list(map(is_twin, reports))


def _words(name: str) -> Words:
    return tuple(_WORD.findall(name.lower())[:_MOST_WORDS])


def _runs_in(words: list[str], beginnings: set[Words]) -> Iterator[Words]:
    """Yields the runs of words that are among `beginnings`."""
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            run = tuple(words[start:end])
            if run not in beginnings:
                break
            yield run

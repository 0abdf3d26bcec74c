"""Test runs as values, for the decisions that are made of them."""

from collections import Counter

from benchyard.model import cases
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Counts


def case(name, status=FAILED, message="boom", attempts=None, **fields):
    attempts = attempts or (2 if status == FLAKY else 1)
    message = message if status >= FLAKY else ""
    return cases.TestCase("", "C", name, status, 0.1, attempts, message, **fields)


def run_of(*own, commit="head", outcome="ok", **fields):
    """A run of these cases, and of one that passes."""
    own = (case("steady", PASSED), *own)
    statuses = Counter(each.status for each in own)
    counts = Counts(len(own), *(statuses[each] for each in (PASSED, SKIPPED, FLAKY, FAILED)), 1)
    return cases.TestRun("id", "suite", outcome, counts, own, commit=commit, **fields)


def history(letters, message="boom"):
    """A run for each letter, in which `t` is Passed, Failed, Retried, Skipped or absent (-)."""
    statuses = {"P": PASSED, "F": FAILED, "R": FLAKY, "S": SKIPPED}
    return [
        run_of(*([case("t", statuses[letter], message)] if letter != "-" else []), commit=f"c{n}")
        for n, letter in enumerate(letters)
    ]

"""Finds the line of commits that a branch really took, where merges hide it.

A merge made by `git pull` has the branch's old tip as its second parent. Once that merge is pushed,
the first parents lead through commits that never were the branch's tip, and past those that were.
"""

from collections.abc import Container, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

_FIRST_PARENT_WEIGHT = 4
"""A merged pull request may have been measured too, so another side must have many more runs."""


class _Way(NamedTuple):
    """The best way back from a commit."""

    measured: int
    parent: str | None


def busiest_line(
    line: Sequence[str], parents: Mapping[str, Sequence[str]], measured: Container[str]
) -> list[str]:
    """The chain of parents from a line's tip that has the most measured commits, newest first.

    `line` is the first parents, which count for more and win a tie. `parents` may know only the
    newest commits.
    """
    along = dict(pairwise(line))
    # None for a commit beyond what is known, from which no way leads back to the line.
    ways: dict[str, _Way | None] = {}
    waiting = [line[0]]
    while waiting:
        commit = waiting[-1]
        own = parents.get(commit) or ([along[commit]] if commit in along else [])
        if unseen := [parent for parent in own if parent not in ways]:
            waiting += unseen
            continue
        waiting.pop()
        choices = [_Way(way.measured, parent) for parent in own if (way := ways[parent])]
        best = max(choices, key=lambda way: way.measured, default=None)
        is_end = commit == line[-1] or (commit in parents and not own)
        if best is None and is_end:
            best = _Way(0, None)
        weight = 0
        if commit in measured:
            weight = _FIRST_PARENT_WEIGHT if commit in along or commit == line[-1] else 1
        ways[commit] = _Way(best.measured + weight, best.parent) if best else None

    chain = [line[0]]
    while (way := ways[chain[-1]]) and way.parent:
        chain.append(way.parent)
    return chain

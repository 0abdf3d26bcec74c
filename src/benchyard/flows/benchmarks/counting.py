"""Counts the instructions of base and head, and again where the head has more."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from benchyard.analysis.profiles.counting import count_of, least_threshold, uses_threads
from benchyard.analysis.verdict.counts import wants_recount
from benchyard.flows.benchmarks.instruments import Sides, TracePair, by_cause
from benchyard.log import Log
from benchyard.model.config import Config
from benchyard.model.profile import Count
from benchyard.render.words import plural
from benchyard.runner.instruments.probe import Deadline

_FIRST_SHARE = 2 / 3  # of the time is for the first count. The rest is kept for recounts.


class Counted(NamedTuple):
    counts: tuple[Count, ...]
    warnings: list[str]
    """What was left out, and why."""


def count_sides(
    sides: Sides, names: Sequence[str], valgrind: str, seconds: float, config: Config, log: Log
) -> Counted:
    """Counts these benchmarks within so many seconds, the first ones for sure."""
    deadline = Deadline.after(seconds)
    log.info(f"Counting the instructions of {plural(len(names), 'benchmark')} on both sides")
    counts: dict[str, Count] = {}
    faults: dict[str, str] = {}
    for name, pair in sides.trace(names, valgrind, seconds * _FIRST_SHARE, "count").items():
        count = _count(name, pair)
        if isinstance(count, Count):
            counts[name] = count
        else:
            faults[name] = count

    seed = 0
    again = [name for name, count in counts.items() if wants_recount(count, config)]
    while again:
        seed += 1
        log.info(f"Counting {plural(len(again), 'benchmark')} again, whose count rose")
        traced = sides.trace(again, valgrind, deadline.left, "count", seed)
        again = []
        for name, pair in traced.items():
            count = _count(name, pair)
            if isinstance(count, Count):
                old = counts[name]
                counts[name] = replace(old, base=old.base + count.base, head=old.head + count.head)
                if wants_recount(counts[name], config):
                    again.append(name)
    return Counted(tuple(counts.values()), by_cause(faults, "counted"))


def _count(name: str, pair: TracePair | str) -> Count | str:
    """The count in a pair of traces, or why it has none."""
    if isinstance(pair, str):
        return pair
    if uses_threads(pair.base) or uses_threads(pair.head):
        return "it runs threads, which valgrind runs one at a time"
    base, head = count_of(pair.base), count_of(pair.head)
    if min(base, head) <= 0:
        return "callgrind saw none of its instructions"
    return Count(name, (base,), (head,), least_threshold(pair.base))

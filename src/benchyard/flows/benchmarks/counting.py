"""Counts the instructions of base and head, and again where the head has more."""

from collections.abc import Sequence
from dataclasses import replace

from benchyard.analysis.profiles.counting import count_of, least_threshold, uses_threads
from benchyard.analysis.verdict.counts import RECOUNTS, is_up
from benchyard.flows.benchmarks.instruments import Sides, TracePair
from benchyard.model.config import Config
from benchyard.model.profile import Count
from benchyard.render.words import plural
from benchyard.runner.instruments.probe import RUNS_THREADS, Deadline

_FIRST_SHARE = 2 / 3  # of the time is for the first count. The rest is kept for recounts.


class Counter:
    """Counts within so many seconds in all."""

    def __init__(self, sides: Sides, valgrind: str, seconds: float) -> None:
        self._sides = sides
        self._valgrind = valgrind
        self._deadline = Deadline.after(seconds)
        self.counts: dict[str, Count] = {}
        self.faults: dict[str, str] = {}
        """Why each of the others has no count."""

    def count(self, names: Sequence[str]) -> None:
        """Counts these benchmarks once, the first ones for sure."""
        self._sides.log.info(f"Counting the instructions of {plural(len(names), 'benchmark')}")
        seconds = self._deadline.left * _FIRST_SHARE
        for name, pair in self._sides.trace(names, self._valgrind, seconds, "count").items():
            count = _count(name, pair)
            if isinstance(count, Count):
                self.counts[name] = count
            else:
                self.faults[name] = count

    def recount(self, names: Sequence[str], config: Config) -> None:
        """Counts again those that rose, for as long as any still does.

        Every recount runs the same benchmarks, since what one does can depend on those before it.
        For that reason too, the first count is not compared with them.
        """
        names = [name for name in names if name in self.counts and is_up(self.counts[name], config)]
        recounts: dict[str, Count] = {}
        for seed in range(1, RECOUNTS + 1):
            if not any(is_up(self.counts[name], config) for name in names):
                return
            self._sides.log.info(f"Counting {plural(len(names), 'benchmark')} again")
            traced = self._sides.trace(names, self._valgrind, self._deadline.left, "count", seed)
            for name, pair in traced.items():
                count = _count(name, pair)
                if isinstance(count, Count):
                    if old := recounts.get(name):
                        count = replace(old, base=old.base + count.base, head=old.head + count.head)
                    self.counts[name] = recounts[name] = count


def _count(name: str, pair: TracePair | str) -> Count | str:
    """The count in a pair of traces, or why it has none."""
    if isinstance(pair, str):
        return pair
    if uses_threads(pair.base) or uses_threads(pair.head):
        return RUNS_THREADS
    base, head = count_of(pair.base), count_of(pair.head)
    if min(base, head) <= 0:
        return "callgrind saw none of its instructions"
    return Count(name, (base,), (head,), least_threshold(pair.base))

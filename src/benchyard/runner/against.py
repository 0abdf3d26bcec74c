"""Runs base and head in turns, until every benchmark is decided or the time is spent."""

import random
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from benchyard.errors import InputError
from benchyard.model.measurement import Measurement, Problem, Results, combined
from benchyard.model.run import Round
from benchyard.runner.bench import Bench, Station
from benchyard.runner.site import Failed, Harness, Site, Task

USUAL_SECONDS, USUAL_ROUNDS = 60.0, 10
_MOST_ROUNDS = 1000
_PROGRESS_SECONDS = 5


class Referee(Protocol):
    def add(self, turn: Round) -> None: ...

    def wanted(self) -> set[str]:
        """The benchmarks to measure next; none when all are decided."""


@dataclass(frozen=True)
class Plan:
    """`rounds` fixes their number. `only` names the benchmarks of interest, if not all are."""

    budget: float | None = None
    rounds: int | None = None
    only: Collection[str] | None = None


@dataclass
class _Pair:
    """A program on the sides that have it."""

    tasks: dict[str, Task] = field(default_factory=dict)
    only: set[str] | None = None
    head_first: bool = False
    seconds: dict[int | None, float] = field(default_factory=dict)
    """What a turn last took, by the number of benchmarks asked for."""
    latest: dict[str, Results] = field(default_factory=dict)

    def share(self, names: Collection[str]) -> set[str]:
        return next(iter(self.tasks.values())).share(names)

    @property
    def size(self) -> int | None:
        return None if self.only is None else len(self.only)

    @property
    def expected_seconds(self) -> float:
        wanted = self.size
        as_large = (s for n, s in self.seconds.items() if n is None or (wanted and n >= wanted))
        return min(as_large, default=max(self.seconds.values(), default=0.0))


class Turns:
    """`head` and `rounds` hold what there is so far, also after a cancellation."""

    def __init__(self, referee: Referee, plan: Plan, bench: Bench) -> None:
        self.rounds: list[Round] = []
        self._referee, self._plan, self._bench = referee, plan, bench
        self._results: dict[str, list[Results]] = {"head": [], "base": []}
        self._began = self._told = 0.0

    @property
    def head(self) -> Results:
        """The base's failures are warnings here: they are not the head's fault."""
        head, base = (combined(self._results[side]) for side in ("head", "base"))
        failures = (f"on the base, {problem}" for problem in base.problems)
        return replace(head, warnings=(*head.warnings, *failures))

    def take(self, harness: Harness, build: str | None, sites: Mapping[str, Site]) -> None:
        pairs = self._built(harness, build, sites)
        if self._plan.only is not None:
            pairs = _narrowed(pairs, self._plan.only)
        if not pairs:
            return
        with self._bench.held(len(pairs)):
            self._began = self._told = time.monotonic()
            while due := self._due(pairs):
                self._tell(sites["head"])
                self._round(due, sites)
                sites = {side: replace(site, keep=None) for side, site in sites.items()}
                pairs = [pair for pair in pairs if _can_go_on(pair)]

    def _built(self, harness: Harness, build: str | None, sites: Mapping[str, Site]) -> list[_Pair]:
        pairs: dict[str, _Pair] = {}
        for side in ("head", "base"):
            if build:
                sites[side].log.info(f"Building the {side}")
                if problem := sites[side].build(build):
                    self._results[side].append(Results(problems=(problem,)))
                    break
            try:
                tasks = harness.tasks(sites[side])
            except InputError as error:
                tasks = [Failed(Problem("nothing", "the work tree", str(error)))]
            for task in tasks:
                pairs.setdefault(task.name, _Pair()).tasks[side] = task
        return list(pairs.values())

    def _due(self, pairs: list[_Pair]) -> list[_Pair]:
        """Rounds come in blocks of two, in which each side goes first once."""
        done, plan = len(self.rounds), self._plan
        if done >= (plan.rounds or _MOST_ROUNDS):
            return []
        if done % 2 == 0:
            if done and not plan.rounds:
                wanted = self._referee.wanted()
                _narrowed(pairs, wanted if plan.only is None else wanted & set(plan.only))
            for pair in pairs:
                pair.head_first = random.random() < 0.5
        return [pair for pair in pairs if pair.size != 0 and self._has_time_for(pair)]

    def _has_time_for(self, pair: _Pair) -> bool:
        plan, done = self._plan, len(self.rounds)
        if not done or (plan.budget is None and (plan.rounds or done < USUAL_ROUNDS)):
            return True
        budget = USUAL_SECONDS if plan.budget is None else plan.budget
        return time.monotonic() - self._began + pair.expected_seconds <= budget

    def _round(self, due: list[_Pair], sites: Mapping[str, Site]) -> None:
        def work(pair: _Pair, station: Station) -> None:
            if not self._has_time_for(pair):
                return
            station.prepare(cool=False)  # heat that builds up hits both sides alike
            started = time.monotonic()
            for side in ("base", "head")[:: -1 if pair.head_first else 1]:
                if task := pair.tasks.get(side):
                    pair.latest[side] = station.measure(task, sites[side], pair.only)
            pair.seconds[pair.size] = time.monotonic() - started
            pair.head_first = not pair.head_first

        for pair in due:
            pair.latest = {}
        try:
            self._bench.each(due, work)
        finally:
            parts = {s: [pair.latest[s] for pair in due if s in pair.latest] for s in self._results}
            for side, results in self._results.items():
                results += parts[side]
            turn = Round(_values(parts["base"]), _values(parts["head"]))
            if turn.base and turn.head:
                self.rounds.append(turn)
                self._referee.add(turn)

    def _tell(self, site: Site) -> None:
        now = time.monotonic()
        if not self.rounds or now - self._told >= _PROGRESS_SECONDS:
            self._told = now
            site.log.info(f"Round {len(self.rounds) + 1}, after {now - self._began:.0f} s")


def _narrowed(pairs: list[_Pair], names: Collection[str]) -> list[_Pair]:
    for pair in pairs:
        pair.only = pair.share(names)
    return [pair for pair in pairs if pair.only]


def _can_go_on(pair: _Pair) -> bool:
    """Not with one side absent or dead, nor after a time-out, which would cost as much again."""
    return len(pair.tasks) == 2 and all(
        results.measurements and not any(p.kind == "timeout" for p in results.problems)
        for results in pair.latest.values()
    )


def _values(parts: list[Results]) -> tuple[Measurement, ...]:
    """A round is one observation, so its samples are of no use."""
    return tuple(replace(m, samples=(m.value,)) for part in parts for m in part.measurements)

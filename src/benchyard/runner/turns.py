"""Runs base and head in turns, until every benchmark is decided or the time is spent."""

import math
import random
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from benchyard.errors import InputError
from benchyard.model.measurement import Measurement, Problem, Results, combined
from benchyard.model.run import Round
from benchyard.runner.bench import Bench, Station
from benchyard.runner.pair import Pair
from benchyard.runner.workspace import Failed, Harness, Workspace

USUAL_SECONDS = 60.0
USUAL_ROUNDS = 10
_MOST_ROUNDS = 1000
_PROGRESS_SECONDS = 5
_OPENING_ROUNDS = 6  # of the suspects alone, before anything else runs
_OPENING_SHARE = 1 / 3  # of the budget, at most
_SUSPECTS_TIMES = 3  # what looks slower gets this many times as long as the rest
_WORTH_NARROWING = 1.25  # where a round of everything costs less than this times theirs, all run

_Kind = Literal["all", "suspects", "opening"]
"""What a round is of: all that is undecided, the suspects, or those known at the start."""


class Referee(Protocol):
    """Hears each round, and says what still needs measuring."""

    def add(self, turn: Round) -> None: ...

    def wanted(self) -> tuple[set[str], set[str]]:
        """The benchmarks that are undecided, and those of them likeliest to be slower."""


@dataclass(frozen=True)
class Budget:
    """How long the turns may take, and what they are spent on."""

    budget: float | None = None
    """Seconds."""
    rounds: int | None = None
    """A fixed number of rounds."""
    only: Collection[str] | None = None
    """The benchmarks of interest, if not all are."""
    first: Collection[str] = ()
    """Suspects, which run before the others."""
    patience: float = math.inf
    """With no budget given, the longest that it waits for the usual number of rounds."""


class Turns:
    """One comparison in turns. `head` and `rounds` hold what there is, even if it is cancelled."""

    def __init__(self, referee: Referee, budget: Budget, bench: Bench) -> None:
        self.rounds: list[Round] = []
        self.seconds = 0.0
        self._referee = referee
        self._budget = budget
        self._bench = bench
        self._results: dict[str, list[Results]] = {"head": [], "base": []}
        self._pairs: list[Pair] = []
        self._began = 0.0
        self._told = 0.0
        """When progress was last logged."""
        self._has_run_all = False
        self._kind: _Kind = "all"
        self._spent: dict[_Kind, list[float]] = {"all": [], "suspects": [], "opening": []}
        """The seconds of each round, by what it was of."""
        self._narrowest = math.inf
        """The fewest suspects that have had a round to themselves."""

    @property
    def head(self) -> Results:
        """The head's results. The base's failures are only warnings, as they are not its fault."""
        head = combined(self._results["head"])
        failures = (f"on the base, {problem}" for problem in self.base_problems)
        return replace(head, warnings=(*head.warnings, *failures))

    @property
    def base_problems(self) -> list[Problem]:
        return list(dict.fromkeys(p for part in self._results["base"] for p in part.problems))

    def build(
        self, harness: Harness, script: str | None, workspaces: Mapping[str, Workspace]
    ) -> None:
        """Builds each side, and finds its programs."""
        pairs: dict[str, Pair] = {}
        for side in ("head", "base"):
            if script:
                workspaces[side].log.info(f"Building the {side}")
                if problem := workspaces[side].build(script):
                    self._results[side].append(Results(problems=(problem,)))
                    break
            try:
                programs = harness.programs(workspaces[side])
            except InputError as error:
                programs = [Failed(Problem("nothing", "the work tree", str(error)))]
            for program in programs:
                if isinstance(program, Failed):
                    self._results[side].append(Results(problems=(program.problem,)))
                else:
                    pairs.setdefault(program.name, Pair()).programs[side] = program
        self._pairs = list(pairs.values())

    def take(
        self, workspaces: Mapping[str, Workspace], is_futile: Callable[[], bool] | None = None
    ) -> None:
        """Runs the rounds. `is_futile` is asked once, after the first."""
        pairs = self._pairs
        only = self._budget.only
        if only is not None:
            pairs = [pair for pair in pairs if pair.has_both_sides and pair.share(only)]
        if not pairs:
            return
        with self._bench.held(len(pairs)):
            self._began = self._told = time.monotonic()
            while due := self._due(pairs):
                self._log_progress(workspaces["head"])
                self._round(due, workspaces)
                self.seconds = time.monotonic() - self._began
                if is_futile and is_futile():
                    return
                is_futile = None
                self._began = time.monotonic() - self.seconds  # asking is no part of the budget
                workspaces = {
                    side: replace(workspace, keep=None) for side, workspace in workspaces.items()
                }
                pairs = [pair for pair in pairs if _can_go_on(pair)]

    def _due(self, pairs: list[Pair]) -> list[Pair]:
        """The pairs for the next round. In each block of two rounds, each side goes first once."""
        done = len(self.rounds)
        if done >= (self._budget.rounds or _MOST_ROUNDS):
            return []
        if done % 2 == 0:
            names = self._choose(pairs)
            for pair in pairs:
                pair.only = None if names is None else pair.share(names)
                pair.head_first = random.random() < 0.5
        return [pair for pair in pairs if pair.size != 0 and self._has_time_for(pair)]

    def _choose(self, pairs: list[Pair]) -> Collection[str] | None:
        """The benchmarks for the next block; None for all."""
        budget = self._budget
        self._kind = "all"
        if budget.rounds:
            return budget.only
        if not self._has_run_all:
            seconds = USUAL_SECONDS if budget.budget is None else budget.budget
            is_early = (
                len(self.rounds) < _OPENING_ROUNDS and self.seconds < seconds * _OPENING_SHARE
            )
            if is_early and any(pair.share(budget.first) for pair in pairs):
                self._kind = "opening"
                return budget.first
            self._has_run_all = True
            return budget.only
        undecided, suspects = self._referee.wanted()
        if budget.only is not None:
            undecided = undecided.intersection(budget.only)
            suspects = suspects.intersection(budget.only)
        can_run = any(pair.share(suspects) for pair in pairs)
        if can_run and suspects != undecided and self._suspects_are_next(len(suspects)):
            self._kind = "suspects"
            self._narrowest = min(self._narrowest, len(suspects))
            return suspects
        return undecided

    def _suspects_are_next(self, count: int) -> bool:
        """Whether `count` suspects get the next block: if that saves time, up to their share."""
        of_all = self._spent["all"]
        of_suspects = self._spent["suspects"]
        is_cost_known = bool(of_suspects) and count >= self._narrowest
        if is_cost_known and min(of_all[-2:]) < _WORTH_NARROWING * min(of_suspects):
            return False
        return sum(of_suspects) < _SUSPECTS_TIMES * sum(of_all)

    def _has_time_for(self, pair: Pair) -> bool:
        budget = self._budget
        done = len(self.rounds)
        if not done or (budget.budget is None and budget.rounds):
            return True
        seconds = budget.budget
        if seconds is None:
            seconds = budget.patience if done < USUAL_ROUNDS else USUAL_SECONDS
        return time.monotonic() - self._began + pair.expected_seconds <= seconds

    def _round(self, due: list[Pair], workspaces: Mapping[str, Workspace]) -> None:
        def work(pair: Pair, station: Station) -> None:
            if self._has_time_for(pair):
                station.prepare(cool=False)  # heat that builds up hits both sides alike
                pair.take_turn(station, workspaces)

        for pair in due:
            pair.latest = {}
        started = time.monotonic()
        try:
            self._bench.each(due, work)
        finally:
            self._spent[self._kind].append(time.monotonic() - started)
            self._keep_round(due)

    def _keep_round(self, due: list[Pair]) -> None:
        """Keeps what the pairs last gave. It is a round if both sides measured something."""
        base = [pair.latest["base"] for pair in due if "base" in pair.latest]
        head = [pair.latest["head"] for pair in due if "head" in pair.latest]
        self._results["base"] += base
        self._results["head"] += head
        turn = Round(_values(base), _values(head))
        if turn.base and turn.head:
            self.rounds.append(turn)
            self._referee.add(turn)

    def _log_progress(self, workspace: Workspace) -> None:
        now = time.monotonic()
        if not self.rounds or now - self._told >= _PROGRESS_SECONDS:
            self._told = now
            workspace.log.info(f"Round {len(self.rounds) + 1}, after {now - self._began:.0f} s")


def _can_go_on(pair: Pair) -> bool:
    """Whether a pair gets more turns. Both sides must give results, and neither time out."""
    if not pair.latest:  # it has not had its turn
        return True
    return pair.has_both_sides and all(
        results.measurements and not any(p.kind == "timeout" for p in results.problems)
        for results in pair.latest.values()
    )


def _values(parts: list[Results]) -> tuple[Measurement, ...]:
    """The measurements without their samples, since a round is one observation."""
    return tuple(replace(m, samples=(m.value,)) for part in parts for m in part.measurements)

"""One program on both sides, and how a single turn of it is run."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from benchyard.model.measurement import Problem, Results
from benchyard.runner.bench import Station
from benchyard.runner.lockstep import Measure, in_lockstep
from benchyard.runner.workspace import Program, Workspace

# A turn that is shorter than this is mostly the cost of starting, and may as well take samples.
_TURN_SECONDS, _MOST_SAMPLES = 0.4, 9


@dataclass
class Pair:
    """A program on the sides that have it."""

    tasks: dict[str, Program] = field(default_factory=dict)
    only: set[str] | None = None
    head_first: bool = False
    seconds: dict[int | None, float] = field(default_factory=dict)
    """What a turn last took, by the number of benchmarks asked for."""
    samples: dict[int | None, int] = field(default_factory=dict)
    """How many samples fit into a turn, by the same number."""
    latest: dict[str, Results] = field(default_factory=dict)
    can_narrow: bool = True
    can_shorten: bool = True
    can_step: bool = True
    has_paused: bool = False
    own_problems: set[Problem] = field(default_factory=set)
    """Those that it also has without our help."""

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

    def take_turn(self, station: Station, workspaces: Mapping[str, Workspace]) -> None:
        """Runs each side once.

        Lockstep, narrowing and shortening are our doing, and must break nothing. After a failure
        they are given up one by one, on both sides alike.
        """
        self._run_both(station, workspaces)
        if self._steps(workspaces) and (not self.latest or self._troubled()):
            self.can_step = False
            self._run_both(station, workspaces)
        if self.only and self.can_narrow and (self._troubled() or self._has_lost_some()):
            self.can_narrow = False
            self._run_both(station, workspaces)
        for side in self._troubled():
            if self.can_shorten and workspaces[side].is_brief:
                plain = station.measure(self.tasks[side], replace(workspaces[side], is_brief=False))
                self.own_problems.update(plain.problems)
                if not plain.problems:
                    self.can_shorten = False
                    workspaces[side].log.info(
                        "A short round failed, so the rounds run at full length"
                    )
                    self._run_both(station, workspaces)
        self.own_problems.update(p for results in self.latest.values() for p in results.problems)
        self.head_first = not self.head_first

    def _steps(self, workspaces: Mapping[str, Workspace]) -> bool:
        """Whether the two sides run in lockstep."""
        can_pause = [
            task.can_pause and workspaces[side].is_brief for side, task in self.tasks.items()
        ]
        return self.can_step and can_pause == [True, True]

    def _run_both(self, station: Station, workspaces: Mapping[str, Workspace]) -> None:
        started, only = time.monotonic(), self.only if self.can_narrow else None
        samples = self.samples.get(self.size, 1)
        one = not any(
            workspace.pacer and workspace.pacer.needs_cores for workspace in workspaces.values()
        )
        sides: dict[str, tuple[Measure, Workspace]] = {}
        for side in ("head", "base") if self.head_first else ("base", "head"):
            if side in self.tasks:
                is_brief = workspaces[side].is_brief and self.can_shorten
                workspace = replace(
                    workspaces[side], is_brief=is_brief, samples=samples, on_one_core=one
                )
                sides[side] = partial(station.measure, self.tasks[side], only=only), workspace
        if self._steps(workspaces):
            stepped = in_lockstep(sides, start_together=self.has_paused)
            self.latest, self.has_paused = stepped.results, stepped.has_paused
        else:
            for side, (measure, workspace) in sides.items():
                self.latest[side] = measure(workspace)
        seconds = self.seconds[self.size] = time.monotonic() - started
        fitting = int(samples * _TURN_SECONDS / max(seconds, _TURN_SECONDS / _MOST_SAMPLES))
        self.samples[self.size] = min(max(fitting, 1), _MOST_SAMPLES)

    def _troubled(self) -> list[str]:
        """The sides with a new failure. A time-out would only cost as much again."""

        def is_new(problem: Problem) -> bool:
            return problem not in self.own_problems and problem.kind not in ("timeout", "device")

        return [side for side, found in self.latest.items() if any(map(is_new, found.problems))]

    def _has_lost_some(self) -> bool:
        """Whether the harness's filter misses names that the harness itself reported."""
        given = {item.name for results in self.latest.values() for item in results.measurements}
        has_failed = any(results.problems for results in self.latest.values())
        return not has_failed and not given >= (self.only or set())

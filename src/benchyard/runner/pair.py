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
_TURN_SECONDS = 0.4
_MOST_SAMPLES = 9


@dataclass
class Pair:
    """A program on the sides that have it."""

    programs: dict[str, Program] = field(default_factory=dict)
    only: set[str] | None = None
    """The benchmarks that its next turn is for. None stands for all."""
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
    """The problems that it also has in a plain run, which are not our doing."""

    def share(self, names: Collection[str]) -> set[str]:
        """Those of these benchmarks that can be its own."""
        return next(iter(self.programs.values())).share(names)

    @property
    def has_both_sides(self) -> bool:
        return self.programs.keys() == {"base", "head"}

    @property
    def size(self) -> int | None:
        """How many benchmarks its next turn is for. None stands for all."""
        return None if self.only is None else len(self.only)

    @property
    def expected_seconds(self) -> float:
        """What its next turn should take: as long as the quickest that was at least as large."""
        wanted = self.size
        as_large = [
            seconds
            for size, seconds in self.seconds.items()
            if size is None or (wanted and size >= wanted)
        ]
        return min(as_large) if as_large else max(self.seconds.values(), default=0.0)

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
                plain = station.measure(
                    self.programs[side], replace(workspaces[side], is_brief=False)
                )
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
        can_pause = all(
            program.can_pause and workspaces[side].is_brief
            for side, program in self.programs.items()
        )
        return self.can_step and self.has_both_sides and can_pause

    def _run_both(self, station: Station, workspaces: Mapping[str, Workspace]) -> None:
        started = time.monotonic()
        only = self.only if self.can_narrow else None
        samples = self.samples.get(self.size, 1)
        needs_cores = any(
            workspace.pacer and workspace.pacer.needs_cores for workspace in workspaces.values()
        )
        sides: dict[str, tuple[Measure, Workspace]] = {}
        order = ("head", "base") if self.head_first else ("base", "head")
        for side in order:
            if side in self.programs:
                is_brief = workspaces[side].is_brief and self.can_shorten
                workspace = replace(
                    workspaces[side],
                    is_brief=is_brief,
                    samples=samples,
                    on_one_core=not needs_cores,
                )
                sides[side] = partial(station.measure, self.programs[side], only=only), workspace
        if self._steps(workspaces):
            stepped = in_lockstep(sides, start_together=self.has_paused)
            self.latest = stepped.results
            self.has_paused = stepped.has_paused
        else:
            for side, (measure, workspace) in sides.items():
                self.latest[side] = measure(workspace)
        seconds = time.monotonic() - started
        self.seconds[self.size] = seconds
        fitting = int(samples * _TURN_SECONDS / max(seconds, _TURN_SECONDS / _MOST_SAMPLES))
        self.samples[self.size] = min(max(fitting, 1), _MOST_SAMPLES)

    def _troubled(self) -> list[str]:
        """The sides with a new failure. A time-out is none, as a retry would cost as much again."""

        def is_new(problem: Problem) -> bool:
            return problem not in self.own_problems and problem.kind not in ("timeout", "device")

        return [side for side, found in self.latest.items() if any(map(is_new, found.problems))]

    def _has_lost_some(self) -> bool:
        """Whether the harness's filter misses names that the harness itself reported."""
        given = {item.name for results in self.latest.values() for item in results.measurements}
        has_failed = any(results.problems for results in self.latest.values())
        lost = (self.only or set()) - given
        return bool(lost) and not has_failed

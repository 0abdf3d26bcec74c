"""Profiles benchmarks on both sides, and finds the causes of what they lost."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from benchyard.analysis.profiles.causes import causes_of
from benchyard.analysis.profiles.edits import Edit, Side
from benchyard.analysis.profiles.places import Frames, places_in
from benchyard.analysis.profiles.stacks import profile_of
from benchyard.analysis.profiles.tidying import Sources, tidied
from benchyard.flows.benchmarks.instruments import SIDES, Sides, TracePair
from benchyard.formats.samplers import read_pprof, read_speedscope
from benchyard.model.callgraph import Place, Trace
from benchyard.model.profile import Compared, Explanation, Profile, Stack
from benchyard.runner.instruments.probe import OUT_OF_TIME, Deadline, Probe, Sampled
from benchyard.runner.instruments.samplers import Samplers
from benchyard.runner.instruments.symbols import frames_at

_MOST_SAMPLE_SECONDS = 3.0  # for each benchmark and side
_LEAST_SAMPLE_SECONDS = 0.5
_SAMPLING_SHARE = 1 / 3  # of the time that is left; the rest is for starting the programs
_LARGEST_SOURCE = 1 << 20  # bytes; comparing larger ones takes too long
_SYMBOL_SECONDS = 30
_NATIVE_SOURCE = re.compile(
    r"\.([ch](pp|xx|\+\+)?|cc|hh|inl|ipp|tcc|rs|go|s|pyx|pxd|zig|f90)$", re.I
)
_NOTHING, _NO_ONE_CAUSE, _A_CAUSE, _AT_AN_EDIT = range(4)


@dataclass(frozen=True)
class Suspect:
    """A benchmark to profile."""

    name: str
    slowdown: float
    has_more_instructions: bool | None
    """None if it was not counted."""


Profiled = Iterator[tuple[Suspect, Profile, Profile]]
"""Benchmarks, each with the profile of its base and of its head."""


class Profiler:
    """Tries the instruments in turn on each benchmark, until one points to an edited line."""

    def __init__(self, sides: Sides, changed: frozenset[str], valgrind: str | None) -> None:
        self._sides = sides
        self._valgrind = valgrind
        self._sources = {
            side: Sources(str(tree.top), tree.sources) for side, tree in sides.trees.items()
        }
        self._changed = changed
        self._edit_of = cache(self._read_edit)
        self.found: dict[str, Compared] = {}
        self._faults: dict[str, str] = {}

    @property
    def faults(self) -> dict[str, str]:
        """Why an instrument gave nothing, for each benchmark that has no profile."""
        return {name: fault for name, fault in self._faults.items() if name not in self.found}

    def profile(self, suspects: Sequence[Suspect], seconds: float) -> None:
        """Profiles them within so many seconds, the first ones for sure."""
        deadline = Deadline.after(seconds)
        # Lines are exact where samples are too few, but say nothing of what a line costs.
        steps = [self._sample, self._count_lines, self._trace]
        has_native = any(map(_NATIVE_SOURCE.search, self._changed))
        if has_native and not any(name.endswith(".py") for name in self._changed):
            steps = [self._trace, self._sample, self._count_lines]
        for step in steps:
            # Callgrind sees only the interpreter, and slowly, unless compiled code has changed.
            enough = _NO_ONE_CAUSE if step == self._trace and not has_native else _AT_AN_EDIT
            left = [each for each in suspects if self._strength(self.found.get(each.name)) < enough]
            for suspect, base, head in step(left, deadline):
                self._compare(suspect, base, head)

    def _strength(self, compared: Compared | None) -> int:
        """How much profiles show: nothing, no one cause, a cause, or one at an edited line."""
        if compared is None:
            return _NOTHING
        cause = compared.explanation.first
        if cause is None:
            return _NO_ONE_CAUSE
        edit = self._edit_of(cause.file) if cause.file in self._changed else None
        return _AT_AN_EDIT if edit and edit.has_line(cause.line or 0) else _A_CAUSE

    def _compare(self, suspect: Suspect, base: Profile, head: Profile) -> None:
        """Keeps two profiles and their causes, unless another instrument has shown more."""
        base = tidied(base, self._sources["base"])
        head = tidied(head, self._sources["head"])
        if not (base.total and head.total):
            return
        files = {
            frame.file for each in (base, head) for s in each.costs for frame in s if frame.is_own
        }
        # A function with no debug information may be in any file.
        files = set(self._changed) if "" in files else files & self._changed
        edits = {name: edit for name in sorted(files) if (edit := self._edit_of(name))}
        causes = causes_of(base, head, edits, suspect.slowdown)
        explanation = Explanation(suspect.name, head.measure, causes)
        compared = Compared(explanation, base, head, suspect.slowdown)
        if self._strength(compared) > self._strength(self.found.get(suspect.name)):
            self.found[suspect.name] = compared

    def _read_edit(self, name: str) -> Edit | None:
        paths = [self._sides.trees[side].top / name for side in ("base", "head")]
        if not all(path.is_file() and path.stat().st_size <= _LARGEST_SOURCE for path in paths):
            return None
        return Edit(*(path.read_text("utf-8", errors="replace") for path in paths))

    def _sample(self, suspects: Sequence[Suspect], deadline: Deadline) -> Profiled:
        if not suspects:
            return
        room = deadline.left * _SAMPLING_SHARE / len(SIDES)
        seconds = max(min(room / len(suspects), _MOST_SAMPLE_SECONDS), _LEAST_SAMPLE_SECONDS)
        fitting = round(room / seconds)
        self._faults |= {each.name: OUT_OF_TIME for each in suspects[fitting:]}
        samplers = Samplers(read_speedscope, read_pprof, deadline, seconds, self._sides.log)
        yield from self._both(
            suspects[:fitting], lambda probe, names: probe.sample(names, samplers)
        )

    def _count_lines(self, suspects: Sequence[Suspect], deadline: Deadline) -> Profiled:
        half = Deadline.after(deadline.left / 2)
        return self._both(suspects, lambda probe, names: probe.count_lines(names, half))

    def _both(
        self, suspects: Sequence[Suspect], take: Callable[[Probe, list[str]], Sampled]
    ) -> Profiled:
        """Takes a profile of each side. The base's is taken only if the head has one."""
        names = [each.name for each in suspects]
        profiles: dict[Side, dict[str, Profile]] = {"base": {}, "head": {}}
        for side in SIDES:
            for probe, group in self._sides.by_probe(side, names):
                for name, profile in take(probe, group).items():
                    if isinstance(profile, Profile):
                        profiles[side][name] = profile
                    else:
                        self._faults[name] = profile
            names = [name for name in names if name in profiles[side]]
        for suspect in suspects:
            if suspect.name in names:
                yield suspect, profiles["base"][suspect.name], profiles["head"][suspect.name]

    def _trace(self, suspects: Sequence[Suspect], deadline: Deadline) -> Profiled:
        """Profiles by callgrind. Where instructions did not rise, caches and branches count too."""
        if not self._valgrind:
            return
        for detail in ("instructions", "cycles"):
            wants_cycles = detail == "cycles"
            group = {
                s.name: s for s in suspects if (s.has_more_instructions is False) == wants_cycles
            }
            traced = self._sides.trace(list(group), self._valgrind, deadline.left / 2, detail)
            pairs = {name: pair for name, pair in traced.items() if isinstance(pair, TracePair)}
            for name, fault in traced.items():
                if isinstance(fault, str):
                    self._faults.setdefault(name, fault)
            base_frames = self._symbols("base", [pair.base for pair in pairs.values()])
            head_frames = self._symbols("head", [pair.head for pair in pairs.values()])
            for name, pair in pairs.items():
                if not deadline.left:
                    self._faults.setdefault(name, OUT_OF_TIME)
                    continue
                base = profile_of(pair.base, detail, base_frames)
                yield group[name], base, profile_of(pair.head, detail, head_frames)

    def _symbols(self, side: Side, traces: Sequence[Trace]) -> Callable[[Place], Stack]:
        """What gives the frames at any place in these traces."""
        sources = self._sources[side]
        places = set(places_in(traces))
        addresses: dict[str, set[int]] = defaultdict(set)
        for place in places:
            addresses[place.node.program].add(place.address)
        deadline = Deadline.after(_SYMBOL_SECONDS)
        inlined = {
            program: frames_at(program, wanted, deadline)
            for program, wanted in addresses.items()
            if sources.has_program(program)
        }
        return cache(Frames(places, inlined, sources).at)

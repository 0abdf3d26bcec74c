"""Base and head in their work trees, ready to be run under an instrument."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchyard.analysis.profiles.edits import Side
from benchyard.formats.callgrind import read_dumps
from benchyard.model.callgraph import Trace
from benchyard.model.measurement import Measurement, pooled
from benchyard.model.run import Round
from benchyard.render.words import plural
from benchyard.runner.instruments.callgrind import Callgrind, Detail
from benchyard.runner.instruments.finding import probes_for
from benchyard.runner.instruments.probe import OUT_OF_TIME, Deadline, Probe, Traced
from benchyard.runner.trees.worktree import Tree
from benchyard.runner.workspace import Harness

SIDES: tuple[Side, ...] = ("head", "base")

_SLOWER = 60  # times as long, at most, is what code takes under callgrind
_NAMES_SHOWN = 3
_ALIKE_FROM = 100  # iterations; with fewer, the first one weighs on their mean


@dataclass(frozen=True)
class TracePair:
    base: Trace
    head: Trace


class Sides:
    """The benchmarks that both sides have run in turns, and whose harness is known."""

    def __init__(
        self, harness: Harness, trees: Mapping[str, Tree], rounds: Sequence[Round]
    ) -> None:
        self.trees = trees
        self.log = trees["head"].workspace.log
        self.timed = _seconds_of(rounds)
        """The seconds that an iteration of each takes, whatever its harness."""
        self.probes = {
            side: probes_for(harness.programs(tree.workspace), tree.workspace, self.timed)
            for side, tree in trees.items()
        }

    def knows(self, name: str) -> bool:
        return all(name in probes for probes in self.probes.values())

    def by_probe(self, side: Side, names: Sequence[str]) -> Iterator[tuple[Probe, list[str]]]:
        """Groups benchmarks by their probe on one side, and keeps their order."""
        groups: dict[int, list[str]] = {}
        for name in names:
            groups.setdefault(id(self.probes[side][name]), []).append(name)
        for group in groups.values():
            yield self.probes[side][group[0]], group

    def trace(
        self, names: Sequence[str], valgrind: str, seconds: float, detail: Detail, seed: int = 0
    ) -> dict[str, TracePair | str]:
        """Runs both sides under callgrind within so many seconds, the first names for sure.

        A benchmark that gave no pair of traces has the reason instead.
        """
        found: dict[str, TracePair | str] = dict.fromkeys(names, OUT_OF_TIME)
        end = Deadline.after(seconds)
        deadlines = {"head": Deadline.after(seconds / 2), "base": end}
        traces: dict[Side, dict[str, Trace]] = {"base": {}, "head": {}}
        left = self._fitting(names, seconds / 2)
        for side in SIDES:
            callgrind = Callgrind(valgrind, read_dumps, deadlines[side], self.log, detail, seed)
            for name, trace in self._trace(side, left, callgrind).items():
                if isinstance(trace, Trace):
                    traces[side][name] = trace
                else:
                    is_the_bases = side == "base" and trace != OUT_OF_TIME
                    found[name] = f"on the base, {trace}" if is_the_bases else trace
            left = [name for name in left if name in traces[side]]
        for name in left:
            found[name] = _paired(traces["base"][name], traces["head"][name])
        return found

    def _fitting(self, names: Sequence[str], seconds: float) -> list[str]:
        """Those that one side should get through in this time."""
        fitting = []
        for name in names:
            cost = self.timed[name] * _SLOWER * self.probes["head"][name].runs(name)
            if cost <= seconds:
                seconds -= cost
                fitting.append(name)
        return fitting

    def _trace(self, side: Side, names: Sequence[str], callgrind: Callgrind) -> Traced:
        found: Traced = {}
        for probe, group in self.by_probe(side, names):
            if callgrind.deadline.left:
                found |= probe.trace({name: self.timed[name] for name in group}, callgrind)
        return found


def _paired(base: Trace, head: Trace) -> TracePair | str:
    if base.iterations != head.iterations and min(base.iterations, head.iterations) < _ALIKE_FROM:
        return "its harness chose other numbers of iterations for the two sides"
    return TracePair(base, head)


def _seconds_of(rounds: Sequence[Round]) -> dict[str, float]:
    """The time of each benchmark that both sides have, on the slower side."""
    base = _seconds_in(item for turn in rounds for item in turn.base)
    head = _seconds_in(item for turn in rounds for item in turn.head)
    return {name: max(base[name], head[name]) for name in head if name in base}


def _seconds_in(measurements: Iterable[Measurement]) -> dict[str, float]:
    """Each benchmark's CPU time if it has one, since waiting gets no slower; or else its time."""
    found: dict[str, float] = {}
    for item in pooled(measurements):
        if item.unit == "s" and (item.name not in found or item.metric == "cpu_time"):
            found[item.name] = item.value
    return found


def by_cause(faults: Mapping[str, str], verb: str) -> list[str]:
    """A warning for each reason why some benchmarks were not counted or profiled."""
    groups: dict[str, list[str]] = {}
    for name, fault in faults.items():
        groups.setdefault(fault, []).append(name)
    return [f"{_some(names)} not {verb}: {fault}." for fault, names in groups.items()]


def _some(names: Collection[str]) -> str:
    if len(names) == 1:
        return f"{next(iter(names))} was"
    shown = ", ".join(list(names)[:_NAMES_SHOWN])
    more = ", and more" if len(names) > _NAMES_SHOWN else ""
    return f"{plural(len(names), 'benchmark')} ({shown}{more}) were"

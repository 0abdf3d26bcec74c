"""One number about one benchmark, and what can go wrong instead."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, Literal

from benchyard.model.units import Better as Better
from benchyard.model.units import base_unit, conversion

SeriesName = tuple[str, str]
"""A benchmark's name and one of its metrics."""
SeriesKey = tuple[SeriesName, str]
"""A series and its unit."""
Values = dict[SeriesKey, float]
"""A value for each series and its unit."""

SIZE = "size"
"""The metric of a file's size. In bytes, it is exact."""
COUNTED_INSTRUCTIONS = "counted_instructions"
COUNTED_ALLOCS = "counted_allocs"
COUNTED_BYTES = "counted_bytes"
COUNTED_PEAK_BYTES = "counted_peak_bytes"
_COUNTED = (COUNTED_INSTRUCTIONS, COUNTED_ALLOCS, COUNTED_BYTES, COUNTED_PEAK_BYTES)
"""The metrics that a simulator or an allocator counted one by one. They are exact."""

_MOST_UNITS_TRIED = 20  # of one benchmark; keeps the time linear in a file of odd units
_NUMBER_OF_A_TWIN = re.compile(r" #\d+$")
_LARGEST_CONVERTED = 1e99  # a run file holds numbers below 1e100


@dataclass(frozen=True)
class Measurement:
    """One metric of one benchmark. `value` is the median of its samples.

    A benchmark's first measurement is its main one. A `disturbed` one is shown and stored, but is
    in no baseline and turns nothing red.
    """

    name: str
    metric: str
    unit: str
    better: Better | None
    value: float
    samples: tuple[float, ...]
    disturbed: bool = False

    @classmethod
    def of(
        cls, name: str, metric: str, unit: str, better: Better | None, samples: Sequence[float]
    ) -> "Measurement":
        return cls(name, metric, unit, better, median(samples), tuple(samples))

    @property
    def series(self) -> SeriesName:
        return self.name, self.metric

    @property
    def is_size(self) -> bool:
        return self.metric == SIZE and conversion(self.unit, "B") is not None

    @property
    def is_exact(self) -> bool:
        """Whether its metric declares that it moves only when the code does."""
        return self.is_size or self.metric in _COUNTED

    def as_json(self) -> dict[str, Any]:
        fields = {**vars(self), "samples": list(self.samples)}
        if not self.disturbed:
            del fields["disturbed"]
        return fields

    def in_unit(self, unit: str) -> "Measurement":
        """The same in another unit, or unchanged if that unit measures something else."""
        if self.unit == unit:
            return self
        factor = conversion(self.unit, unit)
        if not factor or max(map(abs, (self.value, *self.samples))) * factor > _LARGEST_CONVERTED:
            return self
        samples = tuple(sample * factor for sample in self.samples)
        return replace(self, unit=unit, value=self.value * factor, samples=samples)

    def thinned(self, most: int) -> "Measurement":
        """Evenly spaced quantiles in place of more than `most` samples; 0 keeps them all."""
        if not most or len(self.samples) <= most:
            return self
        ordered = sorted(self.samples)
        last = len(ordered) - 1
        kept = tuple(ordered[round(i * last / max(most - 1, 1))] for i in range(most))
        return replace(self, samples=kept)


ProblemKind = Literal[
    "build",
    "exit",
    "signal",
    "timeout",
    "error",
    "stale",
    "cut-off",
    "unreadable",
    "nothing",
    "device",
]


@dataclass(frozen=True)
class Problem:
    """Why a benchmark, file or program (the `subject`) gave no result, or only part of one."""

    kind: ProblemKind
    subject: str
    message: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}"


@dataclass(frozen=True)
class Watch:
    """What a GPU showed while one program, the `subject`, ran on it. None is unknown, never 0."""

    subject: str
    device: str
    attempts: int
    readings: int
    min_clock_mhz: float | None = None
    max_clock_mhz: float | None = None
    max_temperature_c: float | None = None
    max_power_w: float | None = None
    throttles: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()


class KnownSeries:
    """Some series with their units. It finds the one that a measurement continues.

    A metric that has no name of its own is named after its unit. So `Gbps` in one run and `Mbps`
    in the next are two metrics, and yet one series.
    """

    def __init__(self, known: Iterable[Measurement] = ()) -> None:
        self.units: dict[SeriesName, str] = {}
        self._named_after_units: dict[str, list[SeriesName]] = {}
        for item in known:
            self.add(item.series, item.unit)

    def add(self, series: SeriesName, unit: str) -> None:
        name, metric = series
        if series not in self.units:
            self.units[series] = unit
            if metric == base_unit(unit).name:
                self._named_after_units.setdefault(name, []).append(series)

    def continued_by(self, series: SeriesName, unit: str) -> SeriesName:
        """The known series that this one continues, or else this one."""
        name, metric = series
        if series in self.units or metric != base_unit(unit).name:
            return series
        others = self._named_after_units.get(name, [])[:_MOST_UNITS_TRIED]
        return next((other for other in others if conversion(unit, self.units[other])), series)

    def aligned(self, item: Measurement) -> Measurement:
        """The measurement in the metric and unit of the series that it continues, if any."""
        series = self.continued_by(item.series, item.unit)
        if series not in self.units:
            return item
        converted = item.in_unit(self.units[series])
        if series == item.series or converted.unit != self.units[series]:
            return converted
        return replace(converted, metric=series[1])


def pooled(measurements: Iterable[Measurement]) -> tuple[Measurement, ...]:
    """One measurement per series: repeats become its samples."""
    known = KnownSeries()
    groups: dict[SeriesName, list[Measurement]] = {}
    for item in measurements:
        item = known.aligned(item)
        if known.units.get(item.series, item.unit) != item.unit:  # these must not be averaged
            item = replace(item, metric=f"{item.metric} ({item.unit})")
        known.add(item.series, item.unit)
        groups.setdefault(item.series, []).append(item)
    return tuple(map(_pool, groups.values()))


def _pool(group: list[Measurement]) -> Measurement:
    group = [item for item in group if not item.disturbed] or group
    if len(group) == 1:
        return group[0]
    samples = tuple(sample for item in group for sample in item.samples)
    return replace(group[0], value=median(samples), samples=samples)


def numbered(names: Sequence[str]) -> list[str]:
    """The names of different benchmarks. Those that share one get `#1`, `#2` and so on."""
    totals = Counter(names)
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name} #{seen[name]}" if totals[name] > 1 else name)
    return distinct


def without_number(name: str) -> str:
    """The name that its harness has for a benchmark that `numbered` told from another."""
    return _NUMBER_OF_A_TWIN.sub("", name)


def main_series(measurements: Iterable[Measurement]) -> set[SeriesName]:
    """The first series of each benchmark."""
    first: dict[str, SeriesName] = {}
    for item in measurements:
        first.setdefault(item.name, item.series)
    return set(first.values())


@dataclass(frozen=True)
class Results:
    """What one file or program gave.

    `origin`, such as the executable's name, goes into a name only where it is needed to tell
    two benchmarks apart.
    """

    measurements: tuple[Measurement, ...] = ()
    problems: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
    origin: str | None = None
    host: str | None = None
    watches: tuple[Watch, ...] = ()

    def under(self, prefix: str, names: set[str] | None = None) -> "Results":
        """The same with `prefix/` before the given benchmark names, or before all."""
        return self.renamed(
            lambda name: f"{prefix}/{name}" if names is None or name in names else name
        )

    def outside(self, folder: str) -> "Results":
        """The same with no path to this folder in any name, as checkouts differ in theirs."""
        parts = re.split(r"[/\\]", folder)
        first, *rest = parts
        if len(folder) < 2 or not any(parts[-1] in item.name for item in self.measurements):
            return self
        # On Windows, tools write D:\a as D:/a, and Git Bash as /d/a.
        drive = re.fullmatch("([A-Za-z]):", first)
        start = f"(?i:{drive[1]}:|/{drive[1]})" if drive else re.escape(first)
        spelled = r"[/\\]".join((start, *map(re.escape, rest)))
        path = re.compile(rf"(?<![\w./\\-]){spelled}[/\\](?=.)")
        return self.renamed(lambda name: path.sub("", name))

    def renamed(self, rename: Callable[[str], str]) -> "Results":
        return replace(
            self,
            measurements=tuple(replace(m, name=rename(m.name)) for m in self.measurements),
            problems=tuple(
                replace(p, subject=rename(p.subject)) if p.kind == "error" else p
                for p in self.problems
            ),
        )


def combined(parts: Sequence[Results]) -> Results:
    """Several results as one. A name that two origins share gets each one's name in front."""
    origins: dict[str, set[str | None]] = {}
    for part in parts:
        for item in part.measurements:
            origins.setdefault(item.name, set()).add(part.origin)
    shared = {name for name, found in origins.items() if len(found) > 1}
    parts = [part.under(part.origin, shared) if part.origin and shared else part for part in parts]
    hosts = {part.host for part in parts if part.host}
    return Results(
        measurements=pooled(m for part in parts for m in part.measurements),
        problems=tuple(dict.fromkeys(p for part in parts for p in part.problems)),
        warnings=tuple(dict.fromkeys(w for part in parts for w in part.warnings)),
        origin=parts[0].origin if len({part.origin for part in parts}) == 1 else None,
        host=min(hosts, default=None),
        watches=tuple({w.subject: w for part in parts for w in part.watches}.values()),
    )

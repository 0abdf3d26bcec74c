"""gungraun's summaries in JSON, and the metrics that it shares with what it prints."""

from collections.abc import Iterable, Iterator
from typing import Any

from benchyard.formats.reader import (
    FormatError,
    Source,
    at,
    first_of,
    gathered,
    items_of,
    list_of,
    measured,
    number,
    text_at,
)
from benchyard.model.measurement import (
    COUNTED_ALLOCS,
    COUNTED_BYTES,
    COUNTED_INSTRUCTIONS,
    COUNTED_PEAK_BYTES,
    Measurement,
    Problem,
    Results,
)

NAME = "gungraun"
HINT = "cargo bench"

# By their printed labels. The rest is not judged: a few cache misses come and go with the layout.
_EXACT = {
    "Instructions": (COUNTED_INSTRUCTIONS, "instructions"),
    "Total bytes": (COUNTED_BYTES, "B"),
    "Total blocks": (COUNTED_ALLOCS, "allocs"),
    "At t-gmax bytes": (COUNTED_PEAK_BYTES, "B"),
}
_LABELS = {
    "Ir": "Instructions",
    "L1hits": "L1 Hits",
    "LLhits": "LL Hits",
    "RamHits": "RAM Hits",
    "TotalRW": "Total read+write",
    "EstimatedCycles": "Estimated Cycles",
    "TotalBytes": "Total bytes",
    "TotalBlocks": "Total blocks",
    "AtTGmaxBytes": "At t-gmax bytes",
}


def read(source: Source) -> Iterator[Results]:
    marks = {"module_path", "function_name", "benchmark_exe"}
    summaries = [d for d in source.json.values if isinstance(d, dict) and marks <= d.keys()]
    if summaries:
        yield gathered(item for summary in summaries for item in _summary(summary))


def _summary(summary: dict[str, Any]) -> Iterator[Measurement | Problem]:
    if "profiles" not in summary:
        raise FormatError(
            "it is a summary of iai-callgrind before 0.15; pass what it prints instead"
        )
    parts = (text_at(summary, "module_path"), text_at(summary, "id"))
    name = " ".join(filter(None, parts)) or "benchmark"
    figures: dict[str, float] = {}
    for profile in list_of(summary["profiles"]):
        for key, raw in (*_totals_of_version_6(profile), *_totals_of_version_7(profile)):
            if (value := number(raw, f"{key} of {name}")) is not None:
                figures.setdefault(_LABELS.get(key, key), value)
    if not figures:
        yield Problem("error", name, "it has no counts")
    yield from measurements_of(name, figures.items())


def _totals_of_version_6(profile: Any) -> Iterator[tuple[str, Any]]:
    """Each metric's key, with its value in this run."""
    for _, metrics in items_of(at(profile, "summaries", "total", "summary")):
        for key, metric in items_of(metrics):
            new = at(metric, "metrics", "Left") or first_of(list_of(at(metric, "metrics", "Both")))
            yield key, first_of([raw for _, raw in items_of(new)])


def _totals_of_version_7(profile: Any) -> Iterator[tuple[str, Any]]:
    """The same for version 7. A value that is more than a number is left out."""
    for key, metric in items_of(at(profile, "data", "total", "metrics")):
        new = at(metric, "values", "new")
        if not isinstance(new, dict):
            yield key, new


def measurements_of(name: str, figures: Iterable[tuple[str, float]]) -> Iterator[Measurement]:
    """A measurement for each label and its count, the judged ones first."""
    for label, value in sorted(figures, key=lambda figure: figure[0] not in _EXACT):
        if label in _EXACT:
            metric, unit = _EXACT[label]
            yield measured(name, unit, [value], metric=metric)
        else:
            metric = label.replace("L2 Hits", "LL Hits")  # as it was called before 0.15.2
            yield measured(name, "", [value], metric=metric, better=None)

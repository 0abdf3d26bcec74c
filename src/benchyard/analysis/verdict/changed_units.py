"""Carries a series over a change of its unit, or says that it cannot be carried over."""

from collections.abc import Sequence
from dataclasses import replace

from benchyard.analysis.verdict.findings import Finding
from benchyard.model.measurement import KnownSeries, SeriesKey, Values
from benchyard.model.units import conversion


def in_units(values: Values, known: KnownSeries) -> Values:
    """Converts values to the known series' units where it can, as from Gbps to Mbps."""
    (converted,) = all_in_units([values], known)
    return converted


def all_in_units(runs: Sequence[Values], known: KnownSeries) -> list[Values]:
    """Does `in_units` for several runs. One that needs no conversion is not copied."""
    conversions: dict[SeriesKey, tuple[SeriesKey, float]] = {}
    for series, unit in set().union(*runs):
        continued = known.continued_by(series, unit)
        wanted = known.units.get(continued, unit)
        if wanted != unit and (factor := conversion(unit, wanted)):
            conversions[series, unit] = (continued, wanted), factor
    return [_converted(values, conversions) for values in runs]


def _converted(values: Values, conversions: dict[SeriesKey, tuple[SeriesKey, float]]) -> Values:
    if values.keys().isdisjoint(conversions.keys()):
        return values
    converted = {}
    for key, value in values.items():
        if key in conversions:
            new_key, factor = conversions[key]
            converted[new_key] = value * factor
        else:
            converted[key] = value
    return converted


def with_changed_units(found: Sequence[Finding], missing: Sequence[Finding]) -> list[Finding]:
    """Both lists as one. A series that went on in an unlike unit is inconclusive.

    As one new series and one missing one, it would pass however much slower it is.
    """
    lost: dict[str, list[Finding]] = {}
    for item in missing:
        lost.setdefault(item.name, []).append(item)
    seen = set()
    joined = []
    for item in found:
        is_main = item.name not in seen
        seen.add(item.name)
        if item.verdict == "new" and (old := _forerunner(item, lost.get(item.name, []), is_main)):
            lost[item.name].remove(old)
            reason = (
                f"its unit changed from {old.unit or 'none'} to {item.unit or 'none'}, "
                "so it could not be compared"
            )
            item = replace(item, verdict="inconclusive", reason=reason, basis="none")
        joined.append(item)
    return joined + [item for item in missing if item in lost[item.name]]


def _forerunner(item: Finding, lost: Sequence[Finding], is_main: bool) -> Finding | None:
    """The lost series in whose place a new one stands, if it had an unlike unit."""
    candidates = [old for old in lost if old.metric == item.metric]
    if is_main and not candidates:
        candidates = list(lost)
    if any(conversion(old.unit, item.unit) for old in candidates):
        return None  # only the metric's name changed
    return candidates[0] if candidates else None

"""Numbers and sentences that the terminal and Markdown share."""

import math
from collections.abc import Sequence

from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.report import Report
from benchyard.model.run import Hardware
from benchyard.model.units import base_unit

REPEAT = "To repeat this on your machine, in a checkout of the change:"

_TIMES = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
_PREFIXES = {"T": 1e12, "G": 1e9, "M": 1e6, "k": 1e3}
_SIZES = {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10}
_LEAST_WITH_PREFIX = 1e5  # a smaller number reads well in full
_LEAST_AS_FACTOR = 10  # ten times as slow or more reads better as a factor than in percent
_ROUNDING_ERROR = 1e-9
_MINUTE = 60
_LONGEST_BUDGET = 2 * 60 * _MINUTE
_NO_BOUND = 100.0  # a slowdown beyond this stands for an interval that has no end yet
_BARS = "▁▂▃▄▅▆▇█"
_OBVIOUS_METRICS = ("time", "real_time", "gpu_time", "execution_time", "value")


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def size(count: int) -> str:
    """A count of bytes, such as `1.5 MiB`."""
    for name, factor in _SIZES.items():
        if count >= factor:
            return f"{count / factor:.1f} {name}"
    return f"{count:.0f} B"


def amount(value: float | None, unit: str) -> str:
    """A value in the unit that reads best, such as `1.50 ns` or `790M ops/s`."""
    if value is None:
        return ""
    rounded = abs(float(f"{value:.3g}"))
    if unit == "s":
        name = _time_unit(rounded)
        return f"{_digits(value / _TIMES[name])} {name}"
    if unit == "B" and rounded >= _LEAST_WITH_PREFIX:
        name = next(name for name, count in _SIZES.items() if rounded >= count)
        return f"{_digits(value / _SIZES[name])} {name}"
    for prefix, factor in _PREFIXES.items():
        if rounded >= max(factor, _LEAST_WITH_PREFIX):
            return f"{_digits(value / factor)}{prefix} {unit}".rstrip()
    return f"{_digits(float(value))} {unit}".rstrip()


def _time_unit(seconds: float) -> str:
    for name, factor in _TIMES.items():
        if seconds >= factor:
            return name
    return "ns" if seconds else "s"


def _digits(value: float) -> str:
    """Three significant digits, or a whole number where that rounds to 100 or more."""
    if 99.95 <= abs(value) < 1e6 or (value.is_integer() and abs(value) < 100):
        return f"{value:.0f}"
    return f"{value:#.3g}"


def change(item: Finding) -> str:
    if item.change is None:
        return "from 0" if item.base == 0 and item.head else ""
    return percentage(item.change)


def percentage(change: float) -> str:
    if change >= _LEAST_AS_FACTOR - 1:
        return f"×{change + 1:,.0f}"
    return f"{change:+.0%}" if abs(change) >= 1 else f"{change:+.1%}"


def interval(item: Finding) -> str:
    if item.low is None or item.high is None or max(item.high, item.could_hide or 0) > _NO_BOUND:
        return ""
    return "" if item.basis == "count" else f"{item.low:+.1%} to {item.high:+.1%}"


def paired_rounds(findings: Sequence[Finding]) -> str:
    counts = {item.rounds for item in findings if item.rounds} or {0}
    least = f"{min(counts)} to " if len(counts) > 1 else ""
    return f"{least}{plural(max(counts), 'paired round')} on one machine"


def device(hardware: Hardware) -> str:
    """The GPU's driver, runtime and locked clock, as far as they are known."""
    parts = []
    if hardware.gpu_driver:
        parts.append(f"driver {hardware.gpu_driver}")
    if hardware.gpu_runtime:
        parts.append(hardware.gpu_runtime)
    if hardware.gpu_locked_mhz:
        parts.append(f"clock locked at {hardware.gpu_locked_mhz} MHz")
    return ", ".join(parts)


def noise(item: Finding) -> str:
    return "" if item.noise is None else f"±{item.noise:.1%}"


def title(item: Finding) -> str:
    """The benchmark's name, with the metric unless the value's unit shows it."""
    is_obvious = item.metric in (*_OBVIOUS_METRICS, item.unit, base_unit(item.unit).name)
    return item.name if is_obvious else f"{item.name} ({item.metric})"


def trend(item: Finding) -> str:
    """Bars for the history and the head. They span at least 10%, so that noise looks flat."""
    if not item.trend:
        return ""
    values = list(item.trend)
    if item.head is not None:
        values.append(item.head)
    low = min(values)
    span = max(max(values) - low, abs(low) / 10) or 1.0
    return "".join(_BARS[round((value - low) / span * (len(_BARS) - 1))] for value in values)


def seconds(value: float) -> str:
    """A duration, rounded up, in a form that the budget input takes."""
    if value <= _MINUTE:
        return f"{math.ceil(value / 10) * 10}s"
    return f"{math.ceil(value / _MINUTE)}m"


def _share(value: float) -> str:
    """A percentage, rounded up, as it is a bound."""
    return f"{math.ceil(value * 100 - _ROUNDING_ERROR)}%"


def hidden(item: Finding) -> str:
    """How much slower a benchmark that is not cleared could be."""
    if item.could_hide is None or item.could_hide > _NO_BOUND:
        return "any slowdown could hide"
    return f"up to {_share(item.could_hide)} could hide"


def evidence(report: Report) -> str:
    """What was shown and what was not, as in `17 cleared to 3%; in 3, up to 9% could hide`."""
    parts = []
    if cleared := report.cleared:
        limits = {row.threshold or 0.0 for row in cleared}
        limit = f"{limits.pop() * 100:g}%" if len(limits) == 1 else "their thresholds"
        parts.append(f"{len(cleared):,} cleared to {limit}")
    still_open = list(report.uncleared.values())
    if still_open and report.head.same_program and report.verdict == "unchanged":
        parts.append(f"{len(still_open):,} not cleared, but they use no file that changed")
        return "; ".join(parts)
    if still_open:
        # A series with too little history may have a narrow interval, and it shows nothing.
        is_known = all(item.basis in ("history", "paired") for item in still_open)
        what = hidden(still_open[-1]) if is_known else "a slowdown could hide"
        parts.append(f"in {len(still_open):,}, {what}")
    if wanted := report.budget_wanted:
        is_in_reach = wanted <= _LONGEST_BUDGET
        remedy = f"a budget of about {seconds(wanted)}" if is_in_reach else "only a quieter machine"
        parts[-1] += f", which {remedy} would settle"
    elif still_open and not (report.head.rounds or report.head.doubt or report.disturbed):
        parts[-1] += ", which base and head in turns would settle"
    return "; ".join(parts)


def headline(report: Report) -> str:
    """The verdict, and the evidence for the benchmarks that did not regress."""
    text = _verdict(report)
    if missing := report.count("missing"):
        text += f"; {missing} missing"
    if report.verdict == "broken":
        return text
    shown = evidence(report)
    if not shown:
        return text
    if report.verdict == "unchanged":
        return f"{text}: {shown}"
    return f"{text}. {shown[0].upper()}{shown[1:]}"


def _verdict(report: Report) -> str:
    def some(count: int) -> str:
        return plural(count, "benchmark")

    regressed = f"{some(report.count('regressed'))} regressed"
    if report.may_be_mains:
        regressed += ", here or in commits of the base branch that were not measured"
    match report.verdict:
        case "regressed":
            return regressed
        case "accepted":
            return f"{regressed}, accepted by label"
        case "broken":
            return "The benchmarks did not all run"
        case "improved":
            return f"No regression; {some(report.count('improved'))} improved"
        case "unchanged":
            return f"No regression in {some(len(report.rows) - report.count('missing'))}"

    if report.head.doubt:
        return "Inconclusive: the base's own code was not measured"
    if report.suspects:
        return f"Inconclusive: {some(len(report.suspects))} may have regressed"
    if report.disturbed:
        return f"Inconclusive: {some(report.disturbed)} ran on a disturbed machine"
    if report.runs_missing:
        return f"No verdict yet: the history needs {plural(report.runs_missing, 'more run')}"
    if young := report.count("inconclusive"):
        return f"Inconclusive: {some(young)} with too little history"
    return "Inconclusive: nothing could be judged"

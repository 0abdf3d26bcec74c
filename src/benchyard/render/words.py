"""Numbers and sentences that the terminal and Markdown share."""

import math
from collections.abc import Sequence

from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.report import Report
from benchyard.model.run import Hardware
from benchyard.model.units import base_unit

REPEAT = "To repeat this on your machine, in a checkout of the change:"

_TIMES = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
_MINUTE = 60
_LONGEST_BUDGET = 2 * 60 * _MINUTE
_NO_BOUND = 100.0  # a slowdown beyond this stands for an interval that has no end yet
_BARS = "▁▂▃▄▅▆▇█"
_OBVIOUS_METRICS = ("time", "real_time", "gpu_time", "execution_time", "value")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def size(count: int) -> str:
    power = min((max(count, 1).bit_length() - 1) // 10, 3)
    return f"{count / 1024**power:.{min(power, 1)}f} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    size = abs(float(f"{value:.3g}"))
    if unit == "s":
        factor, name = next((pair for pair in _TIMES if size >= pair[0]), _TIMES[-1 if size else 0])
        return f"{_digits(value / factor)} {name}"
    factor, prefix = next((p for p in _PREFIXES if size >= max(p[0], 1e5)), (1.0, ""))
    return f"{_digits(value / factor)}{prefix} {unit}".rstrip()


def _digits(value: float) -> str:
    if 99.95 <= abs(value) < 1e6 or (value.is_integer() and abs(value) < 100):
        return f"{value:.0f}"
    return f"{value:#.3g}"


def change(item: Finding) -> str:
    if item.change is None:
        return "from 0" if item.base == 0 and item.head else ""
    return percentage(item.change)


def percentage(change: float) -> str:
    if change >= 9:
        return f"×{change + 1:,.0f}"
    return f"{change:+.0%}" if abs(change) >= 1 else f"{change:+.1%}"


def interval(item: Finding) -> str:
    if item.low is None or item.high is None or max(item.high, item.could_hide or 0) > _NO_BOUND:
        return ""
    return f"{item.low:+.1%} to {item.high:+.1%}"


def paired_rounds(findings: Sequence[Finding]) -> str:
    counts = {item.rounds for item in findings if item.rounds} or {0}
    least = f"{min(counts)} to " if len(counts) > 1 else ""
    return f"{least}{plural(max(counts), 'paired round')} on one machine"


def device(hardware: Hardware) -> str:
    """Empty without a GPU."""
    parts = (
        hardware.gpu_driver and f"driver {hardware.gpu_driver}",
        hardware.gpu_runtime,
        hardware.gpu_locked_mhz and f"clock locked at {hardware.gpu_locked_mhz} MHz",
    )
    return ", ".join(part for part in parts if part)


def noise(item: Finding) -> str:
    return "" if item.noise is None else f"±{item.noise:.1%}"


def title(item: Finding) -> str:
    is_obvious = item.metric in (*_OBVIOUS_METRICS, item.unit, base_unit(item.unit)[0])
    return item.name if is_obvious else f"{item.name} ({item.metric})"


def trend(item: Finding) -> str:
    """History, then the head. The scale spans at least 10%, so that quiet noise looks flat."""
    if not item.trend:
        return ""
    values: Sequence[float] = (*item.trend, *(() if item.head is None else (item.head,)))
    low = min(values)
    span = max(max(values) - low, abs(low) / 10) or 1.0
    return "".join(_BARS[round((value - low) / span * (len(_BARS) - 1))] for value in values)


def seconds(value: float) -> str:
    """Rounded up, in a form that the budget input takes."""
    if value <= _MINUTE:
        return f"{math.ceil(value / 10) * 10}s"
    return f"{math.ceil(value / _MINUTE)}m"


def _share(value: float) -> str:
    """Rounded up, as it is a bound."""
    return f"{math.ceil(value * 100 - 1e-9)}%"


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
    text, missing = _verdict(report), report.count("missing")
    if missing:
        text += f"; {missing} missing"
    if report.verdict == "broken" or not (shown := evidence(report)):
        return text
    return (
        f"{text}: {shown}"
        if report.verdict == "unchanged"
        else f"{text}. {shown[0].upper()}{shown[1:]}"
    )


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
        case _ if report.head.doubt:
            return "Inconclusive: the base's own code was not measured"
        case _ if report.suspects:
            return f"Inconclusive: {some(len(report.suspects))} may have regressed"
        case _ if report.disturbed:
            return f"Inconclusive: {some(report.disturbed)} ran on a disturbed machine"
        case _ if report.runs_missing:
            return f"No verdict yet: the history needs {plural(report.runs_missing, 'more run')}"
        case _ if young := report.count("inconclusive"):
            return f"Inconclusive: {some(young)} with too little history"
        case _:
            return "Inconclusive: nothing could be judged"

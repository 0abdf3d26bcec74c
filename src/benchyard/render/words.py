"""Numbers and sentences that the terminal and Markdown share."""

from collections.abc import Sequence

from benchyard.analysis.findings import Finding
from benchyard.analysis.report import Report
from benchyard.model.run import Hardware
from benchyard.model.units import base_unit

_TIMES = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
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
    if item.low is None or item.high is None or item.high > 100:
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


def headline(report: Report) -> str:
    def some(count: int) -> str:
        return plural(count, "benchmark")

    judged = len(report.rows) - report.count("missing")
    match report.verdict:
        case "regressed":
            text = f"{some(report.count('regressed'))} regressed"
        case "accepted":
            text = f"{some(report.count('regressed'))} regressed, accepted by label"
        case "broken":
            text = "The benchmarks did not all run"
        case "improved":
            text = f"No regression; {some(report.count('improved'))} improved"
        case "unchanged":
            text = f"No regression in {some(judged)}"
        case _ if report.suspects:
            text = f"Inconclusive: {some(len(report.suspects))} may have regressed"
        case _ if report.disturbed:
            text = f"Inconclusive: {some(report.disturbed)} ran on a disturbed machine"
        case _ if report.runs_missing:
            text = f"No verdict yet: the history needs {plural(report.runs_missing, 'more run')}"
        case _:
            text = "Inconclusive: nothing could be judged"
    missing = report.count("missing")
    return f"{text}; {missing} missing" if missing else text

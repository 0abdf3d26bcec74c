"""The sentences that name the cause of a regression."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchyard.analysis.verdict.report import Report
from benchyard.model.profile import Cause, Explanation, Measure

MEASURES: dict[Measure, str] = {
    "instructions": "instructions",
    "lines": "executed lines",
    "cycles": "estimated cycles",
    "time": "time",
}
_MOST_SENTENCES = 10


@dataclass(frozen=True)
class Style:
    """How a sentence shows a name, and a cause's place."""

    name: Callable[[str], str]
    place: Callable[[Cause], str]


def place_of(cause: Cause) -> str:
    return f"{cause.file}:{cause.line}" if cause.line else cause.file or ""


PLAIN = Style(str, place_of)


def sentence(explanation: Explanation, style: Style = PLAIN, others: int = 0) -> str:
    """Names the first cause of a benchmark, which `others` more benchmarks have too."""
    subject = style.name(explanation.name)
    cause = explanation.first
    if others:
        subject += f" and {others:,} more"
    if not cause:
        return f"In {subject}, no one function stands out."
    where = f", at {style.place(cause)}," if cause.file else ""
    share = f"{cause.share:.0%} of the rise in {MEASURES[explanation.measure]}"
    text = f"In {subject}, the likely cause is {style.name(cause.function)}{where} with {share}."
    return text if cause.file else f"{text} A build with debug information (-g) shows the line."


def sentences(report: Report, style: Style = PLAIN) -> Iterator[str]:
    """A sentence for each cause of the regressed benchmarks, worst first."""
    groups: dict[object, list[Explanation]] = {}
    for each in report.explanations:
        key = each.first and (each.first.function, each.first.file, each.first.line)
        groups.setdefault(key, []).append(each)
    for first, *others in list(groups.values())[:_MOST_SENTENCES]:
        yield sentence(first, style, len(others))

"""A run's test results, for the terminal and in Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchyard.analysis.testruns.causes import by_cause
from benchyard.analysis.testruns.gate import Decision
from benchyard.analysis.testruns.side_by_side import SideBySide
from benchyard.analysis.testruns.triage import Kind, Triage
from benchyard.log import inert, printable
from benchyard.model.cases import FLAKY, TestCase, TestKey, title_of
from benchyard.render import markdown, terminal, words

_NOT_NEW: tuple[Kind, ...] = ("already failing", "known flaky", "quarantined")
_MOST_CAUSES = 20
_MOST_NAMES = 5  # of one cause
_MOST_LISTED = 15
_MOST_REASONS = 50  # in the table of two configurations
_LONGEST_MESSAGE = 200
_LONGEST_TEXT = 1500


class _Item(NamedTuple):
    name: str
    remark: str = ""


@dataclass(frozen=True)
class _Section:
    icon: str
    title: str
    cases: Sequence[TestCase]
    is_open: bool = False


def _sections(found: Triage) -> list[_Section]:
    def cases(kind: Kind) -> list[TestCase]:
        return [failure.case for failure in found.of_kind(kind)]

    sections = (
        _Section("🔴", "New failures" if found.base else "Failures", cases("new"), is_open=True),
        _Section("🟠", "Already failing on the base", cases("already failing")),
        _Section("🟡", "Failed, and known to be flaky", cases("known flaky")),
        _Section("🟡", "Failed, and quarantined", cases("quarantined")),
        _Section("🟡", "Passed on a retry", found.run.having(FLAKY)),
    )
    return [section for section in sections if section.cases]


def _lists(found: Triage) -> dict[str, list[_Item]]:
    """What changed apart from failures: the lists that are not empty, by their titles."""

    def named(keys: Iterable[TestKey]) -> list[_Item]:
        return [_Item(title_of(key)) for key in keys]

    lists = {
        "Much slower": [
            _Item(title_of(key), f"{words.amount(before, 's')} to {words.amount(after, 's')}")
            for key, before, after in found.differences.slower
        ],
        "Added": named(found.differences.added),
        "Removed": named(found.differences.removed),
        "Disabled tests that now always pass": named(found.mended),
    }
    return {f"{title}: {len(items):,}": items for title, items in lists.items() if items}


def headline(found: Triage) -> str:
    counts = found.run.counts
    parts = []
    if found.new_count and found.base:
        parts.append(words.plural(found.new_count, "new failure"))
    elif found.new_count:
        parts.append(f"{words.plural(found.new_count, 'test')} failed")
    kinds = Counter(failure.kind for failure in found.failures)
    parts += [f"{kinds[kind]:,} {kind}" for kind in _NOT_NEW if kinds[kind]]
    if found.run.problems:
        parts.append(f"{words.plural(len(found.run.problems), 'problem')} with the reports")
    if found.unseen:
        parts.append("something is wrong outside the reports")
    line = ", ".join(parts) or ("no test failed" if counts.tests else "no tests")
    return line[0].upper() + line[1:]


def remarks(found: Triage, decision: Decision) -> list[str]:
    """The sentences that say why a run is red or not, and what else to know of it."""
    sentences = [decision.reason] if decision.reason else []
    if found.unseen:
        listed = [*found.unseen[:_MOST_NAMES], *_more(len(found.unseen), _MOST_NAMES)]
        sentences.append(f"The reports do not cover the whole workflow run: {'; '.join(listed)}.")
    return [*sentences, *found.notes]


def _totals(found: Triage) -> str:
    counts = found.run.counts
    parts = (
        f"{getattr(counts, name):,} {name}" for name in ("passed", "failed", "flaky", "skipped")
    )
    base = f" Compared with {found.base[:7]}." if found.base else ""
    return (
        f"{words.plural(counts.tests, 'test')} in {words.plural(counts.files, 'report')}: "
        f"{', '.join(parts)}.{base}"
    )


def _item(case: TestCase, found: Triage) -> _Item:
    parts = []
    if found.run.counts.files > 1 and case.source:
        parts.append(f"in {case.source}")
    if reason := next((each.reason for each in found.failures if each.case is case), ""):
        parts.append(reason)
    return _Item(title_of(case.key), ", ".join(parts))


def _more(count: int, shown: int) -> list[str]:
    """A line that counts what is not shown, or no line."""
    return [f"and {count - shown:,} more"] if count > shown else []


def _indented(items: Sequence[_Item], count: int, indent: str) -> list[str]:
    """Lines for the first items of `count`."""
    lines = [f"{item.name}  {item.remark}".rstrip() for item in items]
    return [indent + line for line in (*lines, *_more(count, len(items)))]


def text(found: Triage, decision: Decision) -> str:
    """The results for the terminal."""
    lines = []
    for section in _sections(found):
        causes = by_cause(section.cases)
        lines.append(f"{section.title}: {len(section.cases):,}")
        for _, cases in causes[:_MOST_CAUSES]:
            message = " ".join(cases[0].message.split())[:_LONGEST_MESSAGE]
            lines.append(f"  {message or 'no message'}")
            items = [_item(case, found) for case in cases[:_MOST_NAMES]]
            lines += _indented(items, len(cases), "    ")
        if len(causes) > _MOST_CAUSES:
            lines.append(f"  and {len(causes) - _MOST_CAUSES:,} more causes")
        lines.append("")
    for title, items in _lists(found).items():
        lines += [title, *_indented(items[:_MOST_LISTED], len(items), "  "), ""]
    return inert(
        "\n".join((*lines, *remarks(found, decision), f"{headline(found)}. {_totals(found)}"))
    )


def _fenced(value: str) -> str:
    value = printable(value if len(value) <= _LONGEST_TEXT else f"…{value[-_LONGEST_TEXT:]}")
    fence = "`" * (max(map(len, re.findall("`+", value)), default=0) + 3)
    return f"{fence}text\n{value}\n{fence}\n\n"


def _bullets(items: Sequence[_Item], count: int) -> str:
    """A Markdown list of the first items of `count`."""
    lines = [
        f"{markdown.code(item.name)} {markdown.text(item.remark, _LONGEST_MESSAGE)}".rstrip()
        for item in items
    ]
    return "".join(f"- {line}\n" for line in (*lines, *_more(count, len(items)))) + "\n"


def _folded(title: str, body: str, *, is_open: bool = False) -> str:
    tag = "<details open>" if is_open else "<details>"
    return f"{tag}<summary>{title}</summary>\n\n{body}</details>\n\n"


def _cause_block(cases: Sequence[TestCase], found: Triage, *, is_open: bool) -> str:
    """Tests that share a cause, with the first one's message and output."""
    first = cases[0]
    block = f"{markdown.code(first.message)}\n\n" if first.message else ""
    block += _bullets([_item(case, found) for case in cases[:_MOST_NAMES]], len(cases))
    if first.text:
        block += _folded("Output", _fenced(first.text), is_open=is_open)
    return block


def _blocks(found: Triage) -> Iterator[str]:
    """The report's parts, the worst news first. Each is whole, so any tail can be left out."""
    if problems := found.run.problems:
        items = [_Item(problem.subject, problem.message) for problem in problems[:_MOST_LISTED]]
        yield f"#### 🔴 Problems\n\n{_bullets(items, len(problems))}"
    for section in _sections(found):
        causes = by_cause(section.cases)
        yield f"#### {section.icon} {section.title}: {len(section.cases):,}\n\n"
        for number, (_, cases) in enumerate(causes[:_MOST_CAUSES]):
            yield _cause_block(cases, found, is_open=section.is_open and number == 0)
        if len(causes) > _MOST_CAUSES:
            yield f"and {len(causes) - _MOST_CAUSES:,} more causes\n\n"
    for title, items in _lists(found).items():
        yield _folded(title, _bullets(items[:_MOST_LISTED], len(items)))


def report(found: Triage, decision: Decision, limit: int, *, footer: str = "") -> str:
    """The results in Markdown, within `limit` bytes."""
    if decision.is_red:
        icon = "🔴"
    elif found.run.counts.failed or found.unseen:
        icon = "🟡"
    else:
        icon = "🟢"
    start = (
        f"### {icon} {headline(found)}\n\nSuite {markdown.code(found.run.suite)}. "
        f"{_totals(found)}\n\n"
    )
    for sentence in remarks(found, decision):
        sign = "" if sentence == decision.reason else "⚠️ "
        start += f"{sign}{markdown.text(sentence)}\n\n"
    return markdown.fitted(start, list(_blocks(found)), footer, limit)


def _rate(found: SideBySide) -> str:
    if found.pass_rate is None:
        return f"No test passes in {found.baseline}, so there is no pass rate."
    return (
        f"{found.candidate} passes {found.pass_rate:.2%} of the "
        f"{words.plural(found.passing, 'test')} that "
        f"{found.baseline} passes, and {len(found.gained):,} others."
    )


def _histogram(found: SideBySide) -> list[tuple[str, str, str]]:
    return [
        (str(len(cases)), cause, title_of(cases[0].key)) for cause, cases in by_cause(found.lost)
    ]


_HISTOGRAM = ("tests", "reason", "for example")


def side_by_side_text(found: SideBySide) -> str:
    lines = []
    for title, cases in ((found.baseline, found.lost), (found.candidate, found.gained)):
        if cases:
            names = [title_of(case.key) for case in cases[:_MOST_LISTED]]
            names += _more(len(cases), _MOST_LISTED)
            lines.append(inert(f"Pass only in {title}: {len(cases):,}"))
            lines += [inert(f"  {name}") for name in names]
            lines.append("")
    if rows := _histogram(found):
        lines.append(terminal.table(_HISTOGRAM, rows[:_MOST_REASONS]))
        lines += [*_more(len(rows), _MOST_REASONS), ""]
    return "\n".join((*lines, inert(_rate(found))))


def side_by_side_summary(found: SideBySide) -> str:
    return f"### {markdown.text(_rate(found))}\n\n{markdown.table(_HISTOGRAM, _histogram(found))}"

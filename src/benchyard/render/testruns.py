"""A run's test results, for the terminal and in Markdown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchyard.analysis.testruns.causes import by_cause
from benchyard.analysis.testruns.side_by_side import SideBySide
from benchyard.analysis.testruns.triage import Triage
from benchyard.log import inert
from benchyard.model.cases import FLAKY, TestCase, title_of
from benchyard.render import markdown, terminal, words

_MOST_CAUSES, _MOST_NAMES, _MOST_LISTED = 20, 5, 15
_LONGEST_TEXT = 1500


@dataclass(frozen=True)
class _Section:
    icon: str
    title: str
    cases: Sequence[TestCase]
    is_open: bool = False


def _sections(found: Triage) -> list[_Section]:
    sections = (
        _Section("🔴", "New failures" if found.base else "Failures", found.new, is_open=True),
        _Section("🟠", "Already failing on the base", found.old),
        _Section("🟡", "Failed, and known to be flaky", found.known),
        _Section("🟡", "Passed on a retry", found.run.having(FLAKY)),
    )
    return [section for section in sections if section.cases]


def _lists(found: Triage) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Titles, each with tests and a remark on each."""
    changes = found.differences
    slower = [
        (title_of(k), f"{words.amount(a, 's')} to {words.amount(b, 's')}")
        for k, a, b in changes.slower
    ]
    plain = (
        ("Added", changes.added),
        ("Removed", changes.removed),
        ("Disabled tests that now always pass", found.mended),
    )
    for title, rows in (
        ("Much slower", slower),
        *((t, [(title_of(k), "") for k in keys]) for t, keys in plain),
    ):
        if rows:
            yield f"{title}: {len(rows):,}", rows


def headline(found: Triage) -> str:
    counts, parts = found.run.counts, []
    if found.base:
        new = counts.failed - len(found.old) - len(found.known)
        kinds = (
            (new, "new failure" + "s" * (new != 1)),
            (len(found.old), "already failing"),
            (len(found.known), "known flaky"),
        )
        parts += [f"{count:,} {kind}" for count, kind in kinds if count]
    elif counts.failed:
        parts.append(f"{words.plural(counts.failed, 'test')} failed")
    if found.run.problems:
        parts.append(f"{words.plural(len(found.run.problems), 'problem')} with the reports")
    return ", ".join(parts) or ("No test failed" if counts.tests else "No tests")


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


def _remark(case: TestCase, found: Triage) -> str:
    since = found.since.get(case.key)
    where = f"in {case.source}" if found.run.counts.files > 1 and case.source else ""
    return ", ".join(filter(None, (where, since and f"failing since {since[:7]}")))


def _more(count: int, shown: int) -> list[str]:
    return [f"and {count - shown:,} more"] if count > shown else []


def text(found: Triage) -> str:
    lines = []
    for section in _sections(found):
        causes = by_cause(section.cases)
        lines.append(f"{section.title}: {len(section.cases):,}")
        for _, cases in causes[:_MOST_CAUSES]:
            lines.append(f"  {' '.join(cases[0].message.split())[:200] or 'no message'}")
            names = [
                f"{title_of(c.key)}  {_remark(c, found)}".rstrip() for c in cases[:_MOST_NAMES]
            ]
            lines += [f"    {name}" for name in (*names, *_more(len(cases), _MOST_NAMES))]
        lines += [*(f"  {more} causes" for more in _more(len(causes), _MOST_CAUSES)), ""]
    for title, rows in _lists(found):
        names = [f"{name}  {remark}".rstrip() for name, remark in rows[:_MOST_LISTED]]
        lines += [title, *(f"  {name}" for name in (*names, *_more(len(rows), _MOST_LISTED))), ""]
    return inert("\n".join((*lines, f"{headline(found)}. {_totals(found)}")))


def _fenced(value: str) -> str:
    value = inert(value if len(value) <= _LONGEST_TEXT else f"…{value[-_LONGEST_TEXT:]}")
    fence = "`" * (max(map(len, re.findall("`+", value)), default=0) + 3)
    return f"{fence}text\n{value}\n{fence}\n\n"


def _bullets(rows: Sequence[tuple[str, str]], count: int) -> str:
    lines = [
        f"{markdown.code(name)} {markdown.text(remark, 200)}".rstrip() for name, remark in rows
    ]
    return "".join(f"- {line}\n" for line in (*lines, *_more(count, len(rows)))) + "\n"


def _folded(title: str, body: str, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}><summary>{title}</summary>\n\n{body}</details>\n\n"


def _blocks(found: Triage) -> Iterator[str]:
    """The worst news first. Each is whole Markdown, so that any tail can be left out."""
    problems = found.run.problems
    if problems:
        yield "#### 🔴 Problems\n\n" + _bullets(
            [(p.subject, p.message) for p in problems[:_MOST_LISTED]], len(problems)
        )
    for section in _sections(found):
        causes = by_cause(section.cases)
        yield f"#### {section.icon} {section.title}: {len(section.cases):,}\n\n"
        for number, (_, cases) in enumerate(causes[:_MOST_CAUSES]):
            names = [(title_of(case.key), _remark(case, found)) for case in cases[:_MOST_NAMES]]
            block = f"{markdown.code(cases[0].message)}\n\n" * bool(cases[0].message) + _bullets(
                names, len(cases)
            )
            if cases[0].text:
                is_open = section.is_open and not number
                block += _folded("Output", _fenced(cases[0].text), is_open)
            yield block
        yield from (f"{more} causes\n\n" for more in _more(len(causes), _MOST_CAUSES))
    for title, rows in _lists(found):
        yield _folded(title, _bullets(rows[:_MOST_LISTED], len(rows)))


def report(found: Triage, limit: int, *, is_red: bool, footer: str = "") -> str:
    icon = "🔴" if is_red else "🟡" if found.run.counts.failed else "🟢"
    start = (
        f"### {icon} {headline(found)}\n\nSuite {markdown.code(found.run.suite)}. "
        f"{_totals(found)}\n\n"
    )
    start += "".join(f"⚠️ {markdown.text(note)}\n\n" for note in found.notes)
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
    rows, lines = _histogram(found), []
    for title, cases in ((found.baseline, found.lost), (found.candidate, found.gained)):
        names = (
            *(title_of(case.key) for case in cases[:_MOST_LISTED]),
            *_more(len(cases), _MOST_LISTED),
        )
        lines += [f"Pass only in {title}: {len(cases):,}", *(f"  {n}" for n in names), ""] * bool(
            cases
        )
    table = [terminal.table(_HISTOGRAM, rows[:50]), *_more(len(rows), 50), ""] if rows else []
    return "\n".join((*map(inert, lines), *table, inert(_rate(found))))


def side_by_side_summary(found: SideBySide) -> str:
    return f"### {markdown.text(_rate(found))}\n\n{markdown.table(_HISTOGRAM, _histogram(found))}"

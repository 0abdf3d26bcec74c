"""Changes in the history: a table, a summary, and an issue for each regression."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchyard.analysis.changes.detecting import Change, Shift
from benchyard.render import markdown, terminal, words

_MOST_ROWS = 50


@dataclass(frozen=True)
class Culprit:
    subject: str
    pull: int | None


def benchmarks(change: Change) -> list[Shift]:
    """One metric of each, the largest change first. A time comes before what follows from it."""
    ordered = sorted(change.shifts, key=lambda shift: (shift.item.unit != "s", -abs(shift.size)))
    return sorted({s.item.name: s for s in reversed(ordered)}.values(), key=lambda s: -abs(s.size))


def size(shift: Shift) -> str:
    return "from 0" if shift.change is None else words.percentage(shift.change)


def subject(change: Change) -> str:
    first, *others = benchmarks(change)
    return first.item.name + (f" and {len(others)} more" if others else "")


def place(change: Change, is_narrowing: bool) -> str:
    commits, count = change.timeline.commits, change.bad - change.good
    span = f"{commits[change.good][:7]}..{commits[change.bad][:7]}"
    if change.setups:
        return f"{span}: the machine changed from {change.setups[0]} to {change.setups[1]}"
    if change.culprit:
        return change.culprit[:12]
    if not change.timeline.is_whole or not change.location:
        return span
    commit, chance = change.location.likeliest
    likely = (
        f", most likely {commits[commit][:7]} ({min(chance, 0.99):.0%})" if chance > 0.6 else ""
    )
    end = "" if is_narrowing else "; it cannot be narrowed"
    return f"{span}, {words.plural(count, 'commit')}{likely}{end}"


def _verdict(change: Change) -> str:
    return "setup" if change.setups else "recovered" if change.has_recovered else change.direction


_COLUMNS = ("verdict", "suite", "machine", "benchmark", "change", "commit")


def _cells(change: Change, is_narrowing: bool) -> tuple[str, ...]:
    where = change.timeline.suite, change.timeline.machine
    return (
        _verdict(change),
        *where,
        subject(change),
        size(benchmarks(change)[0]),
        place(change, is_narrowing),
    )


def headline(changes: Sequence[Change]) -> str:
    standing = sum(change.is_regression for change in changes)
    regressions = words.plural(standing, "standing regression")
    return f"{words.plural(len(changes), 'change')}, {regressions}"


def table(changes: Sequence[tuple[Change, bool]]) -> str:
    rows = terminal.table(_COLUMNS, (_cells(*pair) for pair in changes)) if changes else ""
    return f"{rows}\n\n{headline([change for change, _ in changes])}".lstrip("\n")


def summary(changes: Sequence[tuple[Change, bool]]) -> str:
    start = f"### {headline([change for change, _ in changes])}\n\n"
    newest = sorted(changes, key=lambda pair: (not pair[0].is_regression, -pair[0].bad))
    return start + markdown.table(_COLUMNS, [_cells(*pair) for pair in newest])


def issue_title(change: Change) -> str:
    name = " ".join(subject(change).split())
    name = name if len(name) <= 120 else f"{name[:60]}…{name[-59:]}"
    since = f" since {change.culprit[:7]}" if change.culprit else ""
    return (
        f"{name} regressed ({size(benchmarks(change)[0])}) on {change.timeline.machine[:80]}{since}"
    )


def issue_body(
    change: Change, url: str, culprit: Culprit | None, is_narrowing: bool, dashboard: str | None
) -> str:
    """`url` is the repository's."""
    timeline = change.timeline
    good, bad = timeline.commits[change.good], timeline.commits[change.bad]
    if culprit:
        where = f"It came with commit {bad}, {markdown.code(culprit.subject)}"
        where += f", from pull request #{culprit.pull}." if culprit.pull else "."
    else:
        count = words.plural(change.bad - change.good, "commit") if timeline.is_whole else "commits"
        where = f"It came with one of [{count} up to {bad[:7]}]({url}/compare/{good}...{bad})."
        if change.location and timeline.is_whole and (best := change.location.likeliest)[1] > 0.6:
            where += f" The most likely is {timeline.commits[best[0]]}."
        if timeline.is_whole and change.bad - change.good == 1:
            where = f"It most likely came with commit {bad}."
        where += (
            " More runs can narrow that down."
            if is_narrowing
            else " More runs would not narrow that down: the rest do not build, or are too noisy."
        ) * timeline.is_whole
    shifts = benchmarks(change)
    rows = [
        (
            markdown.linked(shift.item.name, dashboard, timeline.suite, shift.item.name),
            markdown.code(shift.item.metric),
            *(
                markdown.text(words.amount(x, shift.item.unit), 60)
                for x in (shift.before, shift.after)
            ),
            size(shift),
            "recovered" if shift.has_recovered else "",
        )
        for shift in shifts[:_MOST_ROWS]
    ]
    more = f"\nand {len(shifts) - _MOST_ROWS} more\n" if len(shifts) > _MOST_ROWS else ""
    return (
        f"{words.plural(len(shifts), 'benchmark')} of suite {markdown.code(timeline.suite)} got "
        f"worse on {markdown.code(timeline.machine)}.\n\n{where}\n\n"
        "| Benchmark | Metric | Before | After | Change | |\n|---|---|--:|--:|--:|---|\n"
        + "".join(f"| {' | '.join(row)} |\n" for row in rows)
        + f"{more}\n<sub>benchyard keeps this text up to date, and closes the issue when the "
        "benchmarks recover. If the change is meant, close it: it will stay closed.</sub>\n"
    )

"""Changes in the history: a table, a summary, and an issue for each regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.shifts import Shift
from benchyard.render import markdown, terminal, words

_MOST_ROWS = 50
_LIKELY = 0.6  # the chance above which a commit is named as the most likely
_SUREST = 0.99  # shown in place of a higher chance, which would round to certainty
_LONGEST_NAME = 120  # in an issue's title, as is the machine
_LONGEST_MACHINE = 80


@dataclass(frozen=True)
class Culprit:
    subject: str
    pull: int | None


def benchmarks(change: Change) -> list[Shift]:
    """One metric of each, the largest change first. A time comes before what follows from it."""
    ordered = sorted(change.shifts, key=lambda shift: (shift.item.unit != "s", -abs(shift.size)))
    first_of_each = {shift.item.name: shift for shift in reversed(ordered)}
    return sorted(first_of_each.values(), key=lambda shift: -abs(shift.size))


def size(shift: Shift) -> str:
    return "from 0" if shift.change is None else words.percentage(shift.change)


def subject(change: Change) -> str:
    """The benchmark that changed most, and how many others did."""
    first, *others = benchmarks(change)
    return f"{first.item.name} and {len(others)} more" if others else first.item.name


def place(change: Change, is_narrowing: bool) -> str:
    """The commit that a change came with, or the range that holds it."""
    commits = change.timeline.commits
    span = f"{commits[change.good][:7]}..{commits[change.bad][:7]}"
    if change.setups:
        before, after = change.setups
        return f"{span}: the machine changed from {before} to {after}"
    if change.culprit:
        return change.culprit[:12]
    if not change.timeline.is_whole or not change.location:
        return span
    text = f"{span}, {words.plural(change.bad - change.good, 'commit')}"
    commit, chance = change.location.likeliest
    if chance > _LIKELY:
        text += f", most likely {commits[commit][:7]} ({min(chance, _SUREST):.0%})"
    if not is_narrowing:
        text += "; it cannot be narrowed"
    return text


def _verdict(change: Change) -> str:
    if change.setups:
        return "setup"
    return "recovered" if change.has_recovered else change.direction


_COLUMNS = ("verdict", "suite", "machine", "benchmark", "change", "commit")


def _cells(change: Change, is_narrowing: bool) -> tuple[str, ...]:
    return (
        _verdict(change),
        change.timeline.suite,
        change.timeline.machine,
        subject(change),
        size(benchmarks(change)[0]),
        place(change, is_narrowing),
    )


def headline(changes: Sequence[Change]) -> str:
    standing = sum(change.is_regression for change in changes)
    regressions = words.plural(standing, "standing regression")
    return f"{words.plural(len(changes), 'change')}, {regressions}"


def table(changes: Sequence[tuple[Change, bool]]) -> str:
    """The changes for the terminal. Each comes with whether more runs can narrow it down."""
    rows = terminal.table(_COLUMNS, starmap(_cells, changes)) if changes else ""
    return f"{rows}\n\n{headline([change for change, _ in changes])}".lstrip("\n")


def summary(changes: Sequence[tuple[Change, bool]]) -> str:
    """The same for a job summary: standing regressions first, and the newest first."""

    def rank(entry: tuple[Change, bool]) -> tuple[bool, int]:
        change, _ = entry
        return not change.is_regression, -change.bad

    start = f"### {headline([change for change, _ in changes])}\n\n"
    return start + markdown.table(_COLUMNS, list(starmap(_cells, sorted(changes, key=rank))))


def issue_title(change: Change) -> str:
    name = " ".join(subject(change).split())
    if len(name) > _LONGEST_NAME:
        half = _LONGEST_NAME // 2
        name = f"{name[:half]}…{name[1 - half :]}"
    machine = change.timeline.machine[:_LONGEST_MACHINE]
    since = f" since {change.culprit[:7]}" if change.culprit else ""
    return f"{name} regressed ({size(benchmarks(change)[0])}) on {machine}{since}"


def issue_body(
    change: Change, url: str, culprit: Culprit | None, is_narrowing: bool, dashboard: str | None
) -> str:
    """The text of a regression's issue. `url` is the repository's."""
    timeline = change.timeline
    where = _one_commit(change, culprit) if culprit else _range(change, url, is_narrowing)
    shifts = benchmarks(change)
    rows = "".join(_issue_row(shift, timeline.suite, dashboard) for shift in shifts[:_MOST_ROWS])
    more = f"\nand {len(shifts) - _MOST_ROWS} more\n" if len(shifts) > _MOST_ROWS else ""
    return (
        f"{words.plural(len(shifts), 'benchmark')} of suite {markdown.code(timeline.suite)} got "
        f"worse on {markdown.code(timeline.machine)}.\n\n{where}\n\n"
        "| Benchmark | Metric | Before | After | Change | |\n|---|---|--:|--:|--:|---|\n"
        f"{rows}{more}\n<sub>benchyard keeps this text up to date, and closes the issue when the "
        "benchmarks recover. If the change is meant, close it: it will stay closed.</sub>\n"
    )


def _one_commit(change: Change, culprit: Culprit) -> str:
    """The sentence that names the commit."""
    commit = change.timeline.commits[change.bad]
    pull = f", from pull request #{culprit.pull}" if culprit.pull else ""
    return f"It came with commit {commit}, {markdown.code(culprit.subject)}{pull}."


def _range(change: Change, url: str, is_narrowing: bool) -> str:
    """The sentences that say which commits it may have come with."""
    commits = change.timeline.commits
    bad = commits[change.bad]
    link = f"{url}/compare/{commits[change.good]}...{bad}"
    if not change.timeline.is_whole:
        return f"It came with one of [commits up to {bad[:7]}]({link})."
    count = change.bad - change.good
    if count == 1:
        text = f"It most likely came with commit {bad}."
    else:
        text = f"It came with one of [{words.plural(count, 'commit')} up to {bad[:7]}]({link})."
        if change.location:
            commit, chance = change.location.likeliest
            if chance > _LIKELY:
                text += f" The most likely is {commits[commit]}."
    if is_narrowing:
        return f"{text} More runs can narrow that down."
    return f"{text} More runs would not narrow that down: the rest do not build, or are too noisy."


def _issue_row(shift: Shift, suite: str, dashboard: str | None) -> str:
    item = shift.item
    return markdown.table_row(
        markdown.linked(item.name, dashboard, suite, item.name),
        markdown.code(item.metric),
        markdown.amount(shift.before, item.unit),
        markdown.amount(shift.after, item.unit),
        size(shift),
        "recovered" if shift.has_recovered else "",
    )

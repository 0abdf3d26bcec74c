"""Changes in the history: a table, a summary, and an issue for each regression."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.shifts import Shift
from benchyard.render import markdown, terminal, words

_MOST_ROWS = 50
_LIKELY = 0.6  # the chance above which a commit is named as the most likely
_SUREST = 0.99  # shown in place of a higher chance, which would round to certainty
_LONGEST_NAME = 120  # in an issue's title, as are the next two; GitHub takes 256 characters
_LONGEST_MACHINE = 60
_LONGEST_METRIC = 20
_LONGEST_NOTE = 600
_STATES = {"recovered": "recovered", "gone": "no longer measured"}


@dataclass(frozen=True)
class Culprit:
    subject: str
    pull: int | None


def benchmarks(change: Change) -> list[Shift]:
    """One metric of each, the largest first. A time comes before what follows from it.

    Those whose slowdown stands come before all others, by how much of it does.
    """

    def rank(shift: Shift) -> tuple[bool, float]:
        return not shift.stands, -shift.weight

    def choice(shift: Shift) -> tuple[bool, bool, float]:
        return not shift.stands, shift.item.unit != "s", -shift.weight

    ordered = sorted(change.shifts, key=choice)
    first_of_each = {shift.item.name: shift for shift in reversed(ordered)}
    return sorted(first_of_each.values(), key=rank)


def affected(change: Change) -> list[Shift]:
    """The same, but of a regression only those in which it still stands."""
    shifts = benchmarks(change)
    return [shift for shift in shifts if shift.stands] if change.is_regression else shifts


def in_order(changes: Iterable[Change]) -> list[Change]:
    """The regressions by what stands of them, and then the other changes, newest first."""

    def rank(change: Change) -> tuple[bool, float]:
        if change.is_regression:
            return False, -affected(change)[0].weight
        return True, -change.bad

    return sorted(changes, key=rank)


def _percentage(change: float | None) -> str:
    return "from 0" if change is None else words.percentage(change)


def size(shift: Shift) -> str:
    """What stands of a slowdown, or else the size that a shift had."""
    return _percentage(shift.standing if shift.stands else shift.change)


def _size_then(shift: Shift) -> str:
    """The size that a standing slowdown had at first, if some of it was won back."""
    is_partly = shift.stands and shift.today.size < shift.size
    return _percentage(shift.change) if is_partly else ""


def subject(change: Change) -> str:
    """The benchmark that changed most, and how many others did."""
    first, *others = affected(change)
    return f"{first.item.name} and {len(others)} more" if others else first.item.name


def _length(change: Change) -> str:
    noun = "commit" if change.timeline.is_whole else "measured commit"
    return words.plural(change.bad - change.good, noun)


def place(change: Change, is_narrowing: bool) -> str:
    """The commit that a change came with, or the range that holds it."""
    commits = change.timeline.commits
    span = f"{commits[change.good][:7]}..{commits[change.bad][:7]}"
    if change.setups:
        before, after = change.setups
        return f"{span}: the machine changed from {before} to {after}"
    if change.is_gradual:
        return f"{span}, gradually over {_length(change)}"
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


_COLUMNS = ("verdict", "suite", "machine", "benchmark", "metric", "change", "at first", "commit")


def _rows(changes: Sequence[Change], narrowing: Container[str]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for change in in_order(changes):
        first = affected(change)[0]
        rows.append(
            (
                change.state,
                change.timeline.suite,
                change.timeline.machine,
                subject(change),
                first.item.metric,
                size(first),
                _size_then(first),
                place(change, change.id in narrowing),
            )
        )
    return rows


def headline(changes: Sequence[Change]) -> str:
    standing = sum(change.is_regression for change in changes)
    regressions = words.plural(standing, "standing regression")
    return f"{words.plural(len(changes), 'change')}, {regressions}"


def table(changes: Sequence[Change], narrowing: Container[str]) -> str:
    """The changes for the terminal. `narrowing` has the ids of those that more runs can narrow."""
    rows = terminal.table(_COLUMNS, _rows(changes, narrowing))
    return f"{rows}\n\n{headline(changes)}".lstrip("\n")


def summary(changes: Sequence[Change], narrowing: Container[str], notes: Sequence[str]) -> str:
    """The same for a job summary, with notes on what was left out."""
    said = "".join(f"⚠️ {markdown.text(note, _LONGEST_NOTE)}\n\n" for note in notes[:_MOST_ROWS])
    return f"### {headline(changes)}\n\n{said}{markdown.table(_COLUMNS, _rows(changes, narrowing))}"


def issue_title(change: Change) -> str:
    name = " ".join(subject(change).split())
    if len(name) > _LONGEST_NAME:
        half = _LONGEST_NAME // 2
        name = f"{name[:half]}…{name[1 - half :]}"
    first = benchmarks(change)[0]
    metric = " ".join(first.item.metric.split())[:_LONGEST_METRIC]
    machine = change.timeline.machine[:_LONGEST_MACHINE]
    since = f" since {change.culprit[:7]}" if change.culprit else ""
    if change.is_gradual:
        since = f" over {_length(change)}"
    return f"{name} regressed ({metric} {size(first)}) on {machine}{since}"


def issue_body(
    change: Change, url: str, culprit: Culprit | None, is_narrowing: bool, dashboard: str | None
) -> str:
    """The text of a regression's issue. `url` is the repository's."""
    timeline = change.timeline
    if change.is_gradual:
        where = _creep(change, url)
    elif culprit:
        where = _one_commit(change, culprit)
    else:
        where = _range(change, url, is_narrowing)
    shifts = benchmarks(change)
    rows = "".join(_issue_row(shift, timeline.suite, dashboard) for shift in shifts[:_MOST_ROWS])
    more = f"\nand {len(shifts) - _MOST_ROWS} more\n" if len(shifts) > _MOST_ROWS else ""
    count = words.plural(len(affected(change)), "benchmark")
    return (
        f"{count} of suite {markdown.code(timeline.suite)} got "
        f"worse on {markdown.code(timeline.machine)}.\n\n{where}\n\n"
        "| Benchmark | Metric | Before | After | Now | Still stands | |\n"
        "|---|---|--:|--:|--:|--:|---|\n"
        f"{rows}{more}\n<sub>benchyard keeps this text up to date, and closes the issue when the "
        "benchmarks recover. If the change is meant, close it: it will stay closed.</sub>\n"
    )


def _creep(change: Change, url: str) -> str:
    """The sentences that say over which commits it built up."""
    good, bad = (change.timeline.commits[place] for place in (change.good, change.bad))
    link = f"[{_length(change)} up to {bad[:7]}]({url}/compare/{good}...{bad})"
    return (
        f"It built up little by little, over {link}. No one commit is to blame, so there is "
        "nothing to bisect. Look for something that grows with each commit, or at the runner."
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
    remark = ""
    if not shift.stands:
        remark = f"was {size(shift)}; {_STATES[shift.state]}"
    elif then := _size_then(shift):
        remark = f"was {then}; the rest was won back"
    return markdown.table_row(
        markdown.linked(item.name, dashboard, suite, item.name),
        markdown.code(item.metric),
        markdown.amount(shift.before, item.unit),
        markdown.amount(shift.after, item.unit),
        "" if shift.is_gone else markdown.amount(shift.today.now, item.unit),
        size(shift) if shift.stands else "",
        remark,
    )

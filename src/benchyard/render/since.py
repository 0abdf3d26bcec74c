"""What changed since a release: a table for the terminal, and Markdown for release notes."""

from collections import Counter
from collections.abc import Sequence

from benchyard.analysis.changes.ends import MOST_RUNS
from benchyard.analysis.changes.since import VERDICTS, Comparison, Difference, Verdict
from benchyard.log import inert
from benchyard.render import markdown, terminal, words

FIELDS = ("verdict", "reason", "base", "head", "change", "low", "high", "base_runs", "head_runs")
"""Those of a `Difference` that programs are given."""
METHOD = (
    f"Each end is the mean of up to {MOST_RUNS} runs around it, without the highest and the "
    "lowest, and never across a lasting change. A benchmark is better or worse if its change is "
    "beyond both the noise and the threshold."
)

_WORDS: dict[Verdict, str] = {
    "regressed": "worse",
    "improved": "better",
    "inconclusive": "not clear",
    "unchanged": "no worse",
    "new": "new",
    "missing": "no longer measured",
}
_SIGNS = {"regressed": "🔴", "improved": "🟢", "inconclusive": "🟡"}
_COLUMNS = (
    *("verdict", "benchmark", "metric", "before", "after", "change"),
    *("95% interval", "reason"),
)
_MOST_QUIET_ROWS = 30  # in a terminal; with more, only the others are listed
_NOTES_LIMIT = 100_000  # bytes; GitHub takes 125,000 characters for all of a release's text
_MOST_NAMED = 20
_LONGEST_REMARK = 400


def counts(comparisons: Sequence[Comparison]) -> str:
    """How many series have each verdict, such as `1 worse, 2 better, 20 no worse`."""
    found = Counter(row.verdict for each in comparisons for row in each.rows)
    said = [f"{found[verdict]:,} {_WORDS[verdict]}" for verdict in VERDICTS if found[verdict]]
    return ", ".join(said) or "no benchmark to compare"


def remarks(comparison: Comparison) -> list[str]:
    """Sentences on what was compared in place of an end that was not measured itself."""
    said = []
    ends = (
        (comparison.base, comparison.unmeasured_before_base),
        (comparison.head, comparison.unmeasured_before_head),
    )
    for end, unmeasured in ends:
        if not end.is_on_the_line:
            fork = comparison.timeline.commits[end.place][:7]
            said.append(f"{end.name} is on a side branch, so {fork}, where that forks, stands in.")
        if unmeasured:
            commits = words.plural(unmeasured, "commit")
            said.append(f"The last run up to {end.name} is {commits} before it.")
    return said


def _change(row: Difference) -> str:
    if row.change is None:
        return "from 0" if row.base == 0 else ""
    return words.percentage(row.change)


def _interval(row: Difference) -> str:
    if row.low is None or row.high is None:
        return ""
    if row.low == row.high:
        return "no noise"
    return f"{words.percentage(row.low)} to {words.percentage(row.high)}"


def table(comparisons: Sequence[Comparison]) -> str:
    """The comparisons for the terminal."""
    parts = []
    for each in comparisons:
        rows = each.rows
        if sum(row.verdict == "unchanged" for row in rows) > _MOST_QUIET_ROWS:
            rows = [row for row in rows if row.verdict != "unchanged"]
        cells = (
            (
                row.verdict,
                row.item.name,
                row.item.metric,
                words.amount(row.base, row.item.unit),
                words.amount(row.head, row.item.unit),
                _change(row),
                _interval(row),
                row.reason if row.verdict in ("inconclusive", "missing") else "",
            )
            for row in rows
        )
        title = inert(f"Suite {each.timeline.suite} on {each.timeline.machine}")
        lines = [title, *map(inert, remarks(each)), terminal.table(_COLUMNS, cells)]
        parts.append("\n".join(filter(None, lines)))
    first = comparisons[0]
    parts.append(inert(f"From {first.base.name} to {first.head.name}: {counts(comparisons)}"))
    return "\n\n".join(parts)


def notes(
    comparisons: Sequence[Comparison], dashboard: str | None, left_out: Sequence[str] = ()
) -> str:
    """The comparisons as Markdown: what is better or worse, and folded, what is not clear."""
    first = comparisons[0]
    base, head = markdown.code(first.base.name), markdown.code(first.head.name)
    text = f"### Performance since {base}\n\nUp to {head}: {counts(comparisons)}.\n\n"
    for each in comparisons:
        suite, machine = markdown.code(each.timeline.suite), markdown.code(each.timeline.machine)
        about = [f"**Suite {suite} on {machine}**"]
        about.append(f"({counts([each])})." if len(comparisons) > 1 else "")
        about += [markdown.text(remark, _LONGEST_REMARK) for remark in remarks(each)]
        text += f"{' '.join(filter(None, about))}\n\n"
        room = _NOTES_LIMIT // len(comparisons) // 2
        text += _table(each, ("regressed", "improved"), dashboard, room)
        if unclear := _table(each, ("inconclusive",), dashboard, room):
            text += f"<details><summary>Not clear</summary>\n\n{unclear}</details>\n\n"
        if missing := [row.item.name for row in each.rows if row.verdict == "missing"]:
            names = list(map(markdown.code, dict.fromkeys(missing)))
            if len(names) > _MOST_NAMED:
                names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
            text += f"No longer measured: {', '.join(names)}.\n\n"
    text += "".join(f"{markdown.text(note, _LONGEST_REMARK)}\n\n" for note in left_out)
    return f"{text}<sub>{METHOD}</sub>\n"


def _table(
    comparison: Comparison, verdicts: Sequence[Verdict], dashboard: str | None, room: int
) -> str:
    """The rows with these verdicts, as many as fit in `room` bytes; nothing if there are none."""
    rows = [_row(row, comparison, dashboard) for row in comparison.rows if row.verdict in verdicts]
    if not rows:
        return ""
    ends = markdown.code(comparison.base.name), markdown.code(comparison.head.name)
    header = markdown.table_row("", "Benchmark", "Metric", *ends, "Change", "95% interval")
    return markdown.fitted(f"{header}|---|---|---|--:|--:|--:|--:|\n", rows, "\n", room)


def _row(row: Difference, comparison: Comparison, dashboard: str | None) -> str:
    item = row.item
    return markdown.table_row(
        f"{_SIGNS[row.verdict]} {_WORDS[row.verdict]}",
        markdown.linked(item.name, dashboard, comparison.timeline.suite, item.name),
        markdown.code(item.metric),
        markdown.amount(row.base, item.unit),
        markdown.amount(row.head, item.unit),
        _change(row),
        _interval(row) or (row.reason if row.verdict == "inconclusive" else ""),
    )

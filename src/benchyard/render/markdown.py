"""The pull request comment and the job summary."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.report import Report
from benchyard.log import printable
from benchyard.model.measurement import Watch
from benchyard.model.profile import Cause
from benchyard.model.run import Run
from benchyard.render import causes, words
from benchyard.render.dashboard.links import url_of

COMMENT_LIMIT = 65_000
SUMMARY_LIMIT = 1_000_000

_LEADING_ROWS = 10
_MOST_MESSAGES = 10
# In characters.
_LONGEST_AMOUNT = 60
_LONGEST_NAME = 200
_LONGEST_PROBLEM = 300
_LONGEST_TEXT = 500
_LONGEST_DOUBT = 1000
_LONGEST_BLOCK = 4000
# In bytes, of a limit.
_ROOM_FOR_COUNT = 100  # of the rows that did not fit
_ROOM_FOR_HEADING = 1000  # above a summary's table
_ICONS = {
    "regressed": "🔴",
    "broken": "🔴",
    "accepted": "🟡",
    "inconclusive": "🟡",
    "missing": "⚪",
    "improved": "🟢",
    "unchanged": "🟢",
    "new": "🔵",
}
_HEADER = (
    "| Verdict | Benchmark | Before | After | Change | Usual noise | Trend |\n"
    "|---|---|--:|--:|--:|--:|---|\n"
)
_WATCH_HEADER = (
    "| Program | Attempts | Lowest clock | Highest clock | Temperature | Power | Held back by |\n"
    "|---|--:|--:|--:|--:|--:|---|\n"
)
_SPECIAL = re.compile(r"[&<>\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


def _one_line(value: str, longest: int) -> str:
    value = " ".join(printable(value).split())
    return value if len(value) <= longest else f"{value[: longest // 2]}…{value[-longest // 2 :]}"


def _escape(value: str) -> str:
    return _SPECIAL.sub(lambda match: f"&#{ord(match[0])};", value)


def text(value: str, longest: int = _LONGEST_TEXT) -> str:
    """Text that makes no markup, link, mention or reference."""
    # A zero-width space where GitHub would otherwise see @name, #12, GH-12, :emoji: or a URL.
    joints = r"(?<=[@#])(?=\w)|(?<=:)(?=[\w/+-])|(?<=www)(?=\.)|(?<=GH)(?=-\d)"
    return _escape(re.sub(joints, "\u200b", _one_line(value, longest), flags=re.IGNORECASE))


def code(value: str) -> str:
    """A name, safe in a table too. GitHub makes no mention or link inside code."""
    value = _one_line(value, _LONGEST_NAME)
    if value and not re.search(r"[`|<>\\]", value):
        return f"`{value}`"
    unlinked = re.sub(r"(?<=@)(?=\w)|(?<=:)(?=//)|(?<=www)(?=\.)", "\u200b", value)
    return f"<code>{_escape(unlinked)}</code>"


def block(value: str, language: str) -> str:
    """Lines to be copied, in a fence that they cannot close. Nothing if there are none."""
    value = printable(value)[:_LONGEST_BLOCK]
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", value))])
    return f"{fence}{language}\n{value}\n{fence}\n\n" if value.strip() else ""


def linked(label: str, dashboard: str | None, suite: str, name: str) -> str:
    """A benchmark's name, which leads to its history if there is a dashboard."""
    return f"[{code(label)}]({url_of(dashboard, suite, name)})" if dashboard else code(label)


def _place(sources_url: str | None, cause: Cause) -> str:
    """A cause's file and line, which lead to that line if the files have an address."""
    label = code(causes.place_of(cause))
    file = cause.file or ""
    if not sources_url or ".." in file.split("/") or len(file) > _LONGEST_TEXT:
        return label
    path = quote(file, errors="replace")
    return f"[{label}]({sources_url}/{path}{f'#L{cause.line}' if cause.line else ''})"


def flame_graph_note(ordered: Sequence[Report]) -> str:
    """A summary's link to the flame graph, or nothing if no benchmark was profiled."""
    for each in ordered:
        if each.head.explanations and each.artifacts_url:
            return (
                f"🔥 The flame graph is among [this run's artifacts]({each.artifacts_url}), if the "
                "workflow uploads the `flame-graph` output."
            )
    return ""


def amount(value: float | None, unit: str) -> str:
    return text(words.amount(value, unit), _LONGEST_AMOUNT)


def table_row(*cells: str) -> str:
    """A line of a table, from cells that are Markdown already."""
    return f"| {' | '.join(cells)} |\n"


def _row(item: Finding, result: Report) -> str:
    change = words.change(item)
    if change and item.verdict == "regressed":
        change = f"**{change}**"
    if interval := words.interval(item):
        change += f"<br><sub>95%:&nbsp;{interval.replace(' ', '&nbsp;')}</sub>"
    site = None if item.verdict == "new" else result.dashboard
    name = linked(words.title(item), site, result.head.suite, item.name)
    if item.verdict != "unchanged" or item.basis == "none":
        name += f"<br><sub>{text(item.reason)}</sub>"
    elif widest := result.uncleared.get(item.name):
        name += f"<br><sub>not cleared: {words.hidden(widest)}</sub>"
    return table_row(
        f"{_ICONS[item.verdict]}&nbsp;{item.verdict}",
        name,
        amount(item.base, item.unit),
        amount(item.head, item.unit),
        change,
        words.noise(item),
        words.trend(item),
    )


def _bullets(lines: Sequence[str]) -> str:
    if not lines:
        return ""
    shown = list(lines[:_MOST_MESSAGES])
    if len(lines) > _MOST_MESSAGES:
        shown.append(f"and {len(lines) - _MOST_MESSAGES} more, in the log")
    return "".join(f"- {line}\n" for line in shown) + "\n"


def _failures(run: Run) -> str:
    return _bullets(
        [f"🔴 {code(p.subject)}: {text(p.message, _LONGEST_PROBLEM)}" for p in run.problems]
    )


def _where(run: Run) -> str:
    where = f"Suite {code(run.suite)} on {code(run.machine)}"
    device = words.device(run.hardware)
    return f"{where} ({text(device)})." if device else f"{where}."


def _watch(item: Watch) -> str:
    def shown(value: float | None, unit: str) -> str:
        return "unknown" if value is None else f"{value:.0f} {unit}"

    return table_row(
        code(item.subject),
        str(item.attempts),
        shown(item.min_clock_mhz, "MHz"),
        shown(item.max_clock_mhz, "MHz"),
        shown(item.max_temperature_c, "°C"),
        shown(item.max_power_w, "W"),
        text(", ".join((*item.throttles, *item.foreign))),
    )


def _size(value: str) -> int:
    return len(value.encode(errors="replace"))


def fitted(start: str, rows: Sequence[str], end: str, limit: int) -> str:
    """As many rows as fit, then how many did not."""
    room = limit - _size(start) - _size(end) - _ROOM_FOR_COUNT
    count = 0
    for row in rows:
        room -= _size(row)
        if room < 0:
            break
        count += 1
    left_out = f"\n{len(rows) - count} more did not fit here.\n" if count < len(rows) else ""
    return start + "".join(rows[:count]) + left_out + end


def table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table of plain text for a job summary, or nothing if it has no rows."""
    header = f"| {' | '.join(map(str.capitalize, columns))} |\n|{'---|' * len(columns)}\n"
    lines = [table_row(*map(text, row)) for row in rows]
    return fitted(header, lines, "", SUMMARY_LIMIT - _ROOM_FOR_HEADING) if rows else ""


def report(result: Report, limit: int, footer: str = "") -> str:
    """The verdict, then the worst news; the rest is folded. `footer` is Markdown."""
    news = (row for row in result.rows if row.verdict not in ("new", "unchanged"))
    proven = [row for row in news if row.basis not in ("short-history", "unproven")]
    leading = proven[:_LEADING_ROWS]
    rest = [row for row in result.rows if row not in leading]

    start = f"### {_ICONS[result.verdict]} {words.headline(result)}\n\n"
    start += f"{_where(result.head)} {text(result.basis)}\n\n{_failures(result.head)}"
    if result.head.doubt:
        cause, _, lines = result.head.doubt.partition("\n")
        start += f"⚠️ {text(cause, _LONGEST_DOUBT)}\n\n{block(textwrap.dedent(lines), 'yaml')}"
    if leading:
        start += _HEADER + "".join(_row(row, result) for row in leading) + "\n"
    style = causes.Style(code, partial(_place, result.sources_url))
    start += "".join(f"🔎 {line}\n\n" for line in causes.sentences(result, style))
    if result.count("regressed") and result.head.repeat:
        start += f"{words.REPEAT}\n\n{block(result.head.repeat, 'sh')}"
    start += _bullets([f"⚠️ {text(note)}" for note in (*result.notes, *result.head.warnings)])
    end = f"\n{footer}\n" if footer else ""
    if not rest:
        return start + end
    counts = Counter(row.verdict for row in rest)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    start += f"<details><summary>{'The rest: ' if leading else ''}{tally}</summary>\n\n{_HEADER}"
    return fitted(start, [_row(row, result) for row in rest], f"\n</details>\n{end}", limit)


def reports(ordered: Sequence[Report], limit: int, footer: str = "") -> str:
    """Several reports, the worst first: a line for each, then in full those that have news."""
    if len(ordered) == 1:
        return report(ordered[0], limit, footer)
    rows = [
        table_row(
            code(each.head.suite),
            code(each.head.machine),
            f"{_ICONS[each.verdict]} {words.headline(each)}",
        )
        for each in ordered
    ]
    header = "| Suite | Machine | Verdict |\n|---|---|---|\n"
    start = fitted(
        f"### {_ICONS[ordered[0].verdict]} {words.headline(ordered[0])}\n\n{header}",
        rows,
        "\n",
        limit // 3,
    )
    news = [each for each in ordered if each.verdict != "unchanged" or each.count("missing")]
    share = (limit - _size(start + footer) - 2 * _ROOM_FOR_COUNT) // max(len(news), 1)
    # One more `#` puts each heading a level below the first.
    share -= len("#\n")
    parts = [f"#{report(each, share)}\n" for each in news]
    return fitted(start, parts, f"\n{footer}\n", limit)


def results(run: Run, limit: int) -> str:
    """A run's measurements, with no verdict."""
    count = words.plural(len({item.name for item in run.measurements}), "benchmark")
    if run.failed:
        icon = "🔴"
    elif any(item.disturbed for item in run.measurements):
        icon = "🟡"
    else:
        icon = "🟢"
    start = f"### {icon} Measured {count}\n\n{_where(run)}\n\n"
    start += _failures(run) + _bullets([f"⚠️ {text(warning)}" for warning in run.warnings])
    if not run.measurements:
        return start
    if run.watches:
        header = f"<details><summary>The GPU</summary>\n\n{_WATCH_HEADER}"
        start += fitted(header, list(map(_watch, run.watches)), "\n</details>\n", limit // 4)
    start += (
        "<details><summary>Results</summary>\n\n| Benchmark | Metric | Value |\n|---|---|--:|\n"
    )
    rows = [
        table_row(code(item.name), code(item.metric), amount(item.value, item.unit))
        for item in run.measurements
    ]
    return fitted(start, rows, "\n</details>\n", limit)

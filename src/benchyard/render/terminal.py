"""Tables for standard output."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.report import Report
from benchyard.log import inert
from benchyard.model.measurement import Measurement
from benchyard.render import causes, words

_COLOURS = {
    "regressed": "bold red",
    "broken": "bold red",
    "missing": "yellow",
    "inconclusive": "yellow",
    "improved": "green",
}
_NUMBERS = ("before", "after", "change", "noise", "value", "samples")
_PROSE = ("reason", "ACTION")
_REPORT_COLUMNS = (
    *("verdict", "benchmark", "before", "after", "change"),
    *("95% interval", "noise", "trend", "reason"),
)
_MOST_QUIET_ROWS = 30
_GAP = _INDENT = "  "
_UNLIMITED = 10_000
_ROOM_FOR_ALL = 140  # columns; a narrower report leaves out noise and trend


def _width() -> int:
    """The columns that a line may take. A pipe or a log has no limit, unless COLUMNS sets one."""
    if sys.stdout.isatty() or "COLUMNS" in os.environ:
        return shutil.get_terminal_size().columns
    return _UNLIMITED


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """An aligned table, without columns that are empty throughout. Only a terminal gets colour.

    In a table that is too wide, the longest cells leave their columns for lines of their own,
    so that no name is cut into pieces.
    """
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    cells = [[" ".join(inert(cell).split()) for cell in row] for row in rows]
    if not cells:
        return ""
    header = [inert(name) for name in columns]
    shown = [index for index in range(len(columns)) if any(row[index] for row in cells)]
    widths = {index: max(cell_len(row[index]) for row in (header, *cells)) for index in shown}
    width = _width()
    apart: list[int] = []

    def is_too_wide() -> bool:
        indent = len(_INDENT) if apart else 0
        return indent + sum(widths[index] + len(_GAP) for index in shown) - len(_GAP) > width

    while is_too_wide() and len(shown) > 1:
        apart.append(max(shown, key=lambda index: widths[index]))
        shown.remove(apart[-1])
    # A name leads its row, and prose follows it.
    above = [index for index in sorted(apart) if columns[index] not in _PROSE][:1]
    below = [index for index in sorted(apart) if index not in above]
    indent = _INDENT if above else ""

    def aligned(row: Sequence[str], style: str = "") -> Text:
        line = Text(indent, style)
        for index in shown:
            room = " " * (widths[index] - cell_len(row[index]))
            cell = room + row[index] if columns[index] in _NUMBERS else row[index] + room
            line.append(cell, _COLOURS.get(row[index]) if columns[index] == "verdict" else None)
            line.append(_GAP)
        return line

    lines = [aligned(header, "bold")]
    for row in cells:
        lines += [Text(row[index]) for index in above if row[index]]
        lines.append(aligned(row))
        lines += [Text(_wrapped(row[i], width, _INDENT * 2)) for i in below if row[i]]
    console = Console(soft_wrap=True)
    with console.capture() as capture:
        console.print(*lines, sep="\n")
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def _wrapped(text: str, width: int, indent: str) -> str:
    return textwrap.fill(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


MEASUREMENT_COLUMNS = ("benchmark", "metric", "value", "better", "samples")


def measurement_cells(item: Measurement) -> tuple[str, ...]:
    value = words.amount(item.value, "" if item.unit == item.metric else item.unit)
    return item.name, item.metric, value, item.better or "", str(len(item.samples))


def measurements(items: Sequence[Measurement]) -> str:
    return table(MEASUREMENT_COLUMNS, map(measurement_cells, items)) if items else ""


def report(result: Report) -> str:
    quiet = [row for row in result.rows if row.verdict == "unchanged"]
    # Of the unchanged, those in which most could hide come first.
    ranks = {name: rank for rank, name in enumerate(reversed(result.uncleared))}
    quiet.sort(key=lambda row: ranks.get(row.name, len(ranks)))
    rows = [row for row in result.rows if row.verdict != "unchanged"] + quiet[:_MOST_QUIET_ROWS]
    is_narrow = _width() < _ROOM_FOR_ALL
    columns = [name for name in _REPORT_COLUMNS if not (is_narrow and name in ("noise", "trend"))]
    described = [_cells(row, result, is_narrow) for row in rows]
    parts = [table(columns, ([cells[name] for name in columns] for cells in described))]
    if len(quiet) > _MOST_QUIET_ROWS:
        parts.append(f"and {len(quiet) - _MOST_QUIET_ROWS} more unchanged; --json lists them")
    parts += ["", _wrapped(inert(f"{words.headline(result)}. {result.basis}"), _width(), "")]
    for sentence in causes.sentences(result):
        parts += ["", _wrapped(inert(sentence), _width(), "")]
    if result.count("regressed") and result.head.repeat:
        parts += ["", words.REPEAT, inert(f"{_INDENT}{result.head.repeat}")]
    return "\n".join(parts).lstrip("\n")


def _cells(row: Finding, result: Report, is_narrow: bool) -> dict[str, str]:
    reason = row.reason
    if row.verdict == "unchanged" and row.name in result.uncleared:
        reason = f"not cleared: {words.hidden(result.uncleared[row.name])}"
    elif row.cleared and row.verdict == "unchanged" and is_narrow:
        reason = ""
    return {
        "verdict": row.verdict,
        "benchmark": words.title(row),
        "before": words.amount(row.base, row.unit),
        "after": words.amount(row.head, row.unit),
        "change": words.change(row),
        "95% interval": words.interval(row),
        "noise": words.noise(row),
        "trend": words.trend(row),
        "reason": reason,
    }

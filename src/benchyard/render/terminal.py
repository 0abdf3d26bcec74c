"""Tables for standard output."""

import shutil
import sys
from collections.abc import Iterable, Sequence

from benchyard.analysis.report import Report
from benchyard.log import inert
from benchyard.model.measurement import Measurement
from benchyard.render import words

_COLOURS = {
    "regressed": "bold red",
    "broken": "bold red",
    "missing": "yellow",
    "inconclusive": "yellow",
    "improved": "green",
}
_NUMBERS = ("before", "after", "change", "noise", "value", "samples")
_MOST_QUIET_ROWS = 30


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Columns that are empty throughout are left out. Only a terminal gets colour and wrapping."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[" ".join(inert(cell).split()) for cell in row] for row in rows]
    shown = [index for index in range(len(columns)) if any(row[index] for row in cells)]
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for name in (columns[index] for index in shown):
        justify = "right" if name in _NUMBERS else "left"
        wraps = (
            name in ("benchmark", "reason", "metric", "ACTION") or columns[-1] == name == "commit"
        )
        grid.add_column(Text(inert(name)), justify=justify, overflow="fold", no_wrap=not wraps)  # type: ignore[arg-type]
    for row in cells:
        styles = (_COLOURS.get(row[i], "") if columns[i] == "verdict" else "" for i in shown)
        grid.add_row(*(Text(row[i], style) for i, style in zip(shown, styles, strict=True)))
    console = Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000)
    with console.capture() as capture:
        console.print(grid)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


MEASUREMENT_COLUMNS = ("benchmark", "metric", "value", "better", "samples")


def measurement_cells(item: Measurement) -> tuple[str, ...]:
    value = words.amount(item.value, "" if item.unit == item.metric else item.unit)
    return item.name, item.metric, value, item.better or "", str(len(item.samples))


def measurements(items: Sequence[Measurement]) -> str:
    return table(MEASUREMENT_COLUMNS, map(measurement_cells, items)) if items else ""


def report(result: Report) -> str:
    quiet = [row for row in result.rows if row.verdict == "unchanged"]
    hidden = set(quiet[_MOST_QUIET_ROWS:])
    rows = [
        (
            row.verdict,
            words.title(row),
            words.amount(row.base, row.unit),
            words.amount(row.head, row.unit),
            words.change(row),
            words.interval(row),
            words.noise(row),
            words.trend(row),
            row.reason,
        )
        for row in result.rows
        if row not in hidden
    ]
    columns = (
        "verdict",
        "benchmark",
        "before",
        "after",
        "change",
        "95% interval",
        "noise",
        "trend",
        "reason",
    )
    parts = [table(columns, rows)] if rows else []
    if hidden:
        parts.append(f"and {len(hidden)} more unchanged; --json lists them")
    return "\n".join((*parts, "", inert(f"{words.headline(result)}. {result.basis}"))).lstrip("\n")

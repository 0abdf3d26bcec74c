"""What the page that compares the branch with a release shows."""

from typing import Any

from benchyard.analysis.changes.since import Comparison
from benchyard.render import since
from benchyard.render.dashboard.data import rounded
from benchyard.render.dashboard.links import page_of

_NUMBERS = ("base", "head", "change", "low", "high")


def release_page(comparison: Comparison, dashboard: str | None) -> dict[str, Any]:
    """One comparison, with the Markdown that `since --markdown` prints for it."""
    timeline = comparison.timeline
    measured = comparison.base.place - comparison.unmeasured_before_base
    return {
        "base": {"name": comparison.base.name, "commit": comparison.base.commit},
        "head": {"name": comparison.head.name, "commit": comparison.head.commit},
        "measured": timeline.commits[measured],
        "counts": since.counts([comparison]),
        "remarks": since.remarks(comparison),
        "method": since.METHOD,
        "markdown": since.notes([comparison], dashboard),
        "rows": [
            {
                "id": page_of(timeline.suite, row.item.name),
                **{name: getattr(row.item, name) for name in ("name", "metric", "unit")},
                **{name: rounded(getattr(row, name)) for name in _NUMBERS},
                "verdict": row.verdict,
                "reason": row.reason,
            }
            for row in comparison.rows
        ],
    }

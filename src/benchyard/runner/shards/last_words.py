"""Reads what a process of pytest has left in its files when a test ended it.

The pytest plugin loads a copy into the user's Python, so it imports nothing of benchyard's.
"""

from __future__ import annotations

import os
from pathlib import Path

_LAST_BYTES = 1000  # of each of a test's two streams
_DUMP_LINES = 25
_FATAL = "Fatal Python error: "
_PYTEST_ITSELF = ("/_pytest/", "/pluggy/", "/xdist/", "/execnet/", "/pytest/", "<frozen runpy>")


def of(stem: Path) -> tuple[str, str]:
    """Why the process ended, if its files say so, and its stack dump with its last output."""
    dump = _end_of(Path(f"{stem}.dump"), None)
    parts = ["\n".join(_stacks_in(dump)[:_DUMP_LINES])]
    for stream in ("out", "err"):
        if output := _end_of(Path(f"{stem}.{stream}"), _LAST_BYTES):
            parts.append(f"Its last output on std{stream}:\n{output}")
    why = _end_of(Path(f"{stem}.stopped"), None)
    if not why and dump.startswith(_FATAL):
        why = f"its process crashed: {dump[len(_FATAL) :].splitlines()[0]}"
    return why, "\n\n".join(filter(None, parts))


def _stacks_in(dump: str) -> list[str]:
    """The lines of each thread's stack without pytest's own, the current thread first."""
    lines = []
    for thread in sorted(dump.split("\n\n"), key=lambda text: not text.startswith("Current")):
        own = [line for line in thread.splitlines() if not any(x in line for x in _PYTEST_ITSELF)]
        if len(own) > 1:  # more than its heading
            lines += own
    return lines


def _end_of(path: Path, size: int | None) -> str:
    if not path.exists():
        return ""
    with path.open("rb") as file:
        if size:
            file.seek(max(os.path.getsize(path) - size, 0))
        return file.read().decode(errors="replace").strip()

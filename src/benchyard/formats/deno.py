"""What `deno bench --json` prints."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from benchyard.formats.reader import (
    Source,
    at,
    first_of,
    gathered,
    list_of,
    measured,
    name_at,
    number,
    rows_of,
    text_at,
)
from benchyard.formats.twins import apart
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "deno"
HINT = "deno bench --json"


def read(source: Source) -> Iterator[Results]:
    for document in source.json.values:
        rows = rows_of(document, "benches")
        is_deno = (text_at(document, "runtime") or "").startswith("Deno/")
        if rows is None or not (
            is_deno or any({"origin", "results"} <= row.keys() for row in rows)
        ):
            continue
        files: dict[str, list[Measurement | Problem]] = {}
        for row in rows:
            url = text_at(row, "origin") or ""
            files.setdefault(url, []).extend(_measurements(url, row))
        for url, found in (files or {"": []}).items():
            yield gathered(apart(found), folder_of(url))


def folder_of(url: str) -> str | None:
    """The name of a file's folder. The rest of its path is the checkout's."""
    return first_of(unquote(url).split("/")[-2:-1]) or None


def prefix_of(url: str, group: str | None) -> str:
    """What stands before a benchmark's own name: `file > group > `."""
    *_, file = unquote(url).split("/")
    return "".join(f"{part} > " for part in (file, group) if part)


def _measurements(url: str, row: dict[str, Any]) -> Iterator[Measurement | Problem]:
    """Benchmarks that share a name share a row, with a result for each."""
    name = prefix_of(url, text_at(row, "group")) + name_at(row, "name")
    for result in list_of(row.get("results")) or [None]:
        mean = number(at(result, "ok", "avg"), f"the mean of {name}")
        if mean is None:
            yield Problem("error", name, text_at(result, "failed", "message") or "it failed")
        else:
            yield measured(name, "ns", [mean])

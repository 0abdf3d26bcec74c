"""Lists of commits and of work items, as files."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from benchyard.errors import InputError
from benchyard.files import write_whole
from benchyard.formats import MAX_BYTES
from benchyard.formats.reader import FormatError
from benchyard.formats.text import decode
from benchyard.model.schema import violation
from benchyard.model.work import WorkItem


def text_of(name: str) -> str:
    """Reads a file's text, or standard input if the name is `-`."""
    try:
        data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        return decode(data, MAX_BYTES)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except FormatError as error:
        raise InputError(f"{name}: {error}") from None


def read_items(name: str) -> list[WorkItem]:
    items = []
    for number, line in enumerate(text_of(name).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            fault = violation("work-item", row)
        except (ValueError, RecursionError):
            fault = "it is not JSON"
        if not fault and row["samples_want"] <= row["samples_have"]:
            fault = "samples_want must be above samples_have"
        if fault:
            raise InputError(
                f"{name}, line {number}: {fault}. Pass it on as `plan` or `detect` wrote it."
            )
        have = int(row["samples_have"])
        want = int(row["samples_want"])
        reason = row.get("reason") or f"{have}/{want} runs"
        commit = row["commit"].lower()
        items.append(WorkItem(commit, row["machine"], reason, have, want, row.get("suite")))
    return items


def write_items(items: Iterable[WorkItem], path: Path) -> None:
    if path.is_dir():
        raise InputError(f"--output {path} is a folder; name a file")
    write_whole(path, "".join(json.dumps(item.as_json()) + "\n" for item in items).encode())

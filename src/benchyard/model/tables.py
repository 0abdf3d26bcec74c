"""The tables that a store shows to SQL, in DuckDB and in ClickHouse. docs/data.md explains them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Kind = Literal["text", "text?", "whole", "whole?", "number", "numbers", "flag", "time"]
"""A column's type. With `?`, it may be null."""
Columns = Mapping[str, Kind]

_RUN: Columns = {
    "key": "text",
    "run_id": "text",
    "suite": "text",
    "commit": "text",
    "commit_time": "time",
    "ref_kind": "text",
    "ref": "text",
    "outcome": "text",
}
_MACHINE: Columns = {**_RUN, "machine": "text", "hardware_class": "text"}
_CASE: Columns = {
    **_RUN,
    "position": "whole",
    "config": "text",
    "group_name": "text",
    "name": "text",
    "status": "text",
    "seconds": "number",
    "attempts": "whole",
    "message": "text?",
    "text": "text?",
    "file": "text?",
    "line": "whole?",
    "source": "text",
}
COUNTS = ("cases", "passed", "skipped", "flaky", "failed", "files")

TABLES: Mapping[str, Columns] = {
    "runs": {
        **_MACHINE,
        **dict.fromkeys(("cpu", "os", "arch", "gpu", "gpu_driver", "gpu_runtime"), "text?"),
        **dict.fromkeys(("cores", "memory_bytes", "gpu_memory_bytes", "gpu_locked_mhz"), "whole?"),
        "job": "text?",
        "url": "text?",
    },
    "measurements": {
        **_MACHINE,
        "position": "whole",
        "name": "text",
        "metric": "text",
        "unit": "text",
        "better": "text?",
        "value": "number",
        "samples": "numbers",
        "disturbed": "flag",
    },
    "test_runs": {**_RUN, **dict.fromkeys(COUNTS, "whole"), "seconds": "number", "url": "text?"},
    "test_cases": _CASE,
    "test_highlights": _CASE,
}


@dataclass(frozen=True)
class Answer:
    """A query's result. Its values are those of JSON, and a time is ISO text."""

    columns: Sequence[str]
    rows: Iterator[Sequence[Any]]

    def dicts(self) -> Iterator[dict[str, Any]]:
        """The rows by column name. A name that is repeated gets a `_`."""
        names: list[str] = []
        for name in self.columns:
            while name in names:
                name += "_"
            names.append(name)
        return (dict(zip(names, row, strict=True)) for row in self.rows)


class Engine(Protocol):
    def ask(self, sql: str) -> Answer: ...

"""A sharded run: the one plan that all its shards work from, and what each reports back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

from benchyard.model.run import Hardware, digest
from benchyard.model.runfile import FORMAT_VERSION, MARKER, parse_row
from benchyard.model.schema import violation

PLAN_FILE, RESULT_FILE = "benchyard-plan.json", "benchyard-shard.json"
LOG_FILE, REPORTS, RUN_FILE = "output.log", "reports", "run.jsonl"
MOST_SHARDS = 256  # the jobs of one matrix

Split = Literal["auto", "gtest", "pytest", "variables", "list", "each", "benchmarks"]
Status = Literal["passed", "failed", "crashed", "timed out", "cancelled", "not run", "missing"]


@dataclass(frozen=True)
class Task:
    """`weights` are the stored microseconds of its tests, and `usual` those of any other.

    `command` is a bash script or, for benchmarks, their folder. `items` is then their pattern.
    """

    name: str
    command: str
    split: Split = "auto"
    count: int = 1
    items: tuple[str, ...] = ()
    filter: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    directory: str = "."
    priority: int = 100
    dimensions: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()
    timeout: float | None = None
    silence: float | None = None
    retries: int = 0
    weights: Mapping[str, int] = field(default_factory=dict)
    usual: int = 1
    expected_seconds: float | None = None
    """Of each shard."""
    key: str | None = None
    """Under which a pass may be kept for reuse."""
    reused: str | None = None
    """The stored pass that stands for it."""


@dataclass(frozen=True)
class Shard:
    task: Task
    index: int

    @property
    def id(self) -> str:
        return f"{self.task.name}-{self.index + 1}"

    @property
    def runs_on(self) -> object:
        labels = [label for label in self.task.dimensions if not label.startswith("group=")]
        groups = [label[6:] for label in self.task.dimensions if label not in labels]
        return {"group": groups[-1], **({"labels": labels} if labels else {})} if groups else labels

    @property
    def title(self) -> str:
        return f"{self.task.name} {self.index + 1}/{self.task.count}"


@dataclass(frozen=True)
class Plan:
    """`bundles` is the store of its files, or None if they lie beside it.

    The shards of one that `is_remote` was sent from a laptop, and report to that store.
    """

    name: str
    made: int
    salt: str
    tasks: tuple[Task, ...]
    bundle: str | None = None
    bundles: str | None = None
    commit: str | None = None
    is_fork: bool = False
    is_remote: bool = False

    @cached_property
    def id(self) -> str:
        return digest(asdict(self), length=32)

    @property
    def shards(self) -> list[Shard]:
        """Those to run: the most urgent first, then the longest."""
        due = (task for task in self.tasks if not task.reused)
        ordered = sorted(due, key=lambda task: (task.priority, -(task.expected_seconds or 1e99)))
        return [Shard(task, index) for task in ordered for index in range(task.count)]


@dataclass(frozen=True)
class ShardResult:
    """`listing` is a digest of all the tests that it saw, if it chose its own from a list."""

    plan: str
    shard: str
    attempt: int
    status: Status
    message: str = ""
    exit_code: int | None = None
    seconds: float = 0.0
    setup_seconds: float = 0.0
    tries: int = 0
    tests: int = 0
    listing: str | None = None
    ignored_split: bool = False
    warnings: Sequence[str] = ()
    runner: str = ""
    hardware: Hardware = Hardware()
    url: str | None = None


def encode(value: Plan | ShardResult) -> bytes:
    own = {"id": value.id} if isinstance(value, Plan) else {}
    return json.dumps({MARKER: FORMAT_VERSION, **own, **asdict(value)}).encode() + b"\n"


def _tuples(row: dict[str, Any]) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in row.items() if k != MARKER}


def decode_plan(data: bytes) -> Plan:
    """Raises `ValueError` for anything but a whole plan."""
    row = _tuples(parse_row(data.decode(), 1))
    try:
        stated = row.pop("id")
        plan = Plan(**{**row, "tasks": tuple(Task(**_tuples(task)) for task in row["tasks"])})
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"a field is missing or unknown ({error})") from None
    if plan.id != stated:
        raise ValueError("it was changed after it was made, or is from another benchyard")
    return plan


def decode_result(data: bytes) -> ShardResult:
    """Raises `ValueError` for anything but a whole result."""
    row = parse_row(data.decode(), 1)
    if fault := violation("shard", row):
        raise ValueError(fault)
    known = {name: row[name] for name in ShardResult.__dataclass_fields__ if name in row}
    hardware = {name: row.get("hardware", {}).get(name) for name in vars(Hardware())}
    return ShardResult(**{**known, "hardware": Hardware(**hardware)})

"""A sharded run: the one plan that all its shards work from, and what each reports back."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from benchyard.model.cases import FailOn
from benchyard.model.quarantine import names_test
from benchyard.model.run import Hardware, digest
from benchyard.model.runfile import FORMAT_VERSION, MARKER, parse_row
from benchyard.model.schema import violation

PLAN_FILE = "benchyard-plan.json"
# What a shard leaves in its folder.
RESULT_FILE = "benchyard-shard.json"
LOG_FILE = "output.log"
REPORTS = "reports"
RUN_FILE = "run.jsonl"
BROUGHT_BACK = "files.zip"

MOST_SHARDS = 256  # the jobs of one matrix
_GROUP = "group="  # among a task's dimensions, it names a runner group
USUAL_RESTARTS = 10
# An older benchyard refuses a field that it does not know, so these are stored only where set.
_ADDED_TO_PLAN = ("job", "fail_on", "fail_on_flaky", "excusable", "quarantine")
_ADDED_TO_TASK = (
    *("test_timeout", "restarts", "keep_together", "bring_back"),
    *("spans", "starts", "failed_lately", "knows_all"),
)

Split = Literal[
    "auto",
    "gtest",
    "pytest",
    "ctest",
    "go",
    "jest",
    "vitest",
    "nextest",
    "variables",
    "list",
    "each",
    "benchmarks",
]
Together = Literal["group", "class", "file"]
"""Which tests share a shard: only those that say so themselves, or also a class or a file."""
Status = Literal["passed", "failed", "crashed", "timed out", "cancelled", "not run", "missing"]


@dataclass(frozen=True)
class Task:
    """One command, and how it is split.

    `weights` are the stored microseconds of its tests, and `usual` those of any other test.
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
    test_timeout: float | None = None
    restarts: int = USUAL_RESTARTS
    keep_together: Together = "group"
    bring_back: tuple[str, ...] = ()
    spans: Mapping[str, int] = field(default_factory=dict)
    """The microseconds in which a package or file runs its tests, where its runner tells that."""
    starts: Mapping[str, int] = field(default_factory=dict)
    """The microseconds before a package's first test; under "", before a shard's."""
    failed_lately: tuple[str, ...] = ()
    knows_all: bool = False
    """`weights` has every stored test, so any other is new."""


@dataclass(frozen=True)
class Shard:
    task: Task
    index: int

    @property
    def id(self) -> str:
        return f"{self.task.name}-{self.index + 1}"

    @property
    def runs_on(self) -> object:
        """The job's `runs-on`: a list of labels or, with a runner group, a mapping."""
        dimensions = self.task.dimensions
        labels = [each for each in dimensions if not each.startswith(_GROUP)]
        groups = [each.removeprefix(_GROUP) for each in dimensions if each.startswith(_GROUP)]
        if not groups:
            return labels
        return {"group": groups[-1], "labels": labels} if labels else {"group": groups[-1]}

    @property
    def title(self) -> str:
        return f"{self.task.name} {self.index + 1}/{self.task.count}"


@dataclass(frozen=True)
class Plan:
    """The tasks of one sharded run.

    `bundles` is the store of its files, or None if they lie beside it. One that `is_remote` was
    sent from a laptop, and its shards report to that store.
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
    job: str | None = None
    """What stands for its job in the default name of its tests' suite, if the user gave no name."""
    fail_on: FailOn = "any"
    fail_on_flaky: bool = True
    excusable: tuple[str, ...] = ()
    """The keys of the tests whose failure history may excuse."""
    quarantine: tuple[str, ...] = ()
    """The patterns of the tests that are quarantined."""

    def may_excuse(self, task: Task, key: str) -> bool:
        """Whether `collect` may let a failure of this test pass."""
        group, _, name = key.partition("::")
        test = task.name, group, name
        return key in self.excusable or any(names_test(each, test) for each in self.quarantine)

    @cached_property
    def row(self) -> dict[str, Any]:
        """The fields as they are stored. A plan that was read keeps the row that it had."""
        row = _without_unset(asdict(self), Plan("", 0, "", ()), _ADDED_TO_PLAN)
        tasks = [_without_unset(task, Task("", ""), _ADDED_TO_TASK) for task in row["tasks"]]
        return {**row, "tasks": tasks}

    @cached_property
    def id(self) -> str:
        """A digest of the stored row, so that it stays the same when this class gains a field."""
        return digest(self.row, length=32)

    @property
    def shards(self) -> list[Shard]:
        """The shards to run: the most urgent first, then the longest."""
        due = (task for task in self.tasks if not task.reused)
        ordered = sorted(
            due, key=lambda task: (task.priority, -(task.expected_seconds or math.inf))
        )
        return [Shard(task, index) for task in ordered for index in range(task.count)]


def _without_unset(row: dict[str, Any], bare: Plan | Task, names: Sequence[str]) -> dict[str, Any]:
    """The row without those of `names` that have the value which they have in `bare`."""
    unset = {name for name in names if row[name] == getattr(bare, name)}
    return {name: value for name, value in row.items() if name not in unset}


@dataclass(frozen=True)
class ShardResult:
    """What one shard reports back.

    `listing` is a digest of all the tests that it saw, if it chose its own from a list.
    """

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
    doubt: str = ""
    """Why its failed tests may not be all that is wrong."""
    is_excusable: bool = False
    """It failed only for tests that `collect` may let pass, so its job did not fail."""
    split: str = ""
    """The split that it used, which `auto` leaves to it."""
    restarts: int = 0
    began: float | None = None
    """When it began to fetch its files, in seconds since 1970."""
    listing_seconds: float = 0.0
    spans: Mapping[str, float] = field(default_factory=dict)
    starts: Mapping[str, float] = field(default_factory=dict)
    """These two are as in a task, but in seconds."""

    @property
    def fails_its_job(self) -> bool:
        return self.status != "passed" and not self.is_excusable


class JobTimes(NamedTuple):
    """A job on GitHub. Its times are in seconds since 1970."""

    name: str
    runner: str
    queued: float
    started: float
    ended: float | None


def encode(value: Plan | ShardResult) -> bytes:
    row = {"id": value.id, **value.row} if isinstance(value, Plan) else asdict(value)
    return json.dumps({MARKER: FORMAT_VERSION, **row}).encode() + b"\n"


def _with_tuples(row: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(each) if isinstance(each, list) else each for name, each in row.items()}


def decode_plan(data: bytes) -> Plan:
    """Reads a plan, and raises `ValueError` for anything but a whole one.

    A field that an older plan lacks gets its default. One that we do not know is refused, since
    it might say which tests to run.
    """
    row = parse_row(data.decode(), 1)
    row.pop(MARKER, None)
    try:
        stated_id = row.pop("id")
        tasks = tuple(Task(**_with_tuples(task)) for task in row["tasks"])
        plan = Plan(**{**_with_tuples(row), "tasks": tasks})
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"a field is missing or unknown ({error})") from None
    vars(plan)["row"] = row  # where `cached_property` keeps it
    if plan.id != stated_id:
        raise ValueError("it was changed after it was made, or is from another benchyard")
    return plan


def decode_result(data: bytes) -> ShardResult:
    """Reads a shard's result, and raises `ValueError` for anything but a whole one."""
    row = parse_row(data.decode(), 1)
    if fault := violation("shard", row):
        raise ValueError(fault)
    known = {name: row[name] for name in ShardResult.__dataclass_fields__ if name in row}
    hardware = {name: row.get("hardware", {}).get(name) for name in vars(Hardware())}
    return ShardResult(**{**known, "hardware": Hardware(**hardware)})

"""Accounts for every shard of a plan. Only the plan says which shards there are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchyard.model.measurement import Problem, ProblemKind
from benchyard.model.shards import Plan, Shard, ShardResult, Status, Task

_KINDS: dict[Status, ProblemKind] = {"crashed": "signal", "timed out": "timeout"}
_MOST_STRAYS_NAMED = 10


@dataclass(frozen=True)
class Entry:
    """A shard of the plan, with the result that counts for it."""

    shard: Shard
    result: ShardResult
    newest: int | None = None
    """That result's place among those that arrived; None if none did."""
    is_repeat: bool = False
    """It ran the same tests as another shard, so its reports do not count."""

    @property
    def has_passed(self) -> bool:
        return self.result.status == "passed"

    @property
    def problem(self) -> Problem | None:
        """Why the shard failed, if its reports do not show that by themselves."""
        result = self.result
        if result.status == "passed" or not result.message:
            return None
        said = f"{result.status}: {result.message}"
        return Problem(_KINDS.get(result.status, "exit"), f"shard {self.shard.title}", said)


@dataclass(frozen=True)
class Account:
    """How a plan's shards ended, failures first. `problems` and `warnings` are of whole tasks."""

    plan: Plan
    entries: tuple[Entry, ...]
    problems: tuple[Problem, ...]
    warnings: tuple[str, ...]

    @property
    def failed(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.has_passed]

    def has_passed(self, task: Task) -> bool:
        is_blamed = any(problem.subject in (task.name, "the jobs") for problem in self.problems)
        return not is_blamed and all(entry.shard.task is not task for entry in self.failed)


def account(plan: Plan, results: Sequence[ShardResult], jobs: str | None = None) -> Account:
    """Pairs each shard with its result. `jobs` is how GitHub says that the shards' jobs ended."""
    entries: list[Entry] = []
    problems = []
    warnings = []
    for task in plan.tasks:
        if task.reused:
            continue
        own = [_entry(plan, Shard(task, index), results) for index in range(task.count)]
        arrived = [entry.result for entry in own if entry.newest is not None]
        all_listed = all(entry.has_passed and entry.result.listing for entry in own)
        if task.count > 1 and arrived and all(result.ignored_split for result in arrived):
            warnings.append(
                f"{task.name} showed no sign of heeding GTEST_SHARD_INDEX, so each shard may have "
                "run everything. Set `split`, or have the command create the file that "
                "$GTEST_SHARD_STATUS_FILE names."
            )
            own = _with_repeats_marked(own)
        elif len({result.listing for result in arrived if result.listing}) > 1:
            why = (
                "its shards found different tests, so some may not have run. Give each test a "
                "name that is the same in every process and on every runner."
            )
            problems.append(Problem("error", task.name, why))
        elif all_listed and not any(result.tests for result in arrived):
            problems.append(Problem("error", task.name, "it has no tests; check its filter"))
        warnings += dict.fromkeys(f"{task.name}: {text}" for r in arrived for text in r.warnings)
        entries += own

    if strays := sorted({result.shard for result in results if result.plan != plan.id}):
        named = ", ".join(strays[:_MOST_STRAYS_NAMED])
        warnings.append(f"Results of another plan were left out: {named}")
    is_explained = jobs == "failure" and any(entry.result.fails_its_job for entry in entries)
    is_said = any(entry.problem for entry in entries)
    if entries and jobs not in (None, "success") and not (is_explained or is_said):
        why = (
            f"GitHub says `{jobs}` and no shard's result explains that, so a job may have "
            "died before it replaced its older result. Run the failed jobs again."
        )
        problems.append(Problem("exit", "the jobs", why))
    return Account(plan, tuple(_failures_first(entries)), tuple(problems), tuple(warnings))


def _failures_first(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.has_passed)


def _entry(plan: Plan, shard: Shard, results: Sequence[ShardResult]) -> Entry:
    """Finds a shard's newest result. Of two copies of one attempt, one that failed counts."""
    named = [
        Entry(shard, r, newest=place) for place, r in enumerate(results) if r.shard == shard.id
    ]
    if ours := [entry for entry in named if entry.result.plan == plan.id]:
        return max(_failures_first(ours), key=lambda entry: entry.result.attempt)
    why = "it reported for another plan" if named else "it never reported"
    return Entry(shard, ShardResult(plan.id, shard.id, 0, "missing", why))


def _with_repeats_marked(entries: list[Entry]) -> list[Entry]:
    """Marks as repeats all but one of the shards that ran the same tests. A failed one is kept."""
    marked = []
    seen = set()
    for entry in _failures_first(entries):
        marked.append(replace(entry, is_repeat=entry.result.listing in seen))
        if entry.result.listing is not None:
            seen.add(entry.result.listing)
    return marked

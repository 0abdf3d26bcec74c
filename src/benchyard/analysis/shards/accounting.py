"""Accounts for every shard of a plan. Only the plan says which shards there are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchyard.model.measurement import Problem, ProblemKind
from benchyard.model.shards import Plan, Shard, ShardResult, Status, Task

_KINDS: dict[Status, ProblemKind] = {"crashed": "signal", "timed out": "timeout"}


@dataclass(frozen=True)
class Entry:
    """`newest` is its result's place in the list. A repeat's reports do not count."""

    shard: Shard
    result: ShardResult
    newest: int | None = None
    is_repeat: bool = False

    @property
    def problem(self) -> Problem | None:
        """What the reports do not show by themselves."""
        result = self.result
        if result.status == "passed" or not result.message:
            return None
        said = f"{result.status}: {result.message}"
        return Problem(_KINDS.get(result.status, "exit"), f"shard {self.shard.title}", said)


@dataclass(frozen=True)
class Account:
    """Failures first. `problems` and `warnings` are of whole tasks."""

    plan: Plan
    entries: tuple[Entry, ...]
    problems: tuple[Problem, ...]
    warnings: tuple[str, ...]

    @property
    def failed(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.result.status != "passed"]

    def has_passed(self, task: Task) -> bool:
        is_blamed = any(problem.subject in (task.name, "the jobs") for problem in self.problems)
        return not is_blamed and all(entry.shard.task is not task for entry in self.failed)


def account(plan: Plan, results: Sequence[ShardResult], jobs: str | None = None) -> Account:
    """`jobs` is how GitHub says that the shards' jobs ended."""
    entries, problems, warnings = [], [], []
    for task in (task for task in plan.tasks if not task.reused):
        own = [_entry(plan, Shard(task, index), results) for index in range(task.count)]
        arrived = [entry.result for entry in own if entry.newest is not None]
        if task.count > 1 and arrived and all(result.ignored_split for result in arrived):
            warnings.append(
                f"{task.name} showed no sign of heeding GTEST_SHARD_INDEX, so each shard may have "
                "run everything. Set `split`, or have the command create the file that "
                "$GTEST_SHARD_STATUS_FILE names."
            )
            own = _once(own)
        elif len({result.listing for result in arrived if result.listing}) > 1:
            why = (
                "its shards found different tests, so some may not have run. Give each test a "
                "name that is the same in every process and on every runner."
            )
            problems.append(Problem("error", task.name, why))
        elif all(e.result.status == "passed" and e.result.listing for e in own) and not any(
            result.tests for result in arrived
        ):
            problems.append(Problem("error", task.name, "it has no tests; check its filter"))
        warnings += dict.fromkeys(f"{task.name}: {text}" for r in arrived for text in r.warnings)
        entries += own
    if strays := sorted({result.shard for result in results if result.plan != plan.id}):
        warnings.append(f"Results of another plan were left out: {', '.join(strays[:10])}")
    entries.sort(key=lambda entry: entry.result.status == "passed")
    if entries and entries[0].result.status == "passed" and jobs not in (None, "success"):
        why = (
            f"each shard has a result that passed, but GitHub says `{jobs}`, so a job may have "
            "died before it replaced its older result. Run the failed jobs again."
        )
        problems.append(Problem("exit", "the jobs", why))
    return Account(plan, tuple(entries), tuple(problems), tuple(warnings))


def _entry(plan: Plan, shard: Shard, results: Sequence[ShardResult]) -> Entry:
    named = [place for place, result in enumerate(results) if result.shard == shard.id]
    # Of two copies of one attempt, one that failed counts.
    ours = sorted(
        (place for place in named if results[place].plan == plan.id),
        key=lambda place: (-results[place].attempt, results[place].status == "passed"),
    )
    if not ours:
        why = "it reported for another plan" if named else "it never reported"
        return Entry(shard, ShardResult(plan.id, shard.id, 0, "missing", why))
    return Entry(shard, results[ours[0]], ours[0])


def _once(entries: list[Entry]) -> list[Entry]:
    """Of shards that ran the very same tests, the reports of one count: a failed one's, if any."""
    kept, seen = [], set()
    for entry in sorted(entries, key=lambda entry: entry.result.status == "passed"):
        kept.append(replace(entry, is_repeat=entry.result.listing in seen))
        seen |= {entry.result.listing} - {None}
    return kept

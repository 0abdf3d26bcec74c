"""A plan, and the account of its shards."""

from collections.abc import Mapping
from typing import Any

from benchyard.analysis.shards.accounting import Account
from benchyard.analysis.shards.profiles import Profile
from benchyard.log import inert
from benchyard.model.shards import Plan, Shard, ShardResult
from benchyard.render import markdown, terminal
from benchyard.render.words import amount, plural

PLAN_COLUMNS = ("task", "shards", "each", "runner", "split")
_COLUMNS = ("shard", "status", "time", "tests", "runner", "reason")
_PROFILE_COLUMNS = ("shard", "queue", "set-up", "files", "listing", "tests", "upload")
_NOT_IN_JSON = ("plan", "listing", "spans", "starts")
_MOST_NAMED = 5


def plan_rows(plan: Plan) -> list[tuple[str, ...]]:
    return [
        (
            task.name,
            "reused" if task.reused else str(task.count),
            "" if task.reused else amount(task.expected_seconds, "s"),
            ", ".join(task.dimensions),
            "by stored durations" if task.weights else "evenly; no durations are stored",
        )
        for task in plan.tasks
    ]


def _reason(result: ShardResult) -> str:
    notes = []
    if result.message:
        notes.append(result.message)
    elif result.is_excusable:
        notes.append("a test failed that may be excused")
    elif result.status == "failed":
        notes.append("a test failed")
    if result.restarts:
        notes.append(plural(result.restarts, "restart"))
    if result.tries > 1:
        notes.append(f"{result.tries} tries")
    if result.attempt > 1:
        notes.append(f"attempt {result.attempt}")
    return "; ".join(notes)


def line(shard: Shard, result: ShardResult) -> str:
    reason = _reason(result)
    start = f"{shard.title} {result.status} after {result.seconds:.1f} s on {result.runner}"
    return f"{start}: {reason}" if reason else start


def as_json(shard: Shard, result: ShardResult) -> dict[str, Any]:
    own = {name: value for name, value in vars(result).items() if name not in _NOT_IN_JSON}
    return {**own, "task": shard.task.name, "index": shard.index, "hardware": vars(result.hardware)}


def _rows(found: Account) -> list[tuple[str, ...]]:
    return [
        (
            entry.shard.title,
            entry.result.status,
            f"{entry.result.seconds:.1f} s" if entry.newest is not None else "",
            f"{entry.result.tests:,}" if entry.result.tests else "",
            entry.result.runner,
            _reason(entry.result),
        )
        for entry in found.entries
    ]


def table(found: Account) -> str:
    return terminal.table(_COLUMNS, _rows(found)) if found.entries else ""


def _profile_rows(found: Account, profiles: Mapping[str, Profile]) -> list[tuple[str, ...]]:
    return [
        (shard.title, *("" if each is None else f"{each:.1f} s" for each in profiles[shard.id]))
        for shard in found.plan.shards
        if shard.id in profiles
    ]


def profile_table(found: Account, profiles: Mapping[str, Profile]) -> str:
    return terminal.table(_PROFILE_COLUMNS, _profile_rows(found, profiles)) if profiles else ""


def profile_summary(found: Account, profiles: Mapping[str, Profile]) -> str:
    if not profiles:
        return ""
    rows = markdown.table(_PROFILE_COLUMNS, _profile_rows(found, profiles))
    return f"\n#### Where the time went\n\n{rows}"


def _levels(found: Account) -> list[str]:
    """Says what counts as a test, where one may hold others."""
    tasks = (entry.shard.task.name for entry in found.entries if entry.result.split == "ctest")
    return [
        f"{task} counts each test of CTest's as one, whatever runs inside it"
        for task in dict.fromkeys(tasks)
    ]


def _verdict(found: Account, is_red: bool) -> str:
    total = plural(len(found.entries), "shard")
    if found.failed and not is_red:
        return f"{total} passed, apart from excused failures in {len(found.failed)}"
    if failed := found.failed:
        names = ", ".join(
            f"{entry.shard.title} ({entry.result.status})" for entry in failed[:_MOST_NAMED]
        )
        if len(failed) > _MOST_NAMED:
            names += " and more"
        return f"{len(failed)} of {total} did not pass: {names}"
    if is_red:
        return f"{total} exited well, but the run has not passed"
    return f"{total} passed" if found.entries else "Nothing had to run"


def _reuses(reused: Mapping[str, str]) -> list[str]:
    return [
        f"{name} was not run: its pass is reused from {where}" for name, where in reused.items()
    ]


def headline(found: Account, reused: Mapping[str, str], *, is_red: bool) -> str:
    return inert("\n".join((*_levels(found), *_reuses(reused), _verdict(found, is_red))))


def summary(found: Account, reused: Mapping[str, str], *, is_red: bool) -> str:
    text = f"### {'🔴' if is_red else '🟢'} {markdown.text(_verdict(found, is_red))}\n\n"
    text += "".join(f"- {markdown.text(note)}\n" for note in _levels(found))
    text += "".join(f"- ♻️ {markdown.text(note)}\n" for note in _reuses(reused))
    text += "".join(f"- ⚠️ {markdown.text(note)}\n" for note in found.warnings)
    rows = markdown.table(_COLUMNS, _rows(found))
    if rows and not is_red:
        rows = f"<details><summary>Shards</summary>\n\n{rows}\n</details>\n"
    return f"{text}\n{rows}"

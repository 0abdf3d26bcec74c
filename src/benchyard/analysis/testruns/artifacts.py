"""Which of a workflow run's artifacts to fetch, whose they are, and which are missing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchyard.model.config import matches
from benchyard.model.fetched import attempt_in
from benchyard.model.measurement import Problem

_JOB_ID = re.compile(r"_(\d+)(?:\.zip)?$")


@dataclass(frozen=True)
class Artifact:
    """`id` is GitHub's, or a key in S3. Times are ISO text in UTC."""

    id: int | str
    name: str
    attempt: int | None = None
    created: str = ""
    is_expired: bool = False
    size: int = 0
    digest: str | None = None


@dataclass(frozen=True)
class JobRun:
    id: int
    name: str
    attempt: int
    started: str = ""
    is_skipped: bool = False


@dataclass(frozen=True)
class Rules:
    """`configs` and `pairings` give patterns on jobs' names a name, and an artifact."""

    patterns: Sequence[str] = ()
    configs: Sequence[tuple[str, re.Pattern[str]]] = ()
    pairings: Sequence[tuple[str, re.Pattern[str]]] = ()
    all_attempts: bool = False


@dataclass(frozen=True)
class Wanted:
    artifact: Artifact
    slot: str
    attempt: int
    config: str
    is_newest: bool = True


@dataclass
class Choice:
    wanted: list[Wanted] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _first_attempts(jobs: Sequence[JobRun]) -> dict[int, int]:
    """GitHub copies a job that was not run again into the new attempt, with its old start."""
    first: dict[tuple[str, str], int] = {}
    for job in sorted(jobs, key=lambda job: job.attempt):
        first.setdefault((job.name, job.started or str(job.id)), job.attempt)
    return {job.id: first[job.name, job.started or str(job.id)] for job in jobs}


def _job_of(name: str, jobs: Sequence[JobRun], rules: Rules) -> tuple[str | None, int | None]:
    """Its name, and its id if the artifact's name has that."""
    if (found := _JOB_ID.search(name)) and (
        own := [job for job in jobs if job.id == int(found[1])]
    ):
        return own[0].name, own[0].id
    for template, pattern in rules.pairings:
        for job in jobs:
            if (parts := pattern.search(job.name)) and matches(parts.expand(template), name):
                return job.name, None
    return None, None


def choose(
    artifacts: Sequence[Artifact], jobs: Sequence[JobRun], attempt: int, rules: Rules
) -> Choice:
    ran_in, choice = _first_attempts(jobs), Choice()
    starts: dict[int, str] = {}
    for job in jobs:
        if job.started and ran_in[job.id] == job.attempt:
            starts[job.attempt] = min(starts.get(job.attempt, job.started), job.started)
    last_run = {
        j.name: ran_in[j.id]
        for j in sorted(jobs, key=lambda j: j.attempt)
        if j.attempt <= attempt and not j.is_skipped
    }

    def config_of(name: str) -> str | None:
        found = (config for config, pattern in rules.configs if pattern.search(name))
        return next(found, None) if rules.configs else ""

    slots: dict[str, dict[tuple[int, str], Wanted]] = {}
    # Of two with one name the later wins: GitHub's newest, then S3's, which does not expire.
    for artifact in sorted(
        artifacts, key=lambda a: (isinstance(a.id, str), len(str(a.id)), str(a.id))
    ):
        if rules.patterns and not any(matches(p, artifact.name) for p in rules.patterns):
            continue
        stated, bare = attempt_in(artifact.name)
        owner, job_id = _job_of(artifact.name, jobs, rules)
        by_time = max((n for n, start in starts.items() if start <= artifact.created), default=1)
        own = stated or artifact.attempt or (ran_in[job_id] if job_id else by_time)
        slot = owner or bare.removesuffix(".zip")
        if own <= attempt and (config := config_of(slot)) is not None:
            slots.setdefault(slot, {})[own, bare.removesuffix(".zip")] = Wanted(
                artifact, slot, own, config
            )

    for slot, found in slots.items():
        newest = max(own for own, _ in found)
        if last_run.get(slot, 0) > newest:
            why = (
                f"it ran again in attempt {last_run[slot]} and uploaded nothing; its older "
                "report is left out"
            )
            choice.problems.append(Problem("stale", slot, why))
            continue
        for each in found.values():
            if each.attempt == newest or rules.all_attempts:
                choice.wanted.append(
                    Wanted(each.artifact, slot, each.attempt, each.config, each.attempt == newest)
                )

    expected = [pattern for _, pattern in (*rules.configs, *rules.pairings)]
    silent = [name for name in last_run if name not in slots]
    if rules.pairings or slots.keys() & last_run.keys() or not slots:
        due = [
            name
            for name in silent
            if any(pattern.search(name) for pattern in expected) and config_of(name) is not None
        ]
        choice.problems += [Problem("nothing", name, "this job uploaded no report") for name in due]
        if silent and slots and not expected:
            choice.warnings.append(
                f"These jobs uploaded no report: {', '.join(silent[:20])}. If they must, name "
                "them in configs."
            )
    if (unowned := slots.keys() - last_run.keys()) and max(last_run.values(), default=1) > 1:
        choice.warnings.append(
            f"Jobs were run again, and {len(unowned)} artifacts match no job, so an older report "
            "may stand in for a missing one. End their names in _<job id>, or see pair."
        )
    for name in dict.fromkeys(name for name, _ in rules.configs):
        if not any(each.config == name for each in choice.wanted):
            choice.problems.append(Problem("nothing", name, "this configuration has no report"))
    return choice

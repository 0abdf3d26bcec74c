"""Decides which of a workflow run's artifacts to fetch, whose they are, and which are missing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from benchyard.model.fetched import attempt_in
from benchyard.model.measurement import Problem
from benchyard.model.patterns import matches

_JOB_ID = re.compile(r"_(\d+)(?:\.zip)?$")
_MOST_JOBS_NAMED = 20  # in a warning


@dataclass(frozen=True)
class Artifact:
    """An upload of a workflow run. `id` is GitHub's, or a key in S3. Times are ISO text in UTC."""

    id: int | str
    name: str
    attempt: int | None = None
    created: str = ""
    is_expired: bool = False
    size: int = 0
    digest: str | None = None


@dataclass(frozen=True)
class JobRun:
    """A job, as one attempt of the workflow run lists it."""

    id: int
    name: str
    attempt: int
    started: str = ""
    ended: str = ""
    conclusion: str | None = None
    """None until it has ended."""
    steps: Sequence[str] = ()
    """Their names."""

    @property
    def has_run(self) -> bool:
        return self.conclusion not in (None, "skipped")


@dataclass(frozen=True)
class Rules:
    """What the user said about which artifacts count, and whose they are."""

    patterns: Sequence[str] = ()
    """An artifact's name must match one of these, if there are any."""
    configs: Sequence[tuple[str, re.Pattern[str]]] = ()
    """Each configuration's name, with a pattern for the names of its jobs."""
    pairings: Sequence[tuple[str, re.Pattern[str]]] = ()
    """Each a template for an artifact's name, with a pattern for the jobs that upload it."""
    all_attempts: bool = False

    def config_of(self, slot: str) -> str | None:
        """A slot's configuration: empty if none are set, and None if it is in none of them."""
        if not self.configs:
            return ""
        return next((config for config, pattern in self.configs if pattern.search(slot)), None)


@dataclass(frozen=True)
class Wanted:
    """An artifact to fetch."""

    artifact: Artifact
    slot: str
    """The name of its job, or else its own name without an attempt's number."""
    attempt: int
    config: str
    is_newest: bool = True


@dataclass
class Choice:
    wanted: list[Wanted] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def choose(
    artifacts: Sequence[Artifact], jobs: Sequence[JobRun], attempt: int, rules: Rules
) -> Choice:
    """Chooses each slot's newest artifacts up to `attempt`, and says which are stale or missing."""
    ran_in = _first_attempts(jobs)
    last_run = {
        job.name: ran_in[job.id]
        for job in sorted(jobs, key=lambda job: job.attempt)
        if job.attempt <= attempt and job.has_run
    }
    slots = _by_slot(artifacts, jobs, ran_in, attempt, rules)

    choice = Choice()
    for slot, uploads in slots.items():
        newest = max(upload.attempt for upload in uploads)
        if last_run.get(slot, 0) > newest:
            why = (
                f"it ran again in attempt {last_run[slot]} and uploaded nothing; its older "
                "report is left out"
            )
            choice.problems.append(Problem("stale", slot, why))
            continue
        for upload in uploads:
            if upload.attempt == newest or rules.all_attempts:
                choice.wanted.append(replace(upload, is_newest=upload.attempt == newest))

    silent = [name for name in last_run if name not in slots]
    # If there are artifacts and none has a known job, any job may have uploaded them.
    if rules.pairings or slots.keys() & last_run.keys() or not slots:
        expected = [pattern for _, pattern in (*rules.configs, *rules.pairings)]
        for name in silent:
            is_expected = any(pattern.search(name) for pattern in expected)
            if is_expected and rules.config_of(name) is not None:
                choice.problems.append(Problem("nothing", name, "this job uploaded no report"))
        if silent and slots and not expected:
            choice.warnings.append(
                f"These jobs uploaded no report: {', '.join(silent[:_MOST_JOBS_NAMED])}. If they "
                "must, name them in configs."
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


def _first_attempts(jobs: Sequence[JobRun]) -> dict[int, int]:
    """The attempt in which each job really ran, by its id.

    GitHub copies a job that was not run again into the new attempt, with its old start.
    """
    first: dict[tuple[str, str], int] = {}
    for job in sorted(jobs, key=lambda job: job.attempt):
        first.setdefault((job.name, job.started or str(job.id)), job.attempt)
    return {job.id: first[job.name, job.started or str(job.id)] for job in jobs}


def _by_slot(
    artifacts: Sequence[Artifact],
    jobs: Sequence[JobRun],
    ran_in: Mapping[int, int],
    last_attempt: int,
    rules: Rules,
) -> dict[str, list[Wanted]]:
    """Gives each artifact that counts its slot, attempt and configuration."""
    starts: dict[int, str] = {}  # of each attempt
    for job in jobs:
        if job.started and ran_in[job.id] == job.attempt:
            starts[job.attempt] = min(starts.get(job.attempt, job.started), job.started)

    slots: dict[str, dict[tuple[int, str], Wanted]] = {}
    for artifact in sorted(artifacts, key=_precedence):
        if rules.patterns and not any(matches(p, artifact.name) for p in rules.patterns):
            continue
        stated, name = attempt_in(artifact.name)
        name = name.removesuffix(".zip")
        owner = _owner(artifact.name, jobs, rules)
        attempt = stated or artifact.attempt
        if not attempt and owner.job_id:
            attempt = ran_in[owner.job_id]
        elif not attempt:
            begun = [number for number, start in starts.items() if start <= artifact.created]
            attempt = max(begun, default=1)
        slot = owner.job_name or name
        config = rules.config_of(slot)
        if attempt <= last_attempt and config is not None:
            slots.setdefault(slot, {})[attempt, name] = Wanted(artifact, slot, attempt, config)
    return {slot: list(uploads.values()) for slot, uploads in slots.items()}


def _precedence(artifact: Artifact) -> tuple[bool, int, str]:
    """The sort key by which the later of two artifacts with one name wins.

    GitHub's newest beats its older ones, and S3's beats those, since it does not expire.
    """
    is_in_s3 = isinstance(artifact.id, str)
    return is_in_s3, len(str(artifact.id)), str(artifact.id)


class _Owner(NamedTuple):
    job_name: str | None = None
    job_id: int | None = None


def _owner(name: str, jobs: Sequence[JobRun], rules: Rules) -> _Owner:
    """The job that uploaded an artifact, by the id that ends its name or by a pairing."""
    if found := _JOB_ID.search(name):
        for job in jobs:
            if job.id == int(found[1]):
                return _Owner(job.name, job.id)
    for template, pattern in rules.pairings:
        for job in jobs:
            if (parts := pattern.search(job.name)) and matches(parts.expand(template), name):
                return _Owner(job.name)
    return _Owner()

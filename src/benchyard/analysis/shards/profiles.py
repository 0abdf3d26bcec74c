"""Tells where a shard's time went."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from benchyard.model.shards import JobTimes, Shard, ShardResult


class Profile(NamedTuple):
    """The seconds of each phase, or None where they are not known."""

    queue: float | None
    setup: float | None
    """The job's steps before the shard's."""
    files: float
    listing: float
    tests: float
    upload: float | None
    """The job's steps after it."""


def profile_of(result: ShardResult, job: JobTimes | None, queued: float | None = None) -> Profile:
    """A shard's profile. `queued` is when it began to wait, if it ran without a job."""
    queue = setup = upload = None
    if job:
        queue = max(job.started - job.queued, 0.0)
    if job and result.began:
        setup = max(result.began - job.started, 0.0)
        if job.ended:
            upload = max(job.ended - (result.began + result.setup_seconds + result.seconds), 0.0)
    elif queued and result.began:
        queue = max(result.began - queued, 0.0)
    tests = max(result.seconds - result.listing_seconds, 0.0)
    return Profile(queue, setup, result.setup_seconds, result.listing_seconds, tests, upload)


def job_of(shard: Shard, result: ShardResult, jobs: Sequence[JobTimes]) -> JobTimes | None:
    """The job that ran a shard: the one on its runner that started last before it.

    Its name settles what the runner's name cannot.
    """
    began = result.began
    if not began:
        return None
    name = re.compile(rf"(?<![\w.-])({re.escape(shard.title)}|{re.escape(shard.id)})(?![\w/])")
    named = [job for job in jobs if name.search(job.name)]
    on_its_runner = [job for job in named or jobs if job.runner == result.runner]
    # The runner's clock may differ from GitHub's.
    return min(
        on_its_runner or named,
        key=lambda job: (job.started > began, abs(began - job.started), job.queued),
        default=None,
    )

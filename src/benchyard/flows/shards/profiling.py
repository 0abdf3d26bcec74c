"""Gathers the shards' profiles, with what GitHub knows of their jobs."""

import re
from functools import cache

from benchyard.analysis.shards.accounting import Account
from benchyard.analysis.shards.profiles import Profile, job_of, profile_of
from benchyard.errors import ServiceError
from benchyard.flows.github import github_if_any
from benchyard.flows.session import Session
from benchyard.model.shards import JobTimes
from benchyard.services.github.job_times import JobTimesApi

_RUN = re.compile(r"/actions/runs/(\d+)")


def profiles_of(found: Account, api: JobTimesApi | None, session: Session) -> dict[str, Profile]:
    """The profile of each shard that has reported, by its id."""
    github = github_if_any(session)
    asked = api or (JobTimesApi(*github) if github else None)

    @cache
    def jobs_of(run_id: int) -> list[JobTimes]:
        why = "give --repository and a token"
        try:
            if asked:
                return asked.job_times(run_id)
        except ServiceError as error:
            why = f"the token needs `actions: read` ({error})"
        session.log.warning(f"The profile lacks queue, set-up and upload: {why}")
        return []

    entries = [entry for entry in found.entries if entry.newest is not None]
    first = min((entry.result.began for entry in entries if entry.result.began), default=None)
    profiles = {}
    for entry in entries:
        result = entry.result
        if run := _RUN.search(result.url or ""):
            job = job_of(entry.shard, result, jobs_of(int(run[1])))
            profiles[entry.shard.id] = profile_of(result, job)
        else:  # on one machine, a shard waits only for a core
            profiles[entry.shard.id] = profile_of(result, None, queued=first)
    return profiles

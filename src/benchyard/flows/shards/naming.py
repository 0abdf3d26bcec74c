"""Names the suite of a sharded run's tests, where the user has not."""

import re
from collections.abc import Mapping
from contextlib import suppress

from benchyard.analysis.order import by_time
from benchyard.errors import ServiceError
from benchyard.flows.identity import IdentityOptions
from benchyard.flows.shards.tasks import TaskOptions
from benchyard.flows.testruns.identity import within_workflow
from benchyard.model.run import digest
from benchyard.services.github.job import Job
from benchyard.store import Store
from benchyard.store.testruns import TestStore

_SWITCH = re.compile(r"-[\w-]+(=\d+)?|\d+")
_SHARDS = "shards-"
_CHANGES_WITH_EACH_RUN = re.compile(r"[0-9a-f]{7,}")  # as a run's id or a commit does


def job_label(
    wishes: Mapping[str, TaskOptions], set_up: str | None, matrix: str | None, job: Job
) -> str:
    """What stands for the job in the suite's name.

    All calls of a reusable workflow have the same job names, so it is a digest of what they run.
    """
    what = [
        (name, _gist(wish), wish.directory, wish.filter, wish.items, wish.env, wish.dimensions)
        for name, wish in wishes.items()
    ]
    mark = digest(_CHANGES_WITH_EACH_RUN.sub("", ascii((what, set_up, matrix))), length=6)
    return within_workflow(_SHARDS + mark, job)


def _gist(wish: TaskOptions) -> list[str]:
    """The words of a command that may say which tests it runs: all but switches and counts."""
    return [word for word in (wish.command or "").split() if not _SWITCH.fullmatch(word)]


def stored_suite(job: str | None, identity: IdentityOptions, store: Store | None) -> str:
    """The suite from which a plan learns, as far as can be told before its tests have run.

    A wrong guess costs only balance, or a red job for a shard: `collect` finds the true history.
    """
    if identity.suite or not store:
        return identity.suite_name
    tests = TestStore(store.backend)
    with suppress(ServiceError):  # reading the durations will say so
        for suite in (job, identity.suite_name):
            if suite and (tests.listing(suite, "default") or tests.listing(suite, "branch")):
                return suite
        sharded = [run for run in tests.listing() if _SHARDS in run.suite]
        if sharded:
            return max(sharded, key=by_time).suite
    return identity.suite_name

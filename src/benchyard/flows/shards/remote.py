"""Sends a plan from a laptop to a repository's runners, with a store between the two."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchyard.archives import Limits
from benchyard.errors import InputError, ServiceError, Unanswered
from benchyard.flows.github import github_of, repository_option
from benchyard.flows.options import option
from benchyard.flows.session import Session
from benchyard.flows.shards.results import Arrived, downloaded
from benchyard.model.shards import Plan
from benchyard.services.github.api import Forbidden
from benchyard.services.github.workflow_runs import WorkflowApi
from benchyard.services.retrying import growing_pauses
from benchyard.store.shards import ShardStore

_FIRST_PAUSE = 0.3  # seconds between two looks into the store
_LONGEST_PAUSE = 5.0
_BETWEEN_ASKING_GITHUB = 30.0  # seconds
_LOOKS = 5  # for a run whose start GitHub did not confirm


@dataclass(frozen=True, kw_only=True)
class RemoteOptions:
    repository: str | None = repository_option()
    workflow: str = option(
        str,
        "benchyard-shards.yml",
        "The repository's copy of examples/workflows/benchyard-shards.yml.",
        metavar="FILE",
        only="cli",
    )


def api_of(options: RemoteOptions, session: Session) -> WorkflowApi:
    job, token = github_of(options.repository, session)
    return WorkflowApi(job, options.workflow, token)


def trigger(plan: Plan, store: ShardStore, api: WorkflowApi, ref: str | None) -> None:
    """Stores the plan, and starts the workflow that runs it."""
    store.add_plan(plan)
    try:
        api.start(ref or api.default_branch(), {"plan": plan.id})
    except Forbidden as error:
        raise InputError(
            f"{error}. Copy examples/workflows/benchyard-shards.yml to .github/workflows on the "
            "default branch, and use a token with `actions: write`."
        ) from None
    except Unanswered as error:  # asking again could start it twice
        for look in range(_LOOKS):
            time.sleep(look)
            if api.newest_titled(plan.id):
                return
        raise ServiceError(f"{error}, and no run has appeared. Trigger it again.") from None


def wait(
    plan: Plan,
    store: ShardStore,
    api: WorkflowApi | None,
    seconds: float,
    scratch: Path,
    limits: Limits,
    show: Callable[[Arrived], None],
    session: Session,
) -> list[Arrived]:
    """Gathers results until all shards have reported, their workflow is over, or time is up."""
    arrived: list[Arrived] = []
    seen: set[str] = set()
    started = time.monotonic()
    asked = -_BETWEEN_ASKING_GITHUB
    pauses = growing_pauses(first=_FIRST_PAUSE, longest=_LONGEST_PAUSE)
    is_over = False
    while True:
        fresh = [key for key in store.results(plan) if key not in seen]
        seen.update(fresh)
        for each in downloaded(store, fresh, scratch, limits, session.log):
            arrived.append(each)
            show(each)
        waiting = {shard.id for shard in plan.shards} - {each.result.shard for each in arrived}
        elapsed = time.monotonic() - started
        if not waiting or is_over:
            return arrived
        if seconds and elapsed >= seconds:
            session.log.info(f"No more waiting after {seconds:g} s; `collect` can try again later.")
            return arrived
        if api and elapsed - asked >= _BETWEEN_ASKING_GITHUB:
            asked = elapsed
            with suppress(ServiceError):
                run = api.newest_titled(plan.id)
                if run and run.is_over:
                    session.log.info(f"The workflow run is over: {run.url}")
                    is_over = True
                    continue  # for a last look into the store
        time.sleep(next(pauses))

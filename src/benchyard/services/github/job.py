"""The GitHub Actions job that we run in, from its environment and event."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchyard.errors import InputError
from benchyard.model.fetched import WorkflowRun
from benchyard.model.run import Ref

_DEPENDABOT = "dependabot[bot]"
_DEPENDABOTS_BRANCHES = "refs/heads/dependabot"


@dataclass(frozen=True)
class PullRequest:
    """A pull request as the event gave it, which may be long ago."""

    number: int
    head: str | None
    base: str | None
    base_branch: str | None
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """The job that we run in."""

    server_url: str
    api_url: str
    repository: str
    run_id: int
    attempt: int
    name: str
    commit: str | None
    ref: Ref
    default_branch: str | None
    pull: PullRequest | None
    started_by: WorkflowRun | None = None
    """In a `workflow_run` event, the run that caused it."""
    is_fork: bool = False
    """It was started for code from another repository."""
    is_read_only: bool = False
    """It is for a fork's pull request, so its token cannot write, whatever `permissions:` says."""
    is_dependabot: bool = False
    """It is for an update that Dependabot proposes. Its token has all that `permissions:` gives."""
    queued: PullRequest | None = None
    """In a merge queue, the newest pull request of the group, and the commit that it builds on."""
    workflow: str = ""
    """The name of its workflow's file, without the ending."""

    @property
    def lacks_secrets(self) -> bool:
        """Whether GitHub keeps the repository's secrets from it."""
        return self.is_read_only or self.is_dependabot

    @property
    def url(self) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{self.run_id}"


def current_job(env: Mapping[str, str]) -> Job | None:
    """The job that the environment describes, or None outside GitHub Actions."""
    if not env.get("GITHUB_REPOSITORY") or not env.get("GITHUB_SERVER_URL"):
        return None
    event = _event(env.get("GITHUB_EVENT_PATH"))
    default_branch = _at(event, "repository", "default_branch")
    if env.get("GITHUB_EVENT_NAME") == "schedule":  # it runs nowhere else, and may not name it
        default_branch = default_branch or env.get("GITHUB_REF", "").removeprefix("refs/heads/")
    pull = _pull(event)
    repository = env["GITHUB_REPOSITORY"]
    source = _at(event, "pull_request", "head", "repo", "full_name") or ""
    started_by = workflow_run_in(_at(event, "workflow_run"), repository)
    is_pull_of_fork = pull is not None and source.lower() != repository.lower()
    is_run_of_fork = started_by is not None and bool(started_by.fork)
    is_fork = is_pull_of_fork or is_run_of_fork
    is_pull = env.get("GITHUB_EVENT_NAME") == "pull_request"
    # Not Dependabot's merge into the default branch, whose results must be stored or else be red.
    is_unmerged = is_pull or env.get("GITHUB_REF", "").startswith(_DEPENDABOTS_BRANCHES)
    return Job(
        server_url=env["GITHUB_SERVER_URL"].rstrip("/"),
        api_url=env.get("GITHUB_API_URL", "").rstrip("/"),
        repository=repository,
        run_id=_whole(env.get("GITHUB_RUN_ID")),
        attempt=_whole(env.get("GITHUB_RUN_ATTEMPT")),
        name=env.get("GITHUB_JOB", ""),
        commit=env.get("GITHUB_SHA") or None,
        ref=Ref("pull", str(pull.number)) if pull else _ref(env, event, default_branch),
        default_branch=default_branch,
        pull=pull,
        started_by=started_by,
        is_read_only=is_pull and is_fork,
        is_dependabot=is_unmerged and env.get("GITHUB_ACTOR") == _DEPENDABOT,
        queued=_queued(_at(event, "merge_group")),
        workflow=_stem_of(env.get("GITHUB_WORKFLOW_REF") or env.get("GITHUB_WORKFLOW", "")),
        # A comment's event does not say whose pull request it is on.
        is_fork=is_fork or bool(_at(event, "issue", "pull_request")),
    )


def workflow_run_in(run: Any, repository: str) -> WorkflowRun | None:
    """Reads a workflow run, as an event or the API describes one."""
    if not _at(run, "id"):
        return None
    source = _at(run, "head_repository", "full_name") or "a deleted repository"
    fork = None if source.lower() == repository.lower() else source
    return WorkflowRun(
        run["id"],
        run.get("run_attempt") or 1,
        run.get("head_sha"),
        run.get("head_branch"),
        run.get("event"),
        fork,
        _workflow_of(run),
        run.get("html_url"),
        run.get("conclusion"),
    )


def _workflow_of(run: Any) -> str | None:
    """The workflow's name, from its file. A run's `name` follows `run-name`, and so varies."""
    return _stem_of(run.get("path") or "") or run.get("name")


def _stem_of(workflow: str) -> str:
    """`ci`, for `.github/workflows/ci.yml` with or without `@REF`."""
    return re.sub(r"\.ya?ml$", "", workflow.partition("@")[0].rpartition("/")[2])


def ref_named(name: str, default_branch: str | None) -> Ref:
    """Reads a branch name or a full ref. With no default branch known, the usual names are it."""
    if name.startswith("refs/pull/"):
        return Ref("pull", name.removeprefix("refs/pull/").partition("/")[0])
    if name.startswith("refs/tags/"):
        return Ref("tag", name.removeprefix("refs/tags/"))
    name = name.removeprefix("refs/heads/")
    if name.startswith("gh-readonly-queue/"):
        return Ref("queue", name.rpartition("/")[2])
    is_default = name == default_branch if default_branch else name in ("main", "master", "trunk")
    return Ref("default" if is_default or not name else "branch", name)


def _ref(env: Mapping[str, str], event: Any, default_branch: str | None) -> Ref:
    # These events run on the default branch, whatever code they were started for.
    if _at(event, "issue", "pull_request"):
        return Ref("pull", str(_at(event, "issue", "number")))
    if started_by := _at(event, "workflow_run", "event"):
        branch = _at(event, "workflow_run", "head_branch") or ""
        if started_by.startswith("pull_request"):
            return Ref("pull", branch)
        return ref_named(branch, default_branch)
    if env.get("GITHUB_EVENT_NAME", "").startswith("pull_request"):
        return Ref("pull")
    return ref_named(env.get("GITHUB_REF", ""), default_branch)


def _pull(event: Any) -> PullRequest | None:
    pull = _at(event, "pull_request")
    number = _at(pull, "number") or _at(event, "number")
    if not pull or not number:
        return None
    labels = tuple(_at(label, "name") or "" for label in _at(pull, "labels") or ())
    base = _at(pull, "base")
    return PullRequest(
        int(number), _at(pull, "head", "sha"), _at(base, "sha"), _at(base, "ref"), labels
    )


def _queued(group: Any) -> PullRequest | None:
    found = re.search(r"/pr-(\d+)-\w+$", _at(group, "head_ref") or "")
    return PullRequest(int(found[1]), None, _at(group, "base_sha"), None, ()) if found else None


def _event(path: str | None) -> Any:
    if not path:
        return {}
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the event in GITHUB_EVENT_PATH, {path}: {error}") from None


def _at(value: Any, *path: str) -> Any:
    """The value under these keys in nested objects, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _whole(text: str | None) -> int:
    return int(text) if text and text.isdecimal() else 1

"""Downloads a workflow run's artifacts, as `benchyard fetch` does."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchyard.api.problems import IncompleteError
from benchyard.commands import fetch as command
from benchyard.errors import ServiceError
from benchyard.flows import options
from benchyard.flows.session import Session
from benchyard.log import Log


@dataclass(frozen=True)
class Artifact:
    """One artifact, unpacked into the folder `path`."""

    path: Path
    attempt: int
    config: str
    """Its name in `configs`, or empty."""


@dataclass(frozen=True)
class FetchedRun:
    """A workflow run on this machine. `read_tests` takes its `path`."""

    path: Path
    run_id: int
    attempt: int
    commit: str | None
    """None if GitHub was not asked."""
    artifacts: tuple[Artifact, ...]
    problems: tuple[str, ...]
    """What is missing. It is empty without `allow_problems`."""
    warnings: tuple[str, ...]


class _Silent(Log):
    """Keeps the warnings, and prints nothing."""

    shows_progress = False

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def info(self, text: str) -> None:
        """Drops the text. Errors come here too, and are among the outcome's problems."""

    def warning(self, text: str) -> None:
        self.warnings.append(text)


def fetch(
    repository: str | None = None,
    *,
    run_id: int | None = None,
    attempt: int | None = None,
    commit: str | None = None,
    workflow: str | None = None,
    prefix: str | None = None,
    pattern: str | None = None,
    configs: Mapping[str, str] | None = None,
    pair: Mapping[str, str] | None = None,
    all_attempts: bool = False,
    s3: str | None = None,
    github_artifacts: bool = True,
    allow_unfinished: bool = False,
    out: str | os.PathLike[str] = "benchyard-reports",
    max_archive_size: int | None = None,
    max_archive_entries: int | None = None,
    max_fork_size: int | None = None,
    token: str | None = None,
    allow_problems: bool = False,
) -> FetchedRun:
    """Downloads and unpacks a run's artifacts into a folder of its own within `out`.

    The arguments are the flags of `benchyard fetch`, with sizes in bytes. `configs` maps a name to
    a regex on jobs, and `pair` a glob on artifacts to one. In a workflow, the repository and the
    run have defaults. `token` is by default GITHUB_TOKEN or, outside a job, the login of `gh`.

    Raises `IncompleteError` if an artifact is missing, unless `allow_problems` is set. What has
    been downloaded stays, so a second call fetches only the rest.
    """
    arguments = {
        "repository": repository,
        "run-id": run_id,
        "attempt": attempt,
        "commit": commit,
        "workflow": workflow,
        "prefix": prefix,
        "pattern": pattern,
        "configs": _as_lines(configs),
        "pair": _as_lines(pair),
        "all-attempts": all_attempts,
        "s3": s3,
        "github-artifacts": github_artifacts,
        "allow-unfinished": allow_unfinished,
        "out": os.path.abspath(out),
        "max-archive-size": max_archive_size,
        "max-archive-entries": max_archive_entries,
        "max-fork-size": max_fork_size,
    }
    given = {name: str(value) for name, value in arguments.items() if value is not None}
    log = _Silent()
    session = Session(log, token or os.environ.get("GITHUB_TOKEN"))
    try:
        with session.cleanup:
            done = command.execute(options.build(command.Options, given, "cli"), session)
    except OSError as error:
        raise ServiceError(f"{error}. Check the path, its permissions and free space.") from None
    assert isinstance(done, command.Downloaded)  # only the action skips a superseded run

    problems = tuple(map(str, done.fetched.problems))
    if problems and not allow_problems:
        raise IncompleteError(problems)
    run = done.fetched.run
    return FetchedRun(
        path=done.folder,
        run_id=run.id,
        attempt=run.attempt,
        commit=run.commit,
        artifacts=tuple(
            Artifact(done.folder / part.folder, part.attempt, part.config)
            for part in done.fetched.parts
        ),
        problems=problems,
        warnings=tuple(log.warnings),
    )


def _as_lines(patterns: Mapping[str, str] | None) -> str:
    return "\n".join(f"{name}={pattern}" for name, pattern in (patterns or {}).items())

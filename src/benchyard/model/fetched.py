"""What `fetch` leaves beside the reports, so that `tests` knows whose they are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from benchyard.model.measurement import Problem

MANIFEST = "benchyard-fetch.json"
HELD_BACK = "held back"
"""The conclusion of a job that was skipped after another had failed."""

_ATTEMPT = re.compile(r"(?<![A-Za-z\d])runattempt(\d{1,4})(?![A-Za-z\d])")


def attempt_in(name: str) -> tuple[int | None, str]:
    """The `runattempt<N>` in a name, and the name without its number."""
    found = _ATTEMPT.search(name)
    return (int(found[1]), _ATTEMPT.sub("runattempt", name)) if found else (None, name)


@dataclass(frozen=True)
class WorkflowRun:
    """The run that made the reports. Without GitHub's API, only its id and attempt are known."""

    id: int
    attempt: int
    commit: str | None = None
    branch: str | None = None
    event: str | None = None
    fork: str | None = None
    """The other repository that its code came from."""
    name: str | None = None
    """The name of its workflow, from the workflow's file."""
    url: str | None = None
    conclusion: str | None = None


@dataclass(frozen=True)
class Part:
    """An artifact's folder. Those of one `slot` are from the same job in different attempts."""

    folder: str
    slot: str
    attempt: int
    config: str = ""


@dataclass(frozen=True)
class JobEnd:
    """How one of the run's jobs ended when it last ran."""

    name: str
    conclusion: str
    """GitHub's word, or `HELD_BACK`."""
    slots: Sequence[str] = ()
    """Those of the parts that it may have uploaded. If that is unclear, several jobs have one."""
    steps: str = ""
    """A digest of its steps' names, which is the same all over a matrix."""
    tests_and_uploads: bool = False
    """Its steps' names say that it does both."""


@dataclass(frozen=True)
class Fetched:
    run: WorkflowRun
    parts: tuple[Part, ...]
    problems: tuple[Problem, ...]
    jobs: tuple[JobEnd, ...] = ()

"""Finds the quarantine that holds for a test run, with what its pull request adds to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timezone
from pathlib import Path

from benchyard.analysis.testruns.quarantine import added, of_suite
from benchyard.errors import BenchyardError
from benchyard.flows.commits import base_of
from benchyard.flows.session import Session
from benchyard.flows.stores import CONFIG_FILE, config_path
from benchyard.flows.testruns.identity import Origin
from benchyard.formats.config import read_config
from benchyard.git.reading import file_at
from benchyard.model.config import Config
from benchyard.model.quarantine import Quarantine
from benchyard.services.github.job import PullRequest

_MOST_NOTED = 20


@dataclass(frozen=True)
class Quarantined:
    entries: Sequence[Quarantine] = ()
    """Those for the run's suite, with any that have ended."""
    news: Sequence[str] = ()
    """What the pull request adds, which its comment has to say."""


def today() -> date:
    return datetime.now(timezone.utc).date()


def quarantine_of(
    origin: Origin, config: Config, config_file: str | None, session: Session
) -> Quarantined:
    """The entries for a run, from the settings in the checkout and from its pull request's."""
    suite = origin.identity.suite
    entries = of_suite(config.quarantine, suite)
    pull = origin.pull
    path = _in_the_repository(config_path(config_file, session), session)
    if not (pull and path):
        return Quarantined(entries)
    is_checked_out = bool(session.job and session.job.pull)
    try:
        if is_checked_out:
            base = base_of(origin.identity, config, session) if entries else None
            new = added(entries, _entries_at(base, path, session)) if base else []
        else:
            new = of_suite(_proposed(pull, entries, path, session), suite)
    except BenchyardError as error:
        return Quarantined(entries, [f"It is unknown what this adds to the quarantine: {error}"])

    is_waiting = origin.is_of_a_fork and not is_checked_out
    news = [
        f"This pull request quarantines {entry.test} until {entry.until}: {entry.reason}"
        + (" (That holds once it is merged, as it is a fork's.)" if is_waiting else "")
        for entry in new[:_MOST_NOTED]
    ]
    if len(new) > _MOST_NOTED:
        news.append(f"It adds {len(new) - _MOST_NOTED:,} more entries to the quarantine.")
    if is_checked_out or is_waiting:
        return Quarantined(entries, news)
    return Quarantined([*new, *entries], news)


def _proposed(
    pull: PullRequest, current: Sequence[Quarantine], path: str, session: Session
) -> list[Quarantine]:
    """The entries that a pull request adds, where the checkout is the default branch's."""
    new = added(_entries_at(pull.head, path, session), current) if pull.head else []
    if not (new and pull.head and pull.base):
        return new
    # Its branch may still have entries that have been removed since it began.
    start = session.repository.merge_base(pull.head, pull.base)
    return added(new, _entries_at(start or pull.base, path, session))


def _entries_at(commit: str, path: str, session: Session) -> Sequence[Quarantine]:
    data = file_at(session.repository, commit, path)
    return read_config(data, f"{path} at {commit[:7]}").quarantine if data else ()


def _in_the_repository(file: Path | None, session: Session) -> str | None:
    """The path of the settings in the repository, or None if they lie outside it."""
    top = session.repository.top
    if not top:
        return None
    if not file:
        return CONFIG_FILE
    path = file.resolve()
    return (
        path.relative_to(top.resolve()).as_posix() if path.is_relative_to(top.resolve()) else None
    )

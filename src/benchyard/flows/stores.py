"""Opens the store and the settings that a command names, and lists the runs that make history."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchyard.errors import InputError, ServiceError
from benchyard.flows.options import option, optional
from benchyard.flows.session import Session
from benchyard.formats.config import read_config
from benchyard.model.config import DEFAULT_THRESHOLD, Config, percent
from benchyard.model.run import RefKind, StoredRun
from benchyard.services.clickhouse import ClickHouse
from benchyard.store import STORE_FORMS, Store, duck
from benchyard.store.cache import Cache
from benchyard.store.packs import shelf_of, stored_packs
from benchyard.store.tables import Tables
from benchyard.store.testruns import TestStore

CONFIG_FILE = "benchyard.toml"
ACTION_STORE = "git:benchyard-data"
NO_SECRETS = "A job of a fork or of Dependabot gets none of the repository's secrets"
_LAPTOP_STORE = ".benchyard"
_WORTH_A_PACK = 100  # runs; fewer are quicker to fetch one by one
_MOST_DESCRIBED = 8


def store_option() -> str | None:
    return optional(
        str,
        f"Where results are kept: {STORE_FORMS}. The CLI's default is `{_LAPTOP_STORE}`.",
        action_default=ACTION_STORE,
    )


def config_option() -> str | None:
    return optional(
        str,
        f"The settings file. By default `{CONFIG_FILE}`, here or at the top of the checkout.",
        metavar="FILE",
    )


def database_option() -> str:
    return option(str, "benchyard", "The database in ClickHouse.", metavar="NAME")


@dataclass(frozen=True, kw_only=True)
class SettingsOptions:
    """The settings file, and a threshold that replaces its own."""

    config: str | None = config_option()
    threshold: float | None = optional(
        percent,
        "The smallest change that matters, where no rule in the settings file says otherwise. "
        f"By default `{DEFAULT_THRESHOLD:.0%}`.",
        metavar="PERCENT",
    )


@dataclass(frozen=True, kw_only=True)
class ClickHouseOptions:
    database: str = database_option()
    clickhouse: str | None = optional(
        str, "Ask this ClickHouse server, which `export` has filled, not the store.", metavar="URL"
    )

    @property
    def server(self) -> ClickHouse | None:
        return ClickHouse(self.clickhouse, self.database) if self.clickhouse else None


def open_store(address: str | None, session: Session) -> Store:
    """Opens the store at this address, or else the default one of an action or a laptop."""
    if address:
        return session.open_store(address)
    if session.is_action:  # a folder would die with the runner, and the results with it
        return session.open_store(ACTION_STORE)
    return session.open_store(str(_here_or_at_top(_LAPTOP_STORE, session) or _LAPTOP_STORE))


def existing_store(address: str | None, session: Session) -> Store:
    """Opens a store for a command that only makes sense if it exists."""
    store = open_store(address, session)
    store.require()
    return store


def closed_to_this_job(store: Store, session: Session) -> str | None:
    """A note if this job has no secrets and cannot read the store. It then goes on without."""
    if not (session.job and session.job.lacks_secrets):
        return None
    try:
        store.backend.exists()
    except ServiceError as error:
        return f"{NO_SECRETS}, so this verdict has no history: {error}"
    return None


def config_path(path: str | None, session: Session) -> Path | None:
    """The settings file that was named, or else the default one if there is one."""
    return Path(path) if path else _here_or_at_top(CONFIG_FILE, session)


def load_config(path: str | None, session: Session, threshold: float | None = None) -> Config:
    """Reads the settings in this file, or else in the default one if there is one."""
    file = config_path(path, session)
    try:
        config = read_config(file.read_bytes(), str(file)) if file else Config()
    except OSError as error:
        raise InputError(f"cannot read the settings in {file}: {error.strerror}") from None
    return config if threshold is None else replace(config, threshold=threshold)


def load_settings(options: SettingsOptions, session: Session) -> Config:
    return load_config(options.config, session, options.threshold)


def _here_or_at_top(name: str, session: Session) -> Path | None:
    for folder in (Path(), session.repository.top):
        if folder and (folder / name).exists():
            return folder / name
    return None


def is_history(run: StoredRun, config: Config, branch: str | None = None) -> bool:
    """Whether a run of benchmarks or tests makes history, or is of the branch being followed."""
    if str(run.outcome) == "rerun":  # it only repeats disabled tests
        return False
    is_followed = run.ref.kind == "branch" and run.ref.name == branch
    return config.makes_history(run.ref) or is_followed


def benchmark_history(
    store: Store, suite: str, machine: str, config: Config, branch: str | None = None
) -> list[StoredRun]:
    """Lists the benchmark runs that make history, and those of `branch`, in no order."""
    return _history(partial(store.listing, suite, machine), config, branch)


def testrun_history(store: Store, suite: str, config: Config) -> list[StoredRun]:
    """Lists the test runs that make history, in no order."""
    return _history(partial(TestStore(store.backend).listing, suite), config, None)


def _history(
    listing: Callable[[RefKind], list[StoredRun]], config: Config, branch: str | None
) -> list[StoredRun]:
    runs = listing("default")
    if config.branches or branch:
        runs += listing("branch")
    return [run for run in runs if is_history(run, config, branch)]


def describe_contents(store: Store) -> str:
    """Says in a sentence which suites and machines a store has, for when a name was mistyped."""
    have = sorted({f"suite {run.suite} on {run.machine} ({_kind(run)})" for run in store.listing()})
    if not have:
        return "It holds no runs."
    shown = have[:_MOST_DESCRIBED]
    if len(have) > _MOST_DESCRIBED:
        shown.append(f"and {len(have) - _MOST_DESCRIBED} more")
    return f"It has runs of: {', '.join(shown)}."


def _kind(run: StoredRun) -> str:
    if run.ref.kind == "default":
        return "default branch"
    if run.ref.kind == "branch":
        return f"branch {run.ref.name}"
    return "no history"


def open_tables(
    store: Store, session: Session, memory: int = duck.USUAL_MEMORY, cache: Cache | None = None
) -> Tables:
    """Opens DuckDB's views of a store, which stay open until the session ends."""
    return session.cleanup.enter_context(closing(Tables(store, memory, cache)))


def cached_tables(
    store: Store, histories: Sequence[Sequence[StoredRun]], cache: Cache | None, session: Session
) -> Tables | None:
    """Opens the views of a git store, if the cache would speed up reading these histories."""
    if cache and store.backend.is_git and sum(map(len, histories)) >= _WORTH_A_PACK:
        return open_tables(store, session, cache=cache)
    return None


def is_packed(store: Store, runs: Sequence[StoredRun]) -> bool:
    """Whether packs would speed up reading these runs of one suite and machine."""
    if len(runs) < _WORTH_A_PACK:
        return False
    shelf = shelf_of(runs[0].key)
    return any(pack.startswith(shelf) for pack in stored_packs(store.backend))

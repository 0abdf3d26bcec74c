"""The store's address and the settings file, which several commands take."""

from dataclasses import dataclass
from pathlib import Path

from benchyard.errors import InputError
from benchyard.flows.options import optional
from benchyard.flows.session import Session
from benchyard.formats.config import read_config
from benchyard.model.config import Config
from benchyard.store import STORE_FORMS, Store

CONFIG_FILE = "benchyard.toml"
ACTION_STORE = "git:benchyard-data"
_ON_A_LAPTOP = ".benchyard"


@dataclass(frozen=True, kw_only=True)
class StoreOptions:
    store: str | None = optional(
        str,
        f"Where results are kept: {STORE_FORMS}. The CLI's default is `.benchyard`.",
        action_default=ACTION_STORE,
    )


@dataclass(frozen=True, kw_only=True)
class ConfigOptions:
    config: str | None = optional(
        str,
        f"The settings file. By default `{CONFIG_FILE}`, here or at the top of the checkout.",
        metavar="FILE",
    )


def store_of(options: StoreOptions, session: Session) -> Store:
    # An empty input must not send a job's results to a folder that dies with the runner.
    if options.store or session.is_action:
        return session.open_store(options.store or ACTION_STORE)
    return session.open_store(str(_here_or_at_top(_ON_A_LAPTOP, session) or _ON_A_LAPTOP))


def _here_or_at_top(name: str, session: Session) -> Path | None:
    folders = (Path(), session.repository.top or Path())
    return next(filter(Path.exists, (folder / name for folder in folders)), None)


def config_of(options: ConfigOptions, session: Session) -> Config:
    path = Path(options.config) if options.config else _here_or_at_top(CONFIG_FILE, session)
    if path is None:
        return Config()
    try:
        return read_config(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read the settings in {path}: {error.strerror}") from None

"""Remove old pull request runs, test cases and bundles. Without --yes it only shows them."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.order import by_time
from benchyard.errors import InputError, ServiceError
from benchyard.flows.identity import is_unmerged
from benchyard.flows.options import boolean, names, one_of, option
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import (
    config_option,
    existing_store,
    load_config,
    open_tables,
    store_option,
)
from benchyard.log import Log, inert
from benchyard.model.config import Config
from benchyard.model.run import StoredRun
from benchyard.render.words import plural
from benchyard.runner.shards.bundle import walk
from benchyard.store import Store, keys
from benchyard.store.packs import stored_packs
from benchyard.store.shards import BLOBS, ShardStore, blob_key

_KINDS = {
    "pulls": "runs of pull requests and merge queues",
    "cases": "test cases, whose summaries stay",
    "bundles": "bundles, and the plans, results and passes of shards",
    "branches": "runs of tags, and of branches that make no history",
    "history": "benchmark and test history",
}
_DAY = 86400
_LONGEST_UPLOAD = 2 * _DAY  # since the start of the day on which a bundle was last used
_KEYS_SHOWN = 3


def _age(text: str) -> int:
    """Parses an age into seconds."""
    found = re.fullmatch(r"([1-9]\d{0,4})\s*(d|days?|w|weeks?)", text.lower())
    if not found:
        raise ValueError("write an age such as 90d or 12w")
    count = int(found[1])
    unit = found[2]
    days = 7 * count if unit.startswith("w") else count
    return days * _DAY


def _kinds(text: str) -> tuple[str, ...]:
    return tuple(map(one_of(*_KINDS), names(text)))


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    config: str | None = config_option()
    older_than: int = option(
        _age, "90d", "The age of a run's commit, or of a bundle's last use.", metavar="AGE"
    )
    what: tuple[str, ...] = option(
        _kinds,
        "pulls,cases,bundles",
        "; ".join(f"`{name}`: {text}" for name, text in _KINDS.items()) + ".",
        metavar="KINDS",
        repeats=True,
    )
    yes: bool = option(boolean, "false", "Remove the objects, instead of only listing them.")


@dataclass(frozen=True)
class Pruned(Outcome):
    chosen: dict[str, list[str]]
    is_done: bool

    def json_lines(self) -> Iterator[dict[str, Any]]:
        for kind, own in self.chosen.items():
            yield from ({"kind": kind, "key": key, "removed": self.is_done} for key in own)

    def text(self) -> str:
        lines = []
        for kind, own in self.chosen.items():
            lines.append(f"{plural(len(own), 'object')}: {_KINDS[kind]}")
            lines += [f"  {key}" for key in own[:_KEYS_SHOWN]]
            if len(own) > _KEYS_SHOWN:
                lines.append(f"  and {len(own) - _KEYS_SHOWN:,} more; --json lists them")
        if any(self.chosen.values()):
            lines.append("Removed." if self.is_done else "Nothing was removed; --yes does that.")
        return inert("\n".join(lines))


def execute(options: Options, session: Session) -> Pruned:
    store = existing_store(options.store, session)
    config = load_config(options.config, session)
    before = int(time.time()) - options.older_than
    chosen: dict[str, list[str]] = {kind: [] for kind in _KINDS if kind in options.what}
    for kind, key in _old_runs(store, before, config, options.what):
        chosen[kind].append(key)
    is_git = store.backend.is_git
    if "bundles" in chosen and not is_git:
        chosen["bundles"] = _old_bundles(ShardStore(store.backend), store, before, session.log)
    if options.yes and any(chosen.values()):
        # Blobs first, while what was just seen of their use still holds.
        store.backend.delete(chosen.get("bundles", []))
        runs = [key for kind, own in chosen.items() if kind != "bundles" for key in own]
        store.backend.delete(sorted(runs, reverse=True))  # a summary before its cases
        if runs and stored_packs(store.backend):
            open_tables(store, session).packs.renew()
        if is_git:
            session.log.info(
                "Reading is quicker now, but git keeps them in the branch's history, so a clone "
                "is no smaller. `benchyard copy` to a new branch leaves them behind."
            )
    return Pruned(chosen, options.yes)


def _old_runs(
    store: Store, before: int, config: Config, what: tuple[str, ...]
) -> Iterator[tuple[str, str]]:
    """Yields the kind and key of each object of a run that is old, and of a kind in `what`."""
    found: dict[str, StoredRun] = {}
    for key in store.object_keys():
        if run := keys.parse_key(keys.RUNS + key.partition("/")[2]):
            found[key] = run
    # A suite's newest cases stay: the next run is compared with them, and balanced by them.
    newest_cases = {}
    for key in sorted(found, key=lambda key: by_time(found[key])):
        if key.startswith(keys.CASES) and found[key].ref.kind == "default":
            newest_cases[found[key].suite] = key
    for key, run in found.items():
        kind = _kind_of(run, config)
        if kind not in what and key.startswith(keys.CASES) and key != newest_cases.get(run.suite):
            kind = "cases"
        if run.commit_time < before and kind in what:
            yield kind, key


def _kind_of(run: StoredRun, config: Config) -> str:
    if is_unmerged(run.ref):
        return "pulls"
    return "history" if config.makes_history(run.ref) else "branches"


def _old_bundles(shared: ShardStore, store: Store, before: int, log: Log) -> list[str]:
    """The keys of old plans, results and passes, and of blobs that no recent bundle has."""
    blobs = set(store.backend.keys(BLOBS))
    old, used = shared.by_age(before)
    for bundle, when in used.items():
        try:
            blobs.discard(blob_key(bundle))
            for _, kind, content in walk(bundle, shared.blobs):
                if kind == "folder":
                    blobs.discard(blob_key(content))
                elif kind != "link":
                    blobs.difference_update(map(blob_key, content))
        except (ServiceError, InputError):
            # Its upload is under way, or failed. Only the second is safe to pass over.
            if when > time.time() - _LONGEST_UPLOAD or not shared.lacking([bundle]):
                log.warning(f"Bundle {bundle} cannot be read yet, so no blob is removed this time.")
                return old
    _, used_now = shared.by_age(before)
    if used_now.keys() - used.keys():  # a bundle came meanwhile, and may need any blob
        return old
    return [*sorted(blobs), *old]

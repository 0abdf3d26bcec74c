"""Remove old pull request runs, test cases and bundles. Without --yes it only shows them."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.order import by_time
from benchyard.errors import InputError, ServiceError
from benchyard.flows import options as kinds
from benchyard.flows.options import option
from benchyard.flows.querying import tables_of
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import ConfigOptions, StoreOptions, config_of, store_of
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


def _age(text: str) -> int:
    if not (found := re.fullmatch(r"([1-9]\d{0,4})\s*(d|days?|w|weeks?)", text.lower())):
        raise ValueError("write an age such as 90d or 12w")
    return int(found[1]) * _DAY * (7 if found[2][0] == "w" else 1)


def _kinds(text: str) -> tuple[str, ...]:
    return tuple(map(kinds.one_of(*_KINDS), kinds.names(text)))


@dataclass(frozen=True, kw_only=True)
class Options(ConfigOptions, StoreOptions):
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
    yes: bool = option(kinds.boolean, "false", "Remove them.")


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
            lines += [f"{plural(len(own), 'object')}: {_KINDS[kind]}", *(f"  {k}" for k in own[:3])]
            lines += [f"  and {len(own) - 3:,} more; --json lists them"] * (len(own) > 3)
        if any(self.chosen.values()):
            lines.append("Removed." if self.is_done else "Nothing was removed; --yes does that.")
        return inert("\n".join(lines))


def execute(options: Options, session: Session) -> Pruned:
    store, before = store_of(options, session), int(time.time()) - options.older_than
    store.require()
    chosen: dict[str, list[str]] = {kind: [] for kind in _KINDS if kind in options.what}
    for kind, key in _old_runs(store, before, config_of(options, session), options.what):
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
            tables_of(store, session).packs.renew()
        if is_git:
            session.log.info("git keeps them in the branch's history. `copy` makes one without.")
    return Pruned(chosen, options.yes)


def _old_runs(
    store: Store, before: int, config: Config, what: tuple[str, ...]
) -> Iterator[tuple[str, str]]:
    found: dict[str, StoredRun] = {}
    for key in store.object_keys():
        if run := keys.parse_key(keys.RUNS + key.partition("/")[2]):
            found[key] = run
    # A suite's newest cases stay: the next run is compared with them, and balanced by them.
    newest = {
        run.suite: key
        for key, run in sorted(found.items(), key=lambda item: by_time(item[1]))
        if key.startswith(keys.CASES) and run.ref.kind == "default"
    }
    for key, run in found.items():
        is_pull = run.ref.kind in ("pull", "queue")
        kind = "pulls" if is_pull else "history" if config.makes_history(run.ref) else "branches"
        if kind not in what and key.startswith(keys.CASES) and key != newest.get(run.suite):
            kind = "cases"
        if run.commit_time < before and kind in what:
            yield kind, key


def _old_bundles(shared: ShardStore, store: Store, before: int, log: Log) -> list[str]:
    blobs = set(store.backend.keys(BLOBS))
    old, used = shared.by_age(before)
    for bundle, when in used.items():
        try:
            blobs.discard(blob_key(bundle))
            for _, kind, content in walk(bundle, shared.blobs):
                names = [content] if kind == "folder" else () if kind == "link" else content
                blobs.difference_update(map(blob_key, names))
        except (ServiceError, InputError):
            # Its upload is under way, or failed. Only the second is safe to pass over.
            if when > time.time() - 2 * _DAY or not shared.lacking([bundle]):
                log.warning(f"Bundle {bundle} cannot be read yet, so no blob is removed this time.")
                return old
    is_calm = shared.by_age(before)[1].keys() <= used.keys()
    return [*sorted(blobs if is_calm else ()), *old]

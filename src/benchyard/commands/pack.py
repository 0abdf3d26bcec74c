"""Add Parquet packs to a folder or S3 store, so that a long history takes few requests to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.errors import InputError
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import open_store, open_tables, store_option
from benchyard.render.words import plural


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()


@dataclass(frozen=True)
class Packed(Outcome):
    added: int
    packs: int

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield vars(self)

    def text(self) -> str:
        return f"{plural(self.added, 'object')} added; the store has {plural(self.packs, 'pack')}"


def execute(options: Options, session: Session) -> Packed:
    store = open_store(options.store, session)
    if store.backend.is_git:
        raise InputError("packs never go into git, which needs none: it sends many runs at once")
    store.require()
    with session.bars.task("Packing"):
        added, packs = open_tables(store, session).packs.renew()
    return Packed(added, packs)

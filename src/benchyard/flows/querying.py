"""Where SQL runs: in DuckDB over a store, or in ClickHouse."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from benchyard.flows.options import option, optional
from benchyard.flows.session import Session
from benchyard.model.run import StoredRun
from benchyard.services.clickhouse import ClickHouse
from benchyard.store import Store, duck
from benchyard.store.packs import shelf_of, stored_packs
from benchyard.store.tables import Tables

_WORTH_A_PACK = 100  # fewer objects are quicker to fetch one by one


@dataclass(frozen=True, kw_only=True)
class DatabaseOptions:
    database: str = option(str, "benchyard", "The database in ClickHouse.", metavar="NAME")


@dataclass(frozen=True, kw_only=True)
class OnClickHouse(DatabaseOptions):
    clickhouse: str | None = optional(
        str, "Ask this ClickHouse server, which `export` has filled, not the store.", metavar="URL"
    )

    @property
    def server(self) -> ClickHouse | None:
        return ClickHouse(self.clickhouse, self.database) if self.clickhouse else None


def tables_of(store: Store, session: Session, memory: int = duck.USUAL_MEMORY) -> Tables:
    return session.cleanup.enter_context(closing(Tables(store, memory)))


def is_packed(store: Store, runs: Sequence[StoredRun]) -> bool:
    """Whether packs would help with these runs of one suite and machine."""
    return len(runs) >= _WORTH_A_PACK and any(
        pack.startswith(shelf_of(runs[0].key)) for pack in stored_packs(store.backend)
    )

"""Reads a store with SQL, as `benchyard query` does."""

from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchyard.git.repository import Repository
from benchyard.store import open_store
from benchyard.store.tables import Tables

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation


class Results:
    """A store as it was when each view was first used. Close it, or use it in `with`."""

    def __init__(self, store: str | PathLike[str]) -> None:
        with ExitStack() as stack:
            repository = stack.enter_context(closing(Repository(Path.cwd(), None)))
            opened = open_store(str(store), repository)
            stack.callback(opened.backend.close)
            opened.require()
            self._tables = stack.enter_context(closing(Tables(opened)))
            self._stack = stack.pop_all()

    def rows(self, sql: str) -> list[dict[str, Any]]:
        """The rows that `benchyard query --json` prints."""
        return list(self._tables.ask(sql).dicts())

    def sql(self, sql: str, *parameters: object) -> "DuckDBPyRelation":
        """DuckDB's relation, with `.df()`, `.pl()` and `.fetchall()`. `?` takes a parameter."""
        self._tables.fill(sql)
        return self._tables.connection.sql(sql, params=list(parameters) or None)

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> "Results":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read(store: str | PathLike[str] = ".benchyard") -> Results:
    """Reads the history in a store, which is named as for `--store`.

    Raises `BenchyardError` if it cannot be read.
    """
    return Results(store)

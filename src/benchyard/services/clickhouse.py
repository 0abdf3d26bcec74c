"""ClickHouse, through its HTTP interface."""

import gzip
import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from benchyard.errors import InputError, ServiceError
from benchyard.model.tables import TABLES, Answer, Kind
from benchyard.services import http

_TYPES: dict[Kind, str] = {
    "text": "String",
    "text?": "Nullable(String)",
    "whole": "Int64",
    "whole?": "Nullable(Int64)",
    "number": "Float64",
    "numbers": "Array(Float64)",
    "flag": "Bool",
    "time": "DateTime('UTC')",
}
_CASE_ORDER = "suite, config, group_name, name, key, position"
_ORDERS = {
    "measurements": "suite, machine, name, metric, key, position",
    "test_cases": _CASE_ORDER,
    "test_highlights": "key, position",
}
_ERROR = "X-ClickHouse-Exception-Code"
_READ_ONLY = "164"
"""The error code for a user who may change no setting."""
_CREDENTIALS = {"X-ClickHouse-User": "CLICKHOUSE_USER", "X-ClickHouse-Key": "CLICKHOUSE_PASSWORD"}
_LONGEST_LINE = 300
_MOST_NAMED = 10  # tables, in a message
_UNKNOWN_FIELD = "Unknown field found"
_IGNORES_REPEATS = re.compile(
    r"^(Replicated|Shared)\w*MergeTree(?!.*\breplicated_deduplication_window = 0)"
    r"|\bnon_replicated_deduplication_window = [1-9]"
)
"""Matches the definition of a table that drops an insert whose token it has seen."""
_READING = {
    "default_format": "JSONCompactEachRowWithNames",
    "output_format_json_quote_64bit_integers": "0",
    "date_time_output_format": "iso",
    "final": "1",  # two exporters at once may each have sent a row
    "readonly": "2",
}


def definition(table: str, database: str) -> str:
    """The statement that creates one of our tables."""
    columns = ", ".join(f"`{name}` {_TYPES[kind]}" for name, kind in TABLES[table].items())
    return (
        f"CREATE TABLE IF NOT EXISTS `{database}`.{table} ({columns}) ENGINE = ReplacingMergeTree "
        f"ORDER BY ({_ORDERS.get(table, 'key')}) SETTINGS "
        "non_replicated_deduplication_window = 1000"
    )


@dataclass(frozen=True)
class Table:
    """A table of the user's."""

    name: str
    ignores_repeats: bool


def _quoted(name: str) -> str:
    """Any text as one identifier."""
    escaped = name.replace("\\", "\\\\").replace("`", "\\`")
    return f"`{escaped}`"


class ClickHouse:
    def __init__(self, url: str, database: str) -> None:
        if not re.fullmatch(r"\w+", database, re.ASCII):
            raise InputError(f"database is {database!r}; name it with letters, digits and _")
        self.url = http.checked(url, "ClickHouse")
        self._database = database
        self._headers = {
            header: os.environ[variable]
            for header, variable in _CREDENTIALS.items()
            if os.environ.get(variable)
        }
        if self._headers:  # it refuses a password with no user
            self._headers.setdefault("X-ClickHouse-User", "default")

    def _send(
        self,
        body: bytes,
        settings: Mapping[str, str],
        headers: Mapping[str, str] | None = None,
        *,
        repeatable: bool = True,
    ) -> http.Reply:
        # Without wait_end_of_query, an error could follow a 200.
        query = urlencode({"wait_end_of_query": "1", **settings})
        sent = {**self._headers, **(headers or {})}
        url = f"{self.url}/?{query}"
        reply = http.request(url, sent, body, repeatable=repeatable, final_header=_ERROR)
        is_reading = "final" in settings
        if reply.headers.get(_ERROR) == _READ_ONLY and is_reading:
            raise ServiceError(
                f"{self.url} answered: {reply.text()} A user who only reads needs `readonly = 2`, "
                "which lets a query choose its settings."
            )
        if reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise ServiceError(
                f"{self.url} answered {reply.status}: {reply.text()} "
                "Check CLICKHOUSE_USER, CLICKHOUSE_PASSWORD and that user's grants."
            )
        if reply.status != HTTPStatus.OK or _ERROR in reply.headers:
            is_wrong = reply.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND)
            kind = InputError if is_wrong and is_reading else ServiceError
            raise kind(f"{self.url} answered {reply.status}: {reply.text()}")
        return reply

    def _do(
        self,
        body: bytes,
        settings: Mapping[str, str],
        headers: Mapping[str, str] | None = None,
        *,
        repeatable: bool = True,
    ) -> None:
        """Runs a statement that has no result."""
        if said := self._send(body, settings, headers, repeatable=repeatable).text():
            raise ServiceError(f"{self.url} did not answer as ClickHouse does on success: {said}")

    def create_tables(self) -> None:
        """Creates only what is absent, so that a user who may only insert can export."""
        known = f"SELECT name FROM system.tables WHERE database = '{self._database}'"
        present = {row[0] for row in self._answer(known, {}).rows}
        if not present:
            self._do(f"CREATE DATABASE IF NOT EXISTS `{self._database}`".encode(), {})
        for table in TABLES.keys() - present:
            self._do(definition(table, self._database).encode(), {})

    def insert(self, table: str, lines: Sequence[str]) -> None:
        """Inserts all of the JSON lines or none. By the token, the server ignores a repeat."""
        settings = {
            "insert_deduplication_token": uuid.uuid4().hex,
            "input_format_skip_unknown_fields": "0",
        }
        self._insert(table, "\n".join(lines).encode(), settings, repeatable=True)

    def table(self, name: str) -> Table:
        """Looks up a table of the user's, which must exist."""
        known = f"SELECT name, engine_full FROM system.tables WHERE database = '{self._database}'"
        engines = {row[0]: row[1] for row in self._answer(known, {}).rows}
        if name not in engines:
            some = ", ".join(sorted(engines)[:_MOST_NAMED]) or "none"
            raise InputError(
                f"the database {self._database} at {self.url} has no table {name!r} that this user "
                f"may see. Create it, or name its database with --database. Tables there: {some}."
            )
        return Table(name, ignores_repeats=bool(_IGNORES_REPEATS.search(engines[name])))

    def insert_documents(
        self, table: Table, lines: bytes, *, token: str, drops_unknown: bool
    ) -> None:
        """Inserts JSON Lines, for which `token` must stand and for no others.

        If the table would take a repeat for new rows, a lost reply raises `Unanswered`.
        """
        settings = {
            "insert_deduplication_token": token,
            "input_format_skip_unknown_fields": "1" if drops_unknown else "0",
            "date_time_input_format": "best_effort",
        }
        try:
            self._insert(_quoted(table.name), lines, settings, repeatable=table.ignores_repeats)
        except ServiceError as error:
            if _UNKNOWN_FIELD in str(error):
                raise ServiceError(
                    f"{error} Add the column, or give --drop-unknown-fields."
                ) from None
            raise

    def _insert(
        self, table: str, lines: bytes, settings: Mapping[str, str], *, repeatable: bool
    ) -> None:
        statement = {
            "query": f"INSERT INTO {table} FORMAT JSONEachRow",
            "database": self._database,
            "async_insert": "0",
        }
        body = gzip.compress(lines, compresslevel=1)
        headers = {"Content-Encoding": "gzip"}
        self._do(body, {**statement, **settings}, headers, repeatable=repeatable)

    def ask(self, sql: str) -> Answer:
        return self._answer(sql, {"database": self._database})

    def _answer(self, sql: str, settings: Mapping[str, str]) -> Answer:
        reply = self._send(sql.encode(errors="replace"), {**_READING, **settings})

        def lines() -> Iterator[list[Any]]:
            for line in reply.body:
                try:
                    yield [*json.loads(line.decode(errors="replace"))]
                except (ValueError, TypeError):
                    start = line[:_LONGEST_LINE].decode(errors="replace")
                    raise ServiceError(
                        f"{self.url} answered {start!r}. Check "
                        "that it is ClickHouse, and leave FORMAT out of the query."
                    ) from None

        rows = lines()
        return Answer(next(rows, []), rows)

"""ClickHouse, through its HTTP interface."""

import gzip
import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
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
        self, body: bytes, settings: Mapping[str, str], headers: Mapping[str, str] | None = None
    ) -> http.Reply:
        # Without wait_end_of_query, an error could follow a 200.
        query = urlencode({"wait_end_of_query": "1", **settings})
        sent = {**self._headers, **(headers or {})}
        reply = http.request(f"{self.url}/?{query}", sent, body, final_header=_ERROR)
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

    def _do(self, body: bytes, settings: Mapping[str, str], **headers: str) -> None:
        """Runs a statement that has no result."""
        if said := self._send(body, settings, headers).text():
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
            "query": f"INSERT INTO {table} FORMAT JSONEachRow",
            "database": self._database,
            "insert_deduplication_token": uuid.uuid4().hex,
            "input_format_skip_unknown_fields": "0",
            "async_insert": "0",
        }
        body = gzip.compress("\n".join(lines).encode(), compresslevel=1)
        self._do(body, settings, **{"Content-Encoding": "gzip"})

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

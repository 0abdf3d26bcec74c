"""Ask SQL of a store's runs, measurements and test cases."""

import csv
import io
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from benchyard.errors import InputError
from benchyard.flows.caching import CacheOptions, open_cache
from benchyard.flows.changes.work_items import text_of
from benchyard.flows.options import boolean, group, option, optional, size
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import ClickHouseOptions, existing_store, open_tables, store_option
from benchyard.log import printable, without_commands
from benchyard.model.tables import TABLES, Answer
from benchyard.render import terminal

_MOST_IN_A_TABLE = 1000
_FORMULA_SIGNS = tuple("=+-@＝＋－＠")


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    clickhouse: ClickHouseOptions = group(ClickHouseOptions)
    sql: str | None = optional(
        str,
        f"The query, or `-` for standard input. The views: {', '.join(TABLES)}.",
        positional=True,
    )
    csv: bool = option(boolean, "false", "Print CSV that is safe to open in a spreadsheet.")
    memory: int = option(size, "1GiB", "DuckDB's limit; past it, it uses the disk.", metavar="SIZE")
    caching: CacheOptions = group(CacheOptions)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def _for_a_table(value: Any) -> str:
    if value is None:
        return "NULL"
    return f"{value:.6g}" if isinstance(value, float) else _cell(value)


def _for_a_spreadsheet(value: Any) -> str:
    """Puts an apostrophe before text that would start a formula. A number stays a number."""
    text = _cell(value)
    is_risky = text.lstrip().startswith(_FORMULA_SIGNS) or text.startswith(("\t", "\r"))
    return f"'{text}" if isinstance(value, str) and is_risky else text


def _csv_line(cells: list[str], *, is_all_quoted: bool) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL if is_all_quoted else csv.QUOTE_MINIMAL).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


@dataclass(frozen=True)
class Answered(Outcome):
    answer: Answer
    as_csv: bool

    def json_lines(self) -> Iterator[dict[str, Any]]:
        return self.answer.dicts()

    def texts(self) -> Iterator[str]:
        return self._csv() if self.as_csv else self._table()

    def _csv(self) -> Iterator[str]:
        for row in chain([self.answer.columns], self.answer.rows):
            cells = list(map(_for_a_spreadsheet, row))
            line = _csv_line(cells, is_all_quoted=False)
            if without_commands(line) != line:  # in quotes, `::name` is no command and stays whole
                line = _csv_line(cells, is_all_quoted=True)
            yield printable(line) if sys.stdout.isatty() else line

    def _table(self) -> Iterator[str]:
        rows = [
            list(map(_for_a_table, row)) for row in islice(self.answer.rows, _MOST_IN_A_TABLE + 1)
        ]
        yield terminal.table(self.answer.columns, rows[:_MOST_IN_A_TABLE]) if rows else "No rows"
        if len(rows) > _MOST_IN_A_TABLE:
            yield "and more; --json and --csv print them all"


def execute(options: Options, session: Session) -> Answered:
    if not options.sql:
        raise InputError("give a query, such as 'SELECT name, value FROM measurements'")
    sql = text_of("-") if options.sql == "-" else options.sql
    if server := options.clickhouse.server:
        return Answered(server.ask(sql), options.csv)
    store = existing_store(options.store, session)
    tables = open_tables(
        store, session, options.memory, open_cache(options.caching, store, session)
    )
    with session.bars.task("Running the query"):
        return Answered(tables.ask(sql), options.csv)

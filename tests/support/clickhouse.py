"""The real ClickHouse engine (chdb) behind its HTTP interface, as far as benchyard uses that."""

import gzip
import re
from urllib.parse import parse_qsl, urlsplit

from support.front import Front

PASSWORD = "clickhouse-secret"


class ClickHouse(Front):
    def __init__(self, folder):
        from chdb.session import Session

        super().__init__()
        self.session = Session(str(folder))

    def __exit__(self, *_):
        super().__exit__()
        self.session.close()

    def count(self, table, database):
        """The rows of a table, counted without FINAL, so that one that was sent twice shows."""
        with self.lock:
            return int(self.session.query(f"SELECT count() FROM {database}.{table}", "CSV").bytes())

    def answer(self, method, path, headers, body):
        if headers.get("X-ClickHouse-Key") != PASSWORD or "X-ClickHouse-User" not in headers:
            return 403, {"X-ClickHouse-Exception-Code": 516}, b"Code: 516. Authentication failed"
        settings = dict(parse_qsl(urlsplit(path).query))
        body = gzip.decompress(body) if headers.get("Content-Encoding") == "gzip" else body
        sql = f"{settings.pop('query', '')}\n{body.decode()}"
        form = settings.pop("default_format", "TSV")
        database = settings.pop("database", "default")
        # These belong to HTTP, or could not be undone in one session.
        del settings["wait_end_of_query"]
        settings.pop("readonly", None)
        try:
            self.session.query(f"USE `{database}`")
            for name, value in settings.items():
                self.session.query(f"SET {name} = '{value}'")
            reply = self.session.query(sql, form).bytes()
            if table := re.match(r"\s*CREATE TABLE IF NOT EXISTS (\S+\.\w+)", sql):
                self.session.query(f"SYSTEM STOP MERGES {table[1]}")  # they would hide a double
            return 200, {}, reply
        except RuntimeError as error:
            code = re.search(r"Code: (\d+)", str(error))[1]
            status = {"47": 404, "60": 404, "62": 400, "81": 404}.get(code, 500)
            return status, {"X-ClickHouse-Exception-Code": code}, str(error).encode()
        finally:
            for name in settings:
                self.session.query(f"SET {name} = DEFAULT")

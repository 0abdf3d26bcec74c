"""Any JSON documents, to a table of the real ClickHouse and to any key of MinIO."""

import gzip
import json
import uuid
from pathlib import Path

import boto3
import pytest

from benchyard.flows.exports import table as sending
from support.cli import action, benchyard
from support.github import Fault

pytestmark = pytest.mark.usefixtures("impatient")

WINDOW = "SETTINGS non_replicated_deduplication_window = 100"


class Table:
    """A table in a new database, and a file of seven rows for it."""

    def __init__(self, server, settings="", name="stats", identifier="stats"):
        self.server = server
        self.name = name
        self.database = f"d{uuid.uuid4().hex}"
        self.identifier = f"{self.database}.{identifier}"
        server.session.query(f"CREATE DATABASE {self.database}")
        server.session.query(
            f"CREATE TABLE {self.identifier} (n Int32, note String, at DateTime('UTC')) "
            f"ENGINE = MergeTree ORDER BY n {settings}"
        )
        Path("rows.json").write_text(json.dumps([{"n": n} for n in range(7)]))

    def export(self, *flags, files="rows.json", code=0):
        where = ("--url", self.server.url, "--database", self.database, "--table", self.name)
        call = ("export", files, "--to", "clickhouse", *where, "--batch-size", 3, *flags)
        return benchyard(*call, code=code)

    def column(self, name="n"):
        rows = self.server.session.query(f"SELECT * FROM {self.identifier} ORDER BY n", "JSON")
        return [row[name] for row in json.loads(rows.bytes())["data"]]


def test_documents_of_any_form_reach_a_table_of_any_name(clickhouse, monkeypatch):
    table = Table(
        clickhouse, name="a` (n) VALUES (9); é.\\", identifier=r"`a\` (n) VALUES (9); é.\\`"
    )
    row = {"n": 7, "note": "ü'\n", "at": "2026-01-02T04:04:05+01:00"}
    Path("more.jsonl.gz").write_bytes(gzip.compress(json.dumps(row).encode()))
    monkeypatch.setattr(sending, "_FULL_BATCH", len('{"n": 0}\n') * 2)
    before = len(clickhouse.requests)
    assert table.export(files="rows.json,*.gz").out == "8 documents sent\n"
    assert sum("INSERT" in request for request in clickhouse.requests[before:]) == 4
    assert table.column() == list(range(8))
    assert (table.column("note")[-1], table.column("at")[-1]) == ("ü'\n", "2026-01-02 03:04:05")


def test_a_table_with_a_window_gets_each_row_once_and_alike_rows_all(clickhouse):
    table = Table(clickhouse, WINDOW)
    Path("rows.json").write_text('{"n": 1}\n' * 7)
    clickhouse.faults += [Fault("INSERT", drops=True), Fault("INSERT", 503, skips=1, times=4)]
    done = table.export("--json", code=3)
    assert (done.json["sent"], done.json["not_sent"]) == (3, ["documents 4 to 7"])
    table.export()
    table.export("--skip", 3)
    assert table.column() == [1] * 7


def test_another_table_is_sent_no_batch_twice(clickhouse):
    table = Table(clickhouse)
    clickhouse.faults.append(Fault("INSERT", drops=True, skips=1))
    where = {"url": clickhouse.url, "database": table.database, "table": table.name}
    done = action("export", 3, to="clickhouse", files="rows.json", batch_size=3, **where)
    assert "first 3 of 7" in done.out and "If it has, go on with --skip 6" in done.out
    assert done.outputs == {"sent": "3", "not-sent": "4"}
    assert table.export("--skip", 6).out == "1 document sent, 6 skipped\n"
    assert table.column() == list(range(7))


def test_a_field_with_no_column_is_dropped_only_on_request(clickhouse):
    table = Table(clickhouse)
    Path("z.json").write_text('{"n": 7, "colour": "red"}')
    said = table.export(files="*.json", code=3).err
    assert "colour" in said and "--drop-unknown-fields" in said and "--skip 6" in said
    table.export("--skip", 6, "--drop-unknown-fields", files="*.json")
    assert table.column() == list(range(8))


def test_a_wrong_call_sends_nothing(clickhouse):
    table = Table(clickhouse)
    for text, said in (('{}\n{"n": ', "z.json is not JSON (line 2"), ("[{}, 5]", "2 is no object")):
        Path("z.json").write_text(text)
        assert said in table.export(files="*.json", code=2).err
    for flags, said in (
        (("--table", "stat"), "Tables there: stats"),
        (("--skip", 8), "past the 7 documents"),
        (("--to", "lnt"), "table is for ClickHouse"),
        (("--table", ""), "with --table"),
        (("--table", "", "--skip", 1), "name their table"),
        (("--documents",), "documents is for S3"),
    ):
        assert said in table.export(*flags, code=2).err
    Path("z.json").write_text("[]")
    assert "warning: The files hold no documents" in table.export(files="z.json").err
    assert table.column() == []


def test_documents_at_any_key(minio, bucket, monkeypatch):
    Path("a.json").write_text('[{"a": "é"}, [1, 2]]')
    Path("b.jsonl.gz").write_bytes(gzip.compress(b'{"b": NaN}\n'))
    documents = [{"a": "é"}, [1, 2], {"b": None}]
    call = ("export", "--to", "s3", "--url", bucket, "--key", "any day/é.gz")
    assert "`documents` joins" in benchyard(*call, "a.json", "b.jsonl.gz", code=2).err
    benchyard(*call, "a.json")
    assert "not gzipped JSON Lines" in benchyard(*call, "--read", code=3).err

    benchyard(*call, "a.json", "b.jsonl.gz", "--documents")
    found = boto3.Session().client("s3").get_object(Bucket=bucket[5:], Key="any day/é.gz")
    assert (found["ContentEncoding"], found["ContentType"]) == ("gzip", "application/json")
    assert list(map(json.loads, gzip.decompress(found["Body"].read()).splitlines())) == documents

    minio.publish(bucket, "s3:GetObject")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert benchyard(*call, "--read").lines == documents

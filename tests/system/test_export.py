"""Export to real ClickHouse, LNT and S3, and to a stand-in for ONLYOFFICE."""

import gzip
import json
import uuid
from dataclasses import replace
from pathlib import Path

import boto3
import pytest

from benchyard.model.run import Hardware
from benchyard.model.tables import TABLES
from benchyard.store import open_store
from support import ROOT, onlyoffice, stores
from support.cli import action, benchyard
from support.data import write_results
from support.front import Proxy
from support.github import Fault
from support.lnt import TOKEN as LNT_TOKEN
from support.lnt import lnt_server

pytestmark = pytest.mark.usefixtures("impatient")


def export(target, url, *flags, code=0):
    return benchyard("export", "--to", target, "--url", url, "--json", *flags, code=code)


def test_clickhouse_gives_the_same_answers_after_failures_and_repeats(clickhouse):
    stores.fill(".benchyard")
    name = f"d{uuid.uuid4().hex}"
    flags = ("--database", name, "--batch-size", 100)
    clickhouse.faults += [
        Fault("INTO.measurements", drops=True),
        Fault("INTO.measurements", 503, after=True),
        Fault("INTO.runs", 503, times=4),
    ]
    first = export("clickhouse", clickhouse.url, *flags, code=3).json
    assert (first["sent"], len(first["not_sent"])) == (0, 173)
    clickhouse.faults.append(Fault("INTO.test_cases", 400, after=True))
    assert export("clickhouse", clickhouse.url, *flags, code=3).json["sent"] == 161
    assert export("clickhouse", clickhouse.url, *flags).json["present"] == 161
    assert export("clickhouse", clickhouse.url, *flags).json["sent"] == 0

    there = ("--clickhouse", clickhouse.url, "--database", name)
    for table, columns in TABLES.items():
        order = "key, position" if "position" in columns else "key"
        sql = f"SELECT * FROM {table} ORDER BY {order}"
        rows = benchyard("query", sql, "--json").lines
        assert benchyard("query", sql, "--json", *there).lines == rows
        assert clickhouse.count(table, name) == len(rows) > 0
    history = ("tests", "--history", "--suite", "unit", "--json")
    assert benchyard(*history, *there).json == benchyard(*history).json
    assert "nme" in benchyard("query", "SELECT nme FROM runs", *there, code=2).err


def test_clickhouse_loads_straight_from_s3_as_the_docs_say(clickhouse, bucket, minio):
    stores.fill(bucket)
    name, keys = f"d{uuid.uuid4().hex}", minio.environment
    sql = (ROOT / "docs" / "export.md").read_text().split("```sql\n")[1].partition("```")[0]
    sql = sql.replace(
        "https://my-bucket.s3.amazonaws.com", f"{keys['AWS_ENDPOINT_URL']}/{bucket[5:]}"
    )
    sql = sql.replace("KEY_ID", keys["AWS_ACCESS_KEY_ID"]).replace(
        "SECRET", keys["AWS_SECRET_ACCESS_KEY"]
    )
    export("clickhouse", clickhouse.url, "--store", bucket, "--database", name, "--suite", "unit")
    clickhouse.session.query(sql.replace("benchyard.", f"{name}."))
    ask = ("query", "SELECT * FROM measurements ORDER BY key, position", "--json")
    there = benchyard(*ask, "--clickhouse", clickhouse.url, "--database", name).lines
    assert there == benchyard(*ask, "--store", bucket).lines


def test_a_wrong_password_is_named_and_not_printed(clickhouse, monkeypatch):
    stores.fill(".benchyard")
    monkeypatch.setenv("CLICKHOUSE_PASSWORD", "wrong-secret")
    done = action("export", 3, to="clickhouse", url=clickhouse.url, store=".benchyard")
    assert "CLICKHOUSE_PASSWORD" in done.out and "wrong-secret" not in done.out
    assert "secret" not in export("clickhouse", "http://me:secret@127.0.0.1", code=2).err


def test_lnt_has_each_run_once_and_plan_counts_it(repo, tmp_path, monkeypatch):
    commits = []
    for runs in (2, 1, 0):
        commits.append(repo.commit())
        for number in range(runs):
            rows = [("a" * 300, "ms", 2 + number), ("rate", "MB/s", 5), ("odd", "things", 1)]
            Path("r.json").write_text(
                json.dumps([{"name": n, "unit": u, "value": v} for n, u, v in rows])
            )
            benchyard("record", "r.json", "--machine", "box/1")
    with lnt_server(tmp_path / "lnt") as lnt, Proxy(lnt.url) as proxy:
        assert "LNT_AUTH_TOKEN" in export("lnt", lnt.url, code=2).err
        monkeypatch.setenv("LNT_AUTH_TOKEN", "wrong")
        assert len(export("lnt", lnt.url, code=3).json["not_sent"]) == 3
        monkeypatch.setenv("LNT_AUTH_TOKEN", LNT_TOKEN)
        proxy.faults += [Fault("POST", drops=True), Fault("POST"), Fault("POST", after=True)]
        done = export("lnt", proxy.url).json
        assert done["sent"] == 3 and list(done["skipped"].values()) == [3]
        assert export("lnt", lnt.url).json["present"] == 3

        flags = ("--lnt-url", lnt.url, "--test-suite", "nts", "--machine", "box/1", "--samples", 3)
        have = {
            i["commit"]: i["samples_have"] for i in benchyard("plan", *flags, "--last", 3).lines
        }
        assert have == dict(zip(commits, (2, 1, 0), strict=True))
        report = json.loads(proxy.answer("GET", "/api/db_default/v4/nts/runs/3", {}, None)[2])

        store = open_store(".benchyard", None)
        twin = next(store.read(store.listing()))
        other = replace(twin, hardware=Hardware("other"), measurements=twin.measurements[:1])
        store.add_all([other])  # as an earlier release could, under a taken id
        assert [export("lnt", lnt.url).json["sent"] for _ in range(2)] == [1, 0]
    assert report["run"]["llvm_project_revision"] == "3"
    assert [(t.get("execution_time"), t.get("score")) for t in report["tests"]] == [
        (0.002, None),
        (None, 5),
    ]


def test_onlyoffice_gets_one_folder_and_each_file_once(repo, monkeypatch):
    Path("raw").mkdir()
    write_results({"a": 1}, "raw/benchmark_é.json")
    Path("raw/rocminfo.txt").write_bytes(b"gfx90a\r\n")
    monkeypatch.setenv("ONLYOFFICE_TOKEN", onlyoffice.TOKEN)
    flags = ("raw", "--folder-id", 1, "--machine", "MI/210", "--version", "2.1")
    flags += ("--time", "2022-03-28T13:16:09Z")
    with onlyoffice.OnlyOffice() as server:
        server.folders += [{"id": 100 + n, "title": str(n)} for n in range(20)]
        server.faults += [Fault("folder/1", after=True), Fault("upload", 400)]
        assert export("onlyoffice", server.url, *flags, code=3).json["not_sent"] == [
            "benchmark_é.json"
        ]
        server.faults.append(Fault("upload", drops=True))
        assert export("onlyoffice", f"{server.url}/api/2.0/", *flags).json["sent"] == 2
    assert server.folders[20:] == [{"id": 22, "title": "20220328_131609_2.1_MI_210"}]
    assert sorted(server.files) == [
        (22, p.name, p.read_bytes()) for p in sorted(Path("raw").iterdir())
    ]


def test_s3_documents_and_files(bucket, project, monkeypatch):
    event = project.push()
    project.start_job(event, monkeypatch, attempt=2)
    Path("a.json").write_bytes('[{"a": "é"}, {"b": NaN}]'.encode("utf-16"))
    Path("b.jsonl").write_text('{"c": 1}\r\n\r\n{"c": 2}')
    for _ in range(2):
        export("s3", f"{bucket}/x/", "a.json,b.jsonl", "--collection", "test_run")
    client, place = boto3.Session().client("s3"), {"Bucket": bucket[5:]}
    found = client.get_object(**place, Key=f"x/test_run/{event.run_id}/2")
    assert (found["ContentEncoding"], found["ContentType"]) == ("gzip", "application/json")
    documents = [{"a": "é"}, {"b": None}, {"c": 1}, {"c": 2}]
    assert list(map(json.loads, gzip.decompress(found["Body"].read()).splitlines())) == documents
    assert export("s3", f"{bucket}/x", "--collection", "test_run", "--read").lines == documents

    export("s3", bucket, "a.json", "--key", "any/name")
    assert client.get_object(**place, Key="any/name")["Body"].read() == Path("a.json").read_bytes()
    Path("b.jsonl").write_text('{"c": ')
    assert "b.jsonl is not JSON" in export("s3", bucket, "b.jsonl", "--collection", "c", code=2).err
    assert export("s3", "s3://absent", "a.json", "--key", "k", code=3).json["not_sent"]

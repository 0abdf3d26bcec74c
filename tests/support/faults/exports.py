"""Scenarios of `export`."""

import json
from pathlib import Path

from support.cli import benchyard
from support.data import make_run, sha, write_results
from support.faults.task import Task, scenario


def exporting(world, number, target, url, *flags):
    runs = (make_run(n, {"a": 1, "b": 2}, machine=f"box-{number}") for n in range(3))
    world.store(f"store-{number}").add_all(runs)
    return ["export", "--to", target, "--url", url, "--store", f"store-{number}", *flags]


@scenario("export")
def export_to_clickhouse(world, number):
    server = world.clickhouse
    name = f"faults_{number}"
    call = exporting(world, number, "clickhouse", server.url, "--database", name)

    def effects():
        with server.lock:
            if not int(server.session.query(f"EXISTS {name}.measurements", "CSV").bytes()):
                return []
            sql = f"SELECT concat(run_id, name) FROM {name}.measurements"
            return server.session.query(sql, "TSV").bytes().decode().split()

    wanted = [f"run-{n}{name}" for n in range(3) for name in "ab"]
    return Task([*call, "--batch-size", "2"], effects, wanted)


@scenario("export")
def export_to_lnt(world, number):
    def get(path):
        with world.lnt.lock:
            _, _, body = world.lnt.answer("GET", f"/api/db_default/v4/nts/{path}", {}, None)
        return json.loads(body)

    def effects():
        machines = (m for m in get("machines")["machines"] if m["name"] == f"box-{number}")
        return [run["git_sha"] for m in machines for run in get(f"machines/{m['id']}")["runs"]]

    call = exporting(world, number, "lnt", world.lnt.url, "--order", "time")
    return Task(call, effects, [sha(n) for n in range(3)])


@scenario("export")
def export_to_onlyoffice(world, number):
    server = world.office
    files = [write_results({"a": 1}, name) for name in ("a.json", "b.json")]
    flags = ("--folder-id", "1", "--machine", "m", "--time", "2026-01-01", "--version", str(number))

    def effects():
        folders = [folder["id"] for folder in server.folders[number:]]
        return ["folder"] * len(folders) + [name for at, name, _ in server.files if at in folders]

    call = exporting(world, number, "onlyoffice", server.url, *files, *flags)
    return Task(call, effects, ["folder", *files])


@scenario("export")
def export_to_s3(world, number):
    url = f"{world.bucket}/{number}"
    flags = ("--collection", "c", "--run-id", "1")

    def effects():
        if not list(world.stored(url).backend.keys("c/")):
            return []
        read = benchyard("export", "--to", "s3", "--url", url, "--read", "--json", *flags)
        return [line["name"] for line in read.lines]

    call = exporting(world, number, "s3", url, write_results({"a": 1, "b": 2}), *flags)
    return Task(call, effects, ["a", "b"])


@scenario("export")
def export_documents_to_a_table(world, number):
    server = world.clickhouse
    name = f"documents_{number}"
    with server.lock:
        server.session.query(
            f"CREATE TABLE default.{name} (id String) ENGINE = MergeTree ORDER BY id "
            "SETTINGS non_replicated_deduplication_window = 100"
        )
    wanted = list("abc")
    Path("rows.json").write_text(json.dumps([{"id": each} for each in wanted]))

    def effects():
        sql = f"SELECT id FROM default.{name}"
        with server.lock:
            return server.session.query(sql, "TSV").bytes().decode().split()

    flags = ("--database", "default", "--table", name, "--batch-size", "2")
    call = ["export", "rows.json", "--to", "clickhouse", "--url", server.url, *flags]
    return Task(call, effects, wanted)

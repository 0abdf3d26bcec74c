"""SQL over a store, its packs, and pruning."""

import csv
import gzip
import io
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from benchyard import api
from benchyard.model.run import Ref
from benchyard.model.tables import TABLES
from benchyard.store import open_store, shards
from support import ROOT, stores
from support.cli import COMMAND, benchyard
from support.data import make_run


def query(sql, store="store"):
    return benchyard("query", sql, "--store", store, "--json").lines


def everything(store="store"):
    answers = [query(f"SELECT * FROM {table} ORDER BY ALL", store) for table in TABLES]
    found = benchyard("detect", "--store", store, "--json", code=1).lines
    tests = ("tests", "--history", "--suite", "unit", "--last", 200, "--store", store, "--json")
    return *answers, found, benchyard(*tests).json


def packs():
    return sorted(Path("store/packs").rglob("*.parquet"))


def test_the_views_hold_what_the_docs_say():
    store, docs = stores.fill("store"), (ROOT / "docs" / "data.md").read_text()
    assert all(f"`{name}`" in docs for columns in TABLES.values() for name in columns)
    stores.add_test_run(store, 11, id="11-2", has_cases=False)  # a re-run, with a summary only
    (row,) = query("SELECT count(*) AS n, count(DISTINCT key) AS runs FROM test_cases")
    assert row == {"n": 36, "runs": 12}
    joined = "SELECT r.seconds, sum(c.seconds) AS s FROM test_runs r JOIN test_cases c USING (key)"
    assert all(row["seconds"] == pytest.approx(row["s"]) for row in query(f"{joined} GROUP BY 1"))
    for sql in docs.split("```sql\n")[1:]:
        assert query(sql.partition("```")[0])


def test_forms_of_output():
    stores.fill("store")
    sql = (
        "SELECT '=1+1' AS a, -1 AS a, ' @x,\"' AS \"-c\", NULL AS d, 'nan'::DOUBLE AS e, now() AS f"
    )
    (line,) = query(sql)
    assert list(line.values())[:5] == ["=1+1", -1, ' @x,"', None, None] and line["f"][-1] == "Z"
    text = benchyard("query", sql, "--store", "store", "--csv").out
    assert [row[:4] for row in csv.reader(io.StringIO(text))] == [
        ["a", "a", "'-c", "d"],
        ["'=1+1", "-1", "' @x,\"", ""],
    ]
    assert "=1+1" in benchyard("query", sql, "--store", "store").out
    for wrong, said in (("SELECT nme FROM runs", "nme"), ("SELECT 'x'::INT FROM runs", "Conver")):
        assert said in benchyard("query", wrong, "--store", "store", code=2).err


def test_python():
    stores.fill("store")
    with api.read("store") as results:
        assert results.rows("SELECT count(*) AS n FROM runs") == [{"n": 161}]
        found = results.sql("SELECT max(value) FROM measurements WHERE name = ?", stores.NASTY)
        assert found.fetchall()[0][0] > 2
    with pytest.raises(api.BenchyardError):
        api.read("absent")


@pytest.mark.parametrize("cut", [lambda data: data[:-20], lambda data: gzip.compress(b"")])
def test_a_damaged_run_is_an_error(cut):
    stores.fill("store")
    path = max(Path("store/runs").rglob("*_ok_*"))
    path.write_bytes(cut(path.read_bytes()))
    assert path.name in benchyard("query", "FROM runs", "--store", "store", code=3).err


def test_packs_change_no_answer():
    store = stores.fill("store")
    for number in range(12, 110):
        stores.add_test_run(store, number)
    plain = everything()
    assert benchyard("pack", "--store", "store", "--json").json == {"added": 381, "packs": 5}
    assert everything() == plain
    assert benchyard("pack", "--store", "store", "--json").json["added"] == 0

    # A run comes, a run goes, and a pack rots.
    store.add(stores.benchmark_run(120, "linux-x64", random.Random(1)))
    min(Path("store/runs/default/linux-x64").rglob("*.gz")).unlink()
    packs()[0].write_bytes(packs()[0].read_bytes().replace(b"job", b"mob"))
    shutil.copytree("store", "plain", ignore=shutil.ignore_patterns("packs"))
    assert everything() == (plain := everything("plain"))
    benchyard("pack", "--store", "store")
    assert everything() == plain


def test_packs_stay_few_beside_writers_and_each_other():
    store, command = open_store("store", None), [*COMMAND, "pack", "--store", "store"]
    for number in range(40):
        store.add(make_run(number))
        if number % 10 == 0:
            racers = [subprocess.Popen(command) for _ in range(2)]
        benchyard("pack", "--store", "store")
        assert query("SELECT count(*) AS n FROM measurements") == [{"n": number + 1}]
        assert number % 10 < 9 or [racer.wait() for racer in racers] == [0, 0]
    benchyard("pack", "--store", "store")
    assert 0 < len(packs()) <= 6


def prune(*flags):
    found = benchyard("prune", "--store", "store", "--json", *flags).lines
    return sorted((line["kind"], line["key"].partition("/")[0]) for line in found)


def test_prune_shows_first_and_spares_history():
    store = stores.fill("store")
    store.add(make_run(1, ref=Ref("pull", "8"), commit_time=int(time.time())))
    store.add(make_run(2, ref=Ref("tag", "v1")))
    benchyard("pack", "--store", "store")
    before, due = store.object_keys(), [*[("cases", "cases")] * 11, ("pulls", "runs")]
    history = everything()[-2:]
    assert prune() == due and store.object_keys() == before
    assert prune("--yes") == due and len(store.object_keys()) == len(before) - 12
    assert everything()[-2:] == history and prune() == []
    benchyard("verify", "--store", "store")
    assert prune("--what", "branches") == [("branches", "runs")]
    assert len(prune("--what", "history", "--yes")) == 173
    assert query("SELECT ref FROM runs ORDER BY ref") == [{"ref": "8"}, {"ref": "v1"}]


def test_a_run_is_compared_with_one_whose_cases_were_pruned(repo):
    Path("r.xml").write_text('<testsuite><testcase name="a"/></testsuite>')
    benchyard("tests", "r.xml", "--store", ".benchyard")
    shutil.rmtree(".benchyard/cases")
    repo.commit()
    assert benchyard("tests", "r.xml", "--store", ".benchyard", "--json").json["base"]


def test_prune_keeps_the_blobs_that_a_recent_bundle_shares(monkeypatch):
    def bundle(text):
        Path("own").write_text(text)
        Path("shared").write_text("shared")
        benchyard("shard", "--bundles", "store", "--files", "own,shared", "--command", "cat *")

    with monkeypatch.context() as past:
        past.setattr(shards.time, "time", lambda: 1e9)
        bundle("old")
    bundle("new")
    arriving = Path("store", shards.USES, f"{time.strftime('%Y%m%d')}_{'0' * 64}")
    arriving.touch()
    assert len(prune()) == 1
    arriving.unlink()
    assert len(prune("--yes")) == 3
    assert "newshared" in benchyard("run-shard", "tests-1").err

"""No results are lost to a run id that is taken, and the same results count once."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from benchyard.model import runfile
from benchyard.model.measurement import Measurement, Problem
from benchyard.model.run import Hardware
from benchyard.store import open_store, twins
from benchyard.store.folder import FolderBackend
from support.cli import action, benchyard
from support.data import START, make_run, measurements, sha
from support.github import token
from support.recording import NAMING
from support.samples import history as action_history
from support.workflow_run import junit

DAY = 24 * 3600
OTHER_CPU = Hardware("another", 4)


def timed(*samples):
    return (Measurement.of("parse", "time", "s", "lower", [float(each) for each in samples]),)


FIRST = make_run(0, measurements=timed(1, 2, 3), hardware=Hardware("one", 4))
OTHERS = {
    "values": replace(FIRST, measurements=timed(7)),
    "hardware": replace(FIRST, measurements=timed(7), hardware=OTHER_CPU),
    "commit time": replace(FIRST, measurements=timed(7), commit_time=START + 60),
    "outcome": replace(FIRST, outcome="partial"),
    "samples": replace(FIRST, measurements=timed(0, 2, 9)),
    "problems": replace(FIRST, problems=(Problem("error", "sort", "it crashed"),)),
}


def record(run, *flags, code=0):
    Path("run.jsonl").write_bytes(runfile.encode(run))
    return benchyard("record", "run.jsonl", "--json", *flags, code=code)


def follow_the_advice(text):
    return benchyard(*shlex.split(re.search(r"benchyard (record .*?)(%0A|\n)", text)[1]), "--json")


def history(*flags):
    lines = benchyard("history", "--machine", "box", "--json", *flags).lines
    return [line["value"] for line in lines]


def verified():
    return benchyard("verify", "--json").json


@pytest.mark.parametrize("difference", OTHERS)
def test_other_results_are_refused_and_can_be_recorded_as_the_error_says(difference):
    key = record(FIRST).json["key"]
    refused = record(OTHERS[difference], code=2)
    assert "run run-0" in refused.err and key in refused.err and history() == [2]
    assert follow_the_advice(refused.err).json["new"]
    assert not follow_the_advice(refused.err).json["new"]
    assert history() == [2, OTHERS[difference].measurements[0].value]


def test_each_refused_run_has_a_file_of_its_own(repo):
    record(FIRST, "--store", "git:data")
    runs = [replace(FIRST, measurements=timed(value), hardware=OTHER_CPU) for value in (7, 8)]
    for refused in [record(run, "--store", "git:data", code=2) for run in runs]:
        follow_the_advice(refused.err)
    assert sorted(history("--store", "git:data")) == [2, 7, 8]


def test_the_same_results_count_once_from_any_machine():
    run = replace(FIRST, measurements=(*timed(*range(999)), *measurements({"sort": 1})))
    key = record(run).json["key"]
    for again, flags in (
        (replace(run, hardware=OTHER_CPU), ()),
        (replace(run, commit_time=START + 60), ()),
        (replace(run, measurements=run.measurements[::-1]), ()),
        (run, ("--max-samples", "10")),
    ):
        assert record(again, *flags).json == {"key": key, "measurements": 2, "new": False}
    record(replace(run, commit_time=START + DAY))
    assert history() == [499, 1] and verified()["shared_ids"] == []


def test_a_default_id_gives_way():
    for samples in ([1, 2, 3], [0, 2, 9], [0, 2, 9]):
        Path("r.json").write_text(json.dumps([{"name": "a", "samples": samples}]))
        benchyard("record", "r.json", "--machine", "box", *NAMING)
    assert history() == [2, 2]


def test_runs_of_one_id_in_an_old_store_count_unless_they_are_the_same():
    copy = replace(FIRST, hardware=Hardware("a third", 4))
    later = replace(FIRST, measurements=timed(8), commit_time=START + DAY)
    open_store(".benchyard", None).add_all([FIRST, copy, OTHERS["hardware"], later])
    assert sorted(history()) == [2, 7, 8]
    assert [len(group) for group in verified()["shared_ids"]] == [3]
    assert not record(OTHERS["hardware"]).json["new"]
    benchyard("copy", ".benchyard", "copy")
    assert sorted(history("--store", "copy")) == [2, 7, 8]


def before_the_next_write(monkeypatch, rival):
    put = FolderBackend.put

    def second(self, objects):
        monkeypatch.setattr(FolderBackend, "put", put)
        rival()
        return put(self, objects)

    monkeypatch.setattr(FolderBackend, "put", second)


@pytest.mark.parametrize(("difference", "code"), [("hardware", 0), ("values", 2)])
def test_writers_that_race_lose_nothing(monkeypatch, difference, code):
    before_the_next_write(monkeypatch, lambda: open_store(".benchyard", None).add(FIRST))
    second = record(OTHERS[difference], code=code)
    if code:
        follow_the_advice(second.err)
    else:
        assert "Both runs count" in second.err
    assert sorted(history()) == [2, 7]


def test_looking_for_a_taken_id_lists_one_folder_and_reads_nothing(monkeypatch):
    open_store(".benchyard", None).add_all(map(make_run, range(1, 100)))
    parsed = []
    entry_of = twins.entry_of
    monkeypatch.setattr(twins, "entry_of", lambda key: parsed.append(key) or entry_of(key))
    prefixes = []
    keys = FolderBackend.keys
    monkeypatch.setattr(FolderBackend, "keys", lambda *a: prefixes.append(a[1]) or keys(*a))
    monkeypatch.delattr(FolderBackend, "get")
    key = record(FIRST).json["key"]
    assert set(prefixes) == {key.rpartition("/")[0] + "/"} and set(parsed) == {key}


def test_two_uploads_of_one_date_are_both_imported():
    text = action_history("go", *((sha(0), [("B", value, "ns/op")]) for value in (5, 6, 6)))
    Path("data.js").write_text(re.sub(r'"date": *\d+', '"date": 1700000000000', text))
    assert benchyard("import", "data.js", "--json").json["new"] == 2
    assert benchyard("import", "data.js", "--json").json["new"] == 0


def report(text, *flags, code=0, path="report.xml"):
    Path(path).write_text(text)
    return benchyard("tests", path, "--store", ".benchyard", *NAMING, "--json", *flags, code=code)


def stored_cases():
    sql = "SELECT name, status, message FROM test_cases ORDER BY ALL"
    return [tuple(row.values()) for row in benchyard("query", sql, "--json").lines]


def count_test_runs():
    return benchyard("tests", "--history", "--store", ".benchyard", "--json").json["runs"]


@pytest.mark.parametrize("keep", ["all", "summary"])
def test_a_refused_test_run_is_reported_and_can_be_recorded(keep):
    flags = ("--run-id", "mine", "--keep", keep)
    report(junit(a="pass", b="pass"), *flags)
    assert "Already" in report(junit(a="pass", b="pass"), *flags, path="elsewhere.xml").err
    refused = report(junit(a="pass", b="broken"), *flags, code=2)
    assert "test run mine" in refused.err and "Already" not in refused.err
    assert [failure["name"] for failure in refused.json["failures"]] == ["b"]
    assert refused.json["key"] is None and count_test_runs() == 1

    run_id = twins.entry_of(follow_the_advice(refused.err).json["key"]).id
    assert count_test_runs() == verified()["runs"] == 2
    assert ("b", "failed", "broken") in stored_cases()
    again = report(junit(a="pass", b="broken"), "--run-id", run_id, code=1)
    assert "Already" in again.err


def test_a_kept_test_run_that_is_cut_off_is_not_recorded():
    report(junit(a="pass"), "--run-id", "mine")
    report(junit(a="broken"), "--run-id", "mine", code=2)
    (kept,) = Path().glob("benchyard-run-*")
    kept.write_text("".join(kept.read_text().splitlines(keepends=True)[:-1]))
    assert "not a usable file" in benchyard("record", kept, "--run-id", "new", code=2).err
    assert verified()["runs"] == 1


def untimed(name):
    return f'<testsuite><testcase classname="c" name="{name}"/></testsuite>'


def test_test_runs_that_differ_only_in_their_cases():
    for name in "abb":
        report(untimed(name))
    assert [name for name, _, _ in stored_cases()] == ["a", "b"]
    report(untimed("a"), "--run-id", "mine")
    report(untimed("b"), "--run-id", "mine", code=2)


@pytest.mark.parametrize(("result", "code"), [("pass", 0), ("broken", 2)])
def test_a_whole_test_run_follows_a_part_of_itself_but_hides_no_failure(result, code):
    report(junit(a=result), "--run-id", "mine", "--outcome", "cancelled", code=1)
    report(junit(a="pass", b="pass"), "--run-id", "mine", code=code)
    assert count_test_runs() == 1 and verified()["shared_ids"] == []


def test_test_runs_of_one_id_and_two_days_count_unless_they_are_the_same():
    for day, result, code in ((1, "pass", 0), (2, "pass", 0), (3, "broken", 1)):
        report(junit(a=result), "--run-id", "mine", "--commit-time", f"2026-01-0{day}", code=code)
    assert count_test_runs() == 2 and len(verified()["shared_ids"]) == 1


def test_a_summary_is_never_put_over_the_cases_of_another_run():
    key = report(junit(a="pass"), "--run-id", "mine").json["key"]
    Path(".benchyard", key).unlink()  # as if its writer had not got that far
    report(junit(a="broken"), "--run-id", "mine", code=2)
    assert report(junit(a="pass"), "--run-id", "mine").json["key"] == key


def test_the_tests_action_names_the_file(project, monkeypatch):
    project.start_job(project.push(), monkeypatch)
    inputs = {"paths": "r.xml", "run_id": "mine", "github_token": token("write")}
    Path("r.xml").write_text(junit(a="pass"))
    action("tests", **inputs)
    Path("r.xml").write_text(junit(a="broken"))
    step = action("tests", code=2, **inputs)
    assert step.outputs["failed"] == "1" and "broken" in step.summary
    assert Path(step.outputs["run-file"]).is_file()


def test_a_newer_attempt_stands_for_all_runs_of_an_earlier_one():
    for run_id in ("7-1", "7-1.0123abcd"):
        report(untimed(run_id), "--run-id", run_id)
    assert count_test_runs() == 2
    report(untimed("again"), "--run-id", "7-2")
    assert count_test_runs() == 1


def test_shards_that_are_collected_under_a_taken_id(repo):
    def collected(result, code):
        Path("r.xml").write_text(junit(a=result))
        script = 'cp r.xml "$BENCHYARD_REPORTS"' + ("" if result == "pass" else "; exit 1")
        call = ("shard", "--local", "--shards", "1", "--files", "r.xml", "--command", script)
        return benchyard(*call, "--store", ".benchyard", "--run-id", "mine", "--json", code=code)

    collected("pass", code=0)
    assert "Already" in collected("pass", code=0).err
    refused = collected("broken", code=2)
    assert refused.json["tests"]["failed"] == 1
    follow_the_advice(refused.err)
    assert ("a", "failed", "broken") in stored_cases()

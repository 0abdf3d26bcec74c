"""What every back end must do. The `store` fixture runs each test on all three."""

import io
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchyard.errors import ServiceError
from benchyard.git.repository import Repository
from benchyard.store import keys, open_backend
from benchyard.store.runs import pack
from support import ROOT
from support.cli import benchyard
from support.data import make_run, sha, write_results

WRITERS = [sys.executable, "-m", "support.writers"]


def fresh(address):
    return closing(open_backend(address, Repository(Path.cwd())))


def put(address, objects):
    with fresh(address) as backend:
        return backend.put((key, io.BytesIO(data)) for key, data in objects.items())


def contents(address, prefix=""):
    with fresh(address) as backend:
        return {key: stream.read() for key, stream in backend.get(sorted(backend.keys(prefix)))}


def record(address, number, *more, values=None, code=0):
    naming = ("--commit", sha(number), "--commit-time", f"2026-01-{number + 1:02}T10:00:00+02:00")
    results = write_results(values or {"a": number + 1})
    return benchyard("record", results, "--store", address, *naming, *more, "--json", code=code)


def test_objects_are_written_once(store):
    with fresh(store) as backend:
        assert not backend.exists() and list(backend.keys("")) == []
    objects = {"a/b/1": b"\r\n\0\xff", "a/b/2": b"", "a/c": os.urandom(5 << 20), "ab": b"x"}
    assert put(store, objects) == []
    assert put(store, {"a/b/1": b"other", "new": b"y"}) == ["a/b/1"]
    assert contents(store) == {**objects, "new": b"y"}


def test_listing_and_deleting(store):
    put(store, dict.fromkeys(["a/b/1", "a/b/2", "a/bc/1", "ab", "z"], b"x"))
    assert list(contents(store, "a/b/")) == ["a/b/1", "a/b/2"]
    assert list(contents(store, "a/b")) == ["a/b/1", "a/b/2", "a/bc/1"]
    assert contents(store, "none/such/") == {}
    with fresh(store) as backend:
        backend.delete(["a/b/1", "a/bc/1", "never/there"])
        with pytest.raises(ServiceError):
            list(backend.get(["a/b/1"]))
    assert list(contents(store)) == ["a/b/2", "ab", "z"]


def test_a_listing_longer_than_a_page(store):
    objects = {f"k/{n % 7}/{n}": str(n).encode() for n in range(1050)}
    put(store, objects)
    assert contents(store) == objects


def test_history_is_in_commit_order_not_order_of_arrival(store):
    for number in (2, 0, 1):
        assert record(store, number).json["measurements"] == 1
    lines = benchyard("history", "--store", store, "--json").lines
    assert [(line["commit"], line["value"]) for line in lines] == [
        (sha(n), n + 1) for n in range(3)
    ]
    assert lines[0]["commit_time"] == "2026-01-01T08:00:00Z"
    assert benchyard("verify", "--store", store, "--json").json["runs"] == 3


def test_recording_twice_counts_once_but_another_leg_counts(store):
    first, again = record(store, 0).json, record(store, 0).json
    assert (first["new"], again["new"], again["key"]) == (True, False, first["key"])
    assert record(store, 0, values={"a": 5}).json["key"] != first["key"]
    assert len(contents(store)) == 2


def test_other_results_under_a_taken_id_are_refused_not_dropped(store):
    record(store, 0, "--run-id", "1")
    assert "another --run-id" in record(store, 0, "--run-id", "1", values={"a": 5}, code=2).err


def test_names_stay_apart_and_inside_the_store(store):
    suites = ("Sort", "sort", "../../up", "a/b c:é*?", ".git")
    for value, suite in enumerate(suites):
        record(store, 0, "--suite", suite, values={"a": value})
    for value, suite in enumerate(suites):
        assert (
            benchyard("history", "--store", store, "--suite", suite, "--json").json["value"]
            == value
        )
    assert "suite Sort on" in benchyard("history", "--store", store, "--suite", "srot", code=2).err


def test_damage_is_an_error_never_an_empty_history(store):
    record(store, 0)
    run = make_run(1, machine=keys.parse_key(next(iter(contents(store)))).machine)
    cut, misplaced = keys.key_of(run), keys.key_of(make_run(2))
    put(store, {cut: pack(run)[:-20], misplaced: pack(make_run(3)), "runs/.DS_Store": b""})
    assert cut in benchyard("history", "--store", store, code=3).err
    head = write_results({"a": 1})
    assert cut in benchyard("compare", head, "--store", store, "--base", run.commit, code=3).err
    checked = benchyard("verify", "--store", store, "--json", code=1).json
    assert checked["runs"] == 1
    assert {problem.partition(": ")[0] for problem in checked["problems"]} == {cut, misplaced}


def test_a_store_that_is_not_there(store):
    for command in ("history", "verify"):
        assert "there is no store at" in benchyard(command, "--store", store, code=2).err


def test_copy_there_and_back(store):
    for number in range(3):
        record("here", number)
    assert benchyard("copy", "here", store, "--json").json["copied"] == 3
    record("here", 3)
    assert benchyard("copy", "here", store, "--json").json == {
        "copied": 1,
        "present": 3,
        "conflicts": [],
        "damaged": [],
    }
    benchyard("copy", store, "back")
    assert contents("back") == contents("here")

    key = next(iter(contents("back")))
    Path("back", key).write_bytes(b"damaged")
    assert benchyard("copy", "back", store, "--json", code=1).json["conflicts"] == [key]
    assert contents(store) == contents("here")


def test_64_racing_writers_lose_nothing(store):
    subprocess.run([*WRITERS, store, "race", "64"], cwd=ROOT / "tests", check=True)
    assert {keys.parse_key(key).commit for key in contents(store)} == {sha(n) for n in range(64)}
    assert benchyard("verify", "--store", store, "--json").json["runs"] == 64


def test_a_writer_killed_at_any_moment_leaves_a_whole_store(store, tmp_path):
    chance, acknowledged = random.Random(0), set()
    for attempt in range(4):
        with subprocess.Popen(
            [*WRITERS, store, "endless", str(1000 * attempt)],
            cwd=ROOT / "tests",
            env={**os.environ, "TMPDIR": str(tmp_path)},
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as writer:
            acknowledged.add(int(writer.stdout.readline()))
            time.sleep(chance.uniform(0, 0.5))
            os.killpg(writer.pid, signal.SIGKILL)
            acknowledged.update(map(int, writer.stdout))
    record(store, 5)
    assert benchyard("verify", "--store", store, "--json").json["problems"] == []
    stored = {keys.parse_key(key).commit for key in contents(store)}
    assert stored >= set(map(sha, acknowledged))


def test_a_writer_killed_inside_an_object_leaves_no_part_of_it(store, tmp_path):
    class Fatal(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                os.kill(os.getpid(), signal.SIGKILL)
            return super().read(1 << 16)

    record(store, 0)
    if (child := os.fork()) == 0:
        try:
            with fresh(store) as backend:
                backend.put([(keys.key_of(make_run(1)), Fatal(bytes(1 << 20)))])
        finally:
            os._exit(0)
    assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL
    checked = benchyard("verify", "--store", store, "--json").json
    assert (checked["runs"], checked["problems"]) == (1, [])

"""The warning of a large git store, and the commands that it gives."""

import re
import shlex
import time
from pathlib import Path

import pytest

from benchyard.flows import store_size
from benchyard.git.repository import Repository
from benchyard.store import open_store
from benchyard.store.size import size_of
from support.cli import benchyard
from support.data import make_run, sha, write_results
from support.repos import Repo

STORE = "git:benchyard-data"
RUNS = 30


@pytest.fixture
def origin(repo, tmp_path):
    """The checkout's origin, with a store in which one run is recent."""
    made = Repo.create(tmp_path / "origin", "--bare")
    repo.git("remote", "add", "origin", str(made.path))
    store = open_store(STORE, Repository(Path.cwd()))
    runs = [make_run(n, machine=f"box{n % 3}", commit_time=1_600_000_000 + n) for n in range(RUNS)]
    store.add_all([*runs[1:], make_run(0, machine="box0", commit_time=int(time.time()))])
    store.backend.close()
    return made


def size(store=STORE):
    return benchyard("verify", "--store", store, "--json").json["bytes"]


def said(store=STORE):
    """What each command that warns says."""
    at = ("--store", store)
    compare = ("compare", write_results({"parse": 1}), "--machine", "box0", "--base", sha(0))
    calls = [("dashboard", "--out", "../site"), ("detect",), ("verify",), compare]
    return [benchyard(*call, *at, code=None).err for call in calls]


def test_the_estimate_is_close(origin):
    store = open_store(STORE, Repository(Path.cwd()))
    assert size_of(store.backend, store.object_keys()) == pytest.approx(size(), rel=0.05)
    store.backend.close()


def test_commands_warn_past_the_limit_and_record_does_not(origin, monkeypatch):
    monkeypatch.setattr(store_size, "LARGE_FOR_A_BRANCH", size() * 11 // 10)
    assert not any("benchyard copy" in text for text in said())
    monkeypatch.setattr(store_size, "LARGE_FOR_A_BRANCH", size() * 9 // 10)
    assert [text.count("warning: The store") for text in said()] == [1, 1, 1, 1]
    monkeypatch.setattr(store_size, "size_of", None)
    assert "warning" not in benchyard("record", write_results({"a": 1}), "--store", STORE).err


@pytest.mark.parametrize("is_by_url", [False, True])
def test_the_commands_in_the_warning_work(repo, origin, monkeypatch, is_by_url):
    store = f"git:{origin.path}#benchyard-data" if is_by_url else STORE
    monkeypatch.setattr(store_size, "LARGE_FOR_A_BRANCH", size() // 2)
    warning = benchyard("verify", "--store", store).err
    move, prune, trim, remove = map(shlex.split, re.findall(r"^  (.*)", warning, re.MULTILINE))
    for command in (move, prune, trim):
        benchyard(*command[1:])
    repo.git(*remove[1:])

    assert origin.git("for-each-ref", "--format=%(refname)").split() == [
        "refs/benchyard/data",
        "refs/heads/benchyard-data-trimmed",
    ]
    for copy, runs in ((move[-1], RUNS), (trim[-1], 1)):
        verified = benchyard("verify", "--store", copy, "--json")
        assert verified.json["runs"] == runs and "warning" not in verified.err
    in_a_clone = origin.git("rev-list", "--objects", "--branches")
    assert in_a_clone.count(".jsonl.gz") == 1


def test_a_ref_outside_clones_has_a_limit_of_its_own(origin, monkeypatch):
    benchyard("copy", STORE, "git:refs/benchyard/data")
    monkeypatch.setattr(store_size, "LARGE_FOR_A_REF", 10)
    assert "s3://" in benchyard("verify", "--store", "git:refs/benchyard/data").err

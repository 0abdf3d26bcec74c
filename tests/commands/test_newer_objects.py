"""What a later version stored is no damage: every command says to upgrade, and nothing else."""

import gzip
import re
from pathlib import Path

import pytest

from benchyard.store import open_store
from support.cli import benchyard
from support.data import make_run, sha, write_results
from support.stores import add_test_run

COMPARE = ("compare", "results.json", "--machine", "box", "--base", sha(0))
READERS = {
    "runs": [
        ("history", "--machine", "box"),
        COMPARE,
        ("query", "FROM measurements"),
        ("dashboard",),
    ],
    "tests": [("tests", "--history"), ("query", "FROM test_runs")],
    "cases": [("query", "FROM test_cases")],
}


def one_object(kind):
    store = open_store("store", None)
    store.add(make_run(0))
    add_test_run(store, 0)
    write_results({"parse": 1})
    (path,) = Path("store", kind).rglob("*.gz")
    return path


def in_a_newer_format(path):
    text = gzip.decompress(path.read_bytes()).replace(b'"benchyard":1', b'"benchyard":2')
    path.write_bytes(gzip.compress(text))
    return path


def under_a_newer_key(path):
    return path.rename(path.with_name(f"v2_{path.name}"))


def says_only_to_upgrade(text):
    return "upgrade benchyard" in text and not re.search("(?i)damage|delete|restore|move ", text)


@pytest.mark.parametrize("change", [in_a_newer_format, under_a_newer_key])
@pytest.mark.parametrize("kind", READERS)
def test_a_newer_object(kind, change):
    key = change(one_object(kind)).relative_to("store").as_posix()
    checked = benchyard("verify", "--store", "store", "--json", code=3).json
    assert (checked["problems"], checked["newer"]) == ([], [key])
    shown = benchyard("verify", "--store", "store", code=3)
    assert says_only_to_upgrade(shown.out) and says_only_to_upgrade(shown.err)
    if (kind, change) != ("cases", under_a_newer_key):  # cases are found by their summary's key
        for call in READERS[kind]:
            assert says_only_to_upgrade(benchyard(*call, "--store", "store", code=3).err), call
    assert benchyard("copy", "store", "copy", "--json").json["copied"] == 3


@pytest.mark.parametrize("kind", READERS)
def test_a_newer_object_that_is_cut_off_is_damaged(kind):
    path = in_a_newer_format(one_object(kind))
    path.write_bytes(path.read_bytes()[:-6])
    checked = benchyard("verify", "--store", "store", "--json", code=1).json
    assert (len(checked["problems"]), checked["newer"]) == (1, [])

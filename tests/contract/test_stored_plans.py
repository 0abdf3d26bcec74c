"""A shard plan keeps its id, and runs, in every later release."""

import json
import os
import sys
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest

from benchyard.model import shards
from support import FIXTURES
from support.cli import benchyard

PLAN = Path("benchyard-plan/benchyard-plan.json")


@pytest.fixture(autouse=True, params=sorted(FIXTURES.glob("plan-*.zip")), ids=lambda p: p.stem)
def released_plan(request, isolated, monkeypatch):
    """A released `shard` wrote it, with its bundle. Never rewrite one: add another.

    A shard that needs more than bash and pytest is not run: its released result comes along.
    """
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall()
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


@pytest.fixture
def new_field(monkeypatch):
    @dataclass(frozen=True)
    class LaterTask(shards.Task):
        limit_for_each_test: float | None = None

    monkeypatch.setattr(shards, "Task", LaterTask)


@pytest.mark.usefixtures("new_field")
def test_a_new_field_changes_no_stored_plan():
    plan = shards.decode_plan(PLAN.read_bytes())
    assert plan.tasks[0].limit_for_each_test is None
    assert plan.id == json.loads(PLAN.read_bytes())["id"]
    assert shards.encode(plan) == PLAN.read_bytes()


def test_its_shards_run_and_are_collected():
    for shard in ("unit-1", "unit-2", "items-1"):
        benchyard("run-shard", shard)
    collected = benchyard("collect", "--json").json
    assert collected["plan"] == json.loads(PLAN.read_bytes())["id"]
    assert collected["verdict"] == "passed"


def test_every_field_is_read():
    stored = json.loads(PLAN.read_bytes())
    del stored["benchyard"], stored["id"]
    read = json.loads(json.dumps(asdict(shards.decode_plan(PLAN.read_bytes()))))
    for task, stored_task in zip(read.pop("tasks"), stored.pop("tasks"), strict=True):
        assert task.items() >= stored_task.items()
    assert read.items() >= stored.items()


@pytest.mark.parametrize("released_plan", [FIXTURES / "plan-2.zip"], ids=["plan-2"], indirect=True)
def test_its_groups_order_and_excuses_hold(monkeypatch):
    """The item `held` is quarantined, and `old` has failed in the run that is in `.benchyard`."""
    monkeypatch.setenv("STILL_BROKEN", "1")
    tests_of_each = [benchyard("run-shard", f"unit-{n}", "--json").json["tests"] for n in (1, 2)]
    assert sorted(tests_of_each) == [1, 3]  # each file stays together
    items = benchyard("run-shard", "items-1", "--json").json
    assert (items["status"], items["is_excusable"]) == ("failed", True)

    (base,) = benchyard("query", "SELECT commit FROM test_runs", "--json").json.values()
    history = ("--store", ".benchyard", "--base", base, "--record", "never")
    tests = benchyard("collect", *history, "--json").json["tests"]
    kinds = {failure["name"]: failure["kind"] for failure in tests["failures"]}
    assert kinds == {"old": "already failing", "held": "quarantined"}
    assert (tests["suite"], tests["tests"]) == ("ci/shards-0ae626", 9)
    assert Path("benchyard-files/items-1/order.txt").read_text().split()[0] == "old"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"count": 2', '"count": 1', "changed after it was made"),
        ('"retries": 0, ', "", "changed after it was made"),
        ('"count": 2', '"count": 2, "only": ["a"]', "a field is missing or unknown"),
    ],
)
def test_an_edited_plan_is_refused(old, new, said):
    PLAN.write_text(PLAN.read_text().replace(old, new))
    assert said in benchyard("run-shard", "unit-1", code=2).err

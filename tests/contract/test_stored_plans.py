"""A shard plan keeps its id, and runs, in every later release."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from benchyard.model import shards
from support import FIXTURES
from support.cli import benchyard

PLAN = Path("benchyard-plan/benchyard-plan.json")


@pytest.fixture(autouse=True, params=sorted(FIXTURES.glob("plan-*.zip")), ids=lambda p: p.stem)
def released_plan(request, isolated):
    """A released `shard` wrote it, with its bundle. Never rewrite one: add another."""
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall()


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

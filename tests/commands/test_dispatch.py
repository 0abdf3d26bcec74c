import json
from pathlib import Path

import pytest

from support.cli import benchyard
from support.data import sha
from support.github import Fault, token


@pytest.fixture
def dispatch(project, github, monkeypatch):
    project.start_job(project.push(), monkeypatch, checkout=False)
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))

    def run(wishes, *flags, code=0):
        """A wish is a commit's number, and perhaps the runs wanted and the machine."""
        rows = ((*wish, *(1, "box")[len(wish) - 1 :]) for wish in wishes)
        items = (
            {"commit": sha(n), "machine": m, "samples_have": 0, "samples_want": w}
            for n, w, m in rows
        )
        Path("plan").write_text("".join(json.dumps(item) + "\n" for item in items))
        result = benchyard("dispatch", "plan", "--json", *flags, code=code)
        result.actions = [line["action"] for line in result.lines]
        return result

    return run


def end(run, conclusion):
    run.update(status="completed", conclusion=conclusion)


def test_in_order_up_to_each_machines_capacity(dispatch, github):
    wishes = [(0, 2), (1,), (0, 2, "a gpu")]
    flags = ("--capacity", "2, a gpu=1", "--suite", "on: fire")
    expected = ["dispatch", "dispatch", "defer", "dispatch", "defer"]
    assert dispatch(wishes, *flags, "--dry-run").actions == expected and github.workflow_runs == []
    assert dispatch(wishes, *flags).actions == expected
    second = github.workflow_runs[1]
    assert (second["ref"], second["inputs"]) == (
        "main",
        {"commit": sha(0), "machine": "box", "sample": "2", "suite": "on: fire", "branch": "main"},
    )
    assert dispatch(wishes, *flags).actions == ["skip", "skip", "defer", "skip", "defer"]
    assert dispatch([(5,)], "--capacity", "2").actions == [
        "defer"
    ]  # another suite shares the machine
    end(second, "success")
    assert dispatch(wishes, *flags).actions == ["skip", "skip", "dispatch", "skip", "defer"]


@pytest.mark.parametrize(("conclusion", "tries"), [("failure", 3), ("cancelled", 5)])
def test_a_commit_has_a_budget_of_attempts(dispatch, github, conclusion, tries):
    for _ in range(7):
        result = dispatch([(0,)])
        end(github.workflow_runs[-1], conclusion)
    assert len(github.workflow_runs) == tries and "failed 3 times" in result.json["reason"]


def test_a_failed_run_is_replaced_though_later_ones_succeeded(dispatch, github):
    dispatch([(0, 3)])
    for run, conclusion in zip(
        github.workflow_runs, ("failure", "success", "success"), strict=True
    ):
        end(run, conclusion)
    Path("fresh").write_text(
        json.dumps({**json.loads(Path("plan").read_text()), "samples_have": 2})
    )
    lines = [benchyard("dispatch", "fresh", "--json").json for _ in range(2)]
    end(github.workflow_runs[-1], "success")
    lines.append(benchyard("dispatch", "fresh", "--json").json)
    assert [line["action"] for line in lines] == ["dispatch", "skip", "skip"]


def test_a_second_dispatcher_sees_runs_that_github_lists_late(dispatch, github):
    github.workflow_runs.lag = 2
    assert dispatch([(0,)]).actions + dispatch([(0,)]).actions == ["dispatch", "skip"]


def test_runs_on_later_pages_count(dispatch, github):
    dispatch([(0,)])
    for number in range(1, 120):
        inputs = {**github.workflow_runs[0]["inputs"], "commit": sha(number)}
        github.workflow_runs.add(inputs, status="completed", conclusion="success")
    assert dispatch([(0,)]).actions == ["skip"]


@pytest.mark.parametrize(
    "fault",
    [{"after": True}, {"status": 429, "headers": {"retry-after": "0"}}],
    ids=["lost reply", "rate limit"],
)
def test_a_fault_starts_nothing_twice(dispatch, github, fault):
    github.workflow_runs.lag = 1
    github.faults.append(Fault("POST .*/dispatches", **fault))
    assert dispatch([(0,), (1,)]).actions == ["dispatch"] * 2
    assert [run["inputs"]["commit"] for run in github.workflow_runs] == [sha(0), sha(1)]


def test_a_request_that_may_yet_take_effect_waits_for_the_next_round(dispatch, github):
    github.faults.append(Fault("POST .*/dispatches"))
    assert dispatch([(0,), (1,)], "--wait", "0", code=3).actions == ["defer"] * 2
    assert dispatch([(0,), (1,)]).actions == ["dispatch"] * 2


def test_a_worker_without_the_run_name_is_not_started_again_and_again(dispatch, github):
    name = github.workflow_runs.worker.pop("run-name")
    assert f"run-name: {name}" in dispatch([(0,)], "--wait", "0", code=3).err
    assert dispatch([(0,)]).actions == ["defer"]


def test_mistakes_name_their_remedy(dispatch, monkeypatch):
    assert "workflows/nope.yml is on" in dispatch([(0,)], "--workflow", "nope.yml", code=2).err
    assert "plan, line 1: samples_want" in dispatch([(0, 0)], code=2).err
    monkeypatch.setenv("GITHUB_TOKEN", token("read"))
    assert "actions: write" in dispatch([(0,)], code=2).err

"""A plan gives way to more urgent jobs in the queue of the stand-in GitHub."""

import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchyard.flows.shards import priority
from support import ROOT
from support.cli import action, benchyard
from support.github import REPOSITORY, Fault, token

GPU = ("self-hosted", "gpu")
URGENT = "Tests / unit 1/2 (priority 10)"
DAY = 24 * 3600


class Clock:
    """Stands in for the pauses between looks. Each pause first calls the next of `events`."""

    def __init__(self):
        self.slept = 0
        self.events = []

    def sleep(self, seconds):
        self.slept += seconds
        if self.events:
            self.events.pop(0)()

    def monotonic(self):
        return time.monotonic() + self.slept


@pytest.fixture(autouse=True)
def clock(github, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    github.workflow_runs.serve(ROOT / "examples" / "workflows" / "benchyard-shards.yml")
    Path("file").touch()
    made = Clock()
    monkeypatch.setattr(
        priority, "time", SimpleNamespace(sleep=made.sleep, monotonic=made.monotonic)
    )
    monkeypatch.setattr(priority, "_PATIENCE", 60)  # for a loaded machine
    return made


@pytest.fixture
def in_a_job(github, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_SERVER_URL", github.url)
    monkeypatch.setenv("GITHUB_REPOSITORY", REPOSITORY)
    monkeypatch.setenv("RUNNER_ENVIRONMENT", "github-hosted")


def shard(*flags):
    """Plans one shard for a GPU runner, with time for two pauses."""
    task = ("--files", "file", "--shards", 1, "--command", "true", "--dimensions", ",".join(GPU))
    return benchyard("shard", *task, "--priority-wait", 30, "--json", *flags)


def trigger(*flags):
    return shard("--trigger", "--bundles", "bundles", "--repository", REPOSITORY, *flags)


def test_only_an_unusual_priority_shows_in_a_jobs_name():
    tasks = {"a": {"priority": 200}, "b": {}, "c": {"priority": 0}}
    jobs = shard("--tasks", json.dumps(tasks)).json["matrix"]["include"]
    assert [job["name"] for job in jobs] == ["c 1/1 (priority 0)", "b 1/1", "a 1/1 (priority 200)"]


def test_a_trigger_waits_until_the_urgent_jobs_have_runners(github, clock):
    (urgent,) = trigger("--priority", 10).json["matrix"]["include"]
    first = github.queue.add(7, f"shards / {urgent['name']}", *urgent["runs-on"])

    def another_comes():
        first["status"] = "in_progress"
        github.queue.add(8, URGENT, *GPU)

    def all_have_started():
        assert len(github.workflow_runs) == 1
        github.queue[8][0]["status"] = "in_progress"

    clock.events = [lambda: None, another_comes, all_have_started]
    said = trigger("--priority-wait", "10m").err
    assert "1 more urgent job, such as shards / tests 1/1 (priority 10) in run 7" in said
    assert clock.slept == 60 and len(github.workflow_runs) == 2


@pytest.mark.parametrize(
    ("name", "labels", "fields", "flags", "waits"),
    [
        (URGENT, ("GPU",), {}, (), True),
        (URGENT, GPU, {}, ("--dimensions", "group=lab,big"), True),
        ("lint", GPU, {}, ("--priority", 101), True),
        ("unit 1/2", GPU, {}, (), False),
        (URGENT, GPU, {}, ("--priority", 10), False),
        (URGENT, GPU, {}, ("--tasks", '{"a": {"priority": 5}, "b": {}}'), False),
        (URGENT, ("self-hosted", "arm64"), {}, (), False),
        (URGENT, (), {}, (), False),
        (URGENT, GPU, {"status": "waiting"}, (), False),
        (URGENT, GPU, {"runner_name": "box"}, (), False),
        (URGENT, GPU, {"age": 2 * DAY}, (), False),
    ],
)
def test_which_jobs_go_first(
    github, clock, in_a_job, monkeypatch, name, labels, fields, flags, waits
):
    if "self-hosted" not in labels:
        monkeypatch.delenv("GITHUB_ACTIONS")
    github.queue.add(7, name, *labels, **fields)
    said = shard(*flags).err
    assert (clock.slept > 0, "the time is up" in said) == (waits, waits) and clock.slept <= 30


def test_a_planner_never_waits_on_the_runner_that_is_wanted(github, clock, in_a_job, monkeypatch):
    monkeypatch.setenv("RUNNER_ENVIRONMENT", "self-hosted")
    github.queue.add(7, URGENT, *GPU)
    github.queue.add(8, "Build and plan", *GPU, status="in_progress")
    github.queue.add(8, "cpu 1/2", "self-hosted", status="in_progress")
    shard()
    assert clock.slept == 0

    elsewhere = github.queue.add(9, "Tests / gpu 2/2", *GPU, status="in_progress")
    clock.events = [lambda: None, lambda: elsewhere.update(status="completed")]
    shard("--priority-wait", "10m")
    assert clock.slept == 40


def test_a_triggered_plan_gives_way_only_once(github, clock, request):
    plan = trigger().json["plan"]
    github.queue.add(7, URGENT, *GPU)
    request.getfixturevalue("in_a_job")
    benchyard("shard", "--plan", plan, "--bundles", "bundles")
    assert clock.slept == 0


@pytest.mark.parametrize("trouble", ["no permission", "few requests left", "an error", "no answer"])
def test_a_queue_that_cannot_be_read_is_empty(github, clock, in_a_job, monkeypatch, trouble):
    github.queue.add(7, URGENT, *GPU)
    if trouble == "no permission":
        monkeypatch.setenv("GITHUB_TOKEN", token("read"))
    elif trouble == "few requests left":
        github.queue.requests_left = 400
    elif trouble == "an error":
        github.faults.append(Fault("jobs", 422))
    else:
        monkeypatch.setattr(priority, "_PATIENCE", 0.1)
        github.faults.append(Fault("actions/runs", 404, times=2, stalls=30))
    started = time.monotonic()
    (only_line,) = shard().err.splitlines()
    assert only_line.startswith("Bundle ")
    assert clock.slept == 0 and time.monotonic() - started < 20


def test_a_look_costs_few_requests_and_can_be_turned_off(github, in_a_job, monkeypatch):
    monkeypatch.setattr(priority, "_MOST_RUNS", 3)
    for run_id in range(5):
        github.queue.add(run_id, "lint", *GPU)
    shard("--priority-wait", 0)
    shard("--priority", 0)
    assert github.requests == []
    shard()
    assert len(github.requests) == 2 + 3


def test_the_action_gives_way_before_it_sets_its_matrix(github, in_a_job):
    github.queue.add(7, URGENT, *GPU)
    inputs = {"command": "true", "files": "file", "store": "runs", "dimensions": ",".join(GPU)}
    done = action("shard", **inputs, priority=50, priority_wait="1ms", github_token=token("write"))
    assert "Giving way to 1 more urgent job" in done.out and "::warning" not in done.out
    assert json.loads(done.outputs["matrix"])["include"][0]["name"] == "tests 1/4 (priority 50)"

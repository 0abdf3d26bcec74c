"""Scenarios of the commands that call GitHub's API."""

import json
from functools import partial
from pathlib import Path

import pytest

from benchyard.model import runfile
from support.cli import benchyard
from support.data import make_run, sha, write_results
from support.faults.task import Task, scenario
from support.workflow_run import Run, junit


def pull_request(world, number, **more):
    """Opens a pull request on a measured main. Returns its event, and the head in its payload."""
    if number == 0:
        world.main = world.project.push().sha
        runs = (make_run(n, {"a": 1 + n / 999}, commit=world.main) for n in range(8))
        world.store(str(world.project.folder / "store")).add_all(runs)
    event = world.project.propose(number=number + 1, **more)
    for _ in range(3):  # ours will be on a later page
        world.github.add_comment(number + 1, "words", "someone")
    return event, event.payload["pull_request"]["head"]


@scenario("compare")
def comment_on_a_regression(world, number):
    event, head = pull_request(world, number)
    call = world.job(event, "compare", results="results.json", base_results="base.json")
    write_results({"a": 1}, "base.json")
    write_results({"a": 3})
    effects = partial(world.posts, number + 1, head["sha"])
    return Task(call, effects, ["comment"], code=1, admits="::warning::c")


@scenario()
def report_for_a_fork(world, number):
    event, head = pull_request(world, number, source="stranger/widgets")
    fields = {"head_branch": head["ref"], "head_repository": head["repo"]}
    run = Run(world.github, head["sha"], event="pull_request", **fields)
    run.upload("benchyard-x", {"r": runfile.encode(make_run(9, {"a": 9}, commit=event.sha))})
    call = world.job(run.event(world.main), "report", store=world.project.folder / "store")
    return Task(call, lambda: world.posts(number + 1, head["sha"]), ["check", "comment"], code=1)


@scenario("tests")
def reports_of_a_pull_request(world, number):
    event, head = pull_request(world, number)
    address = f"{world.bucket}/{number}"
    call = world.job(event, "tests", paths="r.xml", store=address)
    Path("r.xml").write_text(junit(a="pass", b="wrong"))

    def effects():
        return world.cases_in(address) + world.posts(number + 1, head["sha"])

    return Task(call, effects, ["a", "b", "check", "comment"], code=1, admits="::warning::c")


@scenario("detect")
def open_an_issue(world, number):
    if number == 0:
        world.commits = [world.project.repo.commit() for _ in range(12)]
    store = world.store(str(world.project.folder / f"store-{number}"))
    for n, commit in enumerate(world.commits):
        level = 2 if n > 5 else 1
        values = {"a": level + n % 2 / 100}
        store.add(make_run(n, values, commit=commit, suite=f"suite-{number}"))
    call = world.job(world.project.push(), "detect", store=store.address)
    return Task(call, lambda: ["issue"] * len(world.github.issues[number:]), ["issue"])


@scenario("dispatch")
def dispatch(world, number):
    call = world.job(world.project.push(), "dispatch", plan="plan", wait="0.2s", capacity=99)
    commits = [sha((number, n)) for n in range(3)]
    items = ({"commit": c, "machine": "box", "samples_have": 0, "samples_want": 1} for c in commits)
    Path("plan").write_text("".join(f"{json.dumps(item)}\n" for item in items))
    started = world.github.workflow_runs
    return Task(call, lambda: [run["inputs"]["commit"] for run in started[3 * number :]], commits)


@scenario("fetch")
def fetch(world, number):
    event = world.project.push()
    run = Run(world.github, event.sha)
    for n in range(3):
        run.upload(f"reports_{run.job(f'job {n}')}.zip", {"r.xml": junit(**{f"t{n}": "pass"})})
    call = world.job(event, "fetch", run_id=500, out="out")

    def effects():
        """What was not fetched whole must never pass for green."""
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("GITHUB_REPOSITORY")
            done = benchyard("tests", "out", "--json", code=None)
        assert done.code or done.json["passed"] == 3
        return [] if done.code else ["whole"]

    return Task(call, effects, ["whole"])

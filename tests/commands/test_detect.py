"""`detect` on a real repository and store, with the stand-in GitHub's issues."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from benchyard.model import runfile
from benchyard.model.run import Hardware
from benchyard.store import Store
from benchyard.store.folder import FolderBackend
from support.cli import action, benchyard
from support.data import make_run, measurements
from support.github import Fault, token

NAME = "parse <b>|@someone"


class Branch:
    """Forty commits. Anchors are measured; commit 17 makes a benchmark 20% slower."""

    def __init__(self, project, folder):
        self.commits = [project.repo.commit() for _ in range(39)]
        self.event = project.push()
        self.commits.append(self.event.sha)
        self.path, self.dice = folder / "store", random.Random(0)
        self.slow = range(17, 40)
        self.measure(*range(0, 32, 4))

    def measure(self, *numbers, **fields):
        for number in numbers:
            values = {NAME: 1.2 ** (number in self.slow), "other": 1}
            values = {name: value * self.dice.gauss(1, 0.005) for name, value in values.items()}
            # Commit times run backwards, so only git can give the order.
            run = make_run(
                100 - number,
                values,
                id=str(self.dice.random()),
                commit=self.commits[number],
                **fields,
            )
            Store(FolderBackend(self.path)).add(run)

    def detect(self, code=0, kind="write"):
        step = action("detect", code, store=self.path, github_token=token(kind))
        lines = Path(step.outputs["work-file"]).read_text().splitlines()
        step.work = [self.commits.index(json.loads(line)["commit"]) for line in lines]
        return step


@pytest.fixture
def branch(project, monkeypatch, tmp_path):
    made = Branch(project, tmp_path)
    project.start_job(made.event, monkeypatch, persist="read")
    return made


def test_a_finding_keeps_its_id_as_it_narrows(branch):
    def found():
        return benchyard("detect", "--store", branch.path, "--json", code=1).json

    first = line = found()
    assert (line["good"], line["bad"], line["commits"]) == (
        branch.commits[16],
        branch.commits[20],
        4,
    )
    assert (line["direction"], line["change"]) == ("regressed", pytest.approx(0.2, abs=0.02))
    while line["work"]:
        branch.measure(branch.commits.index(line["work"][0]["commit"]))
        line = found()
    assert (line["id"], line["culprit"]) == (first["id"], branch.commits[17])
    assert line["confidence"] > 0.99
    assert branch.commits[17][:12] in benchyard("detect", "--store", branch.path, code=1).out


def test_one_issue_from_the_range_to_the_commit_to_recovery(branch, github):
    github.merged[branch.commits[17]] = 12
    github.faults.append(Fault("POST .*/issues", after=True))
    step = branch.detect()
    (issue,) = github.issues
    assert f"compare/{branch.commits[16]}...{branch.commits[20]}" in issue["body"]
    assert "<b>" not in issue["body"] + step.summary and "@someone" not in issue["body"]
    issue["labels"] = []
    while step.work:
        branch.measure(*step.work)
        step = branch.detect()
    assert f"commit {branch.commits[17]}" in issue["body"] and "pull request #12" in issue["body"]
    assert issue["title"].endswith(f"on box since {branch.commits[17][:7]}")

    github.requests.clear()
    branch.detect()
    assert not [
        request for request in github.requests if request.startswith(("PATCH", "POST /api"))
    ]

    branch.slow = range(17, 34)
    branch.measure(*range(34, 40))
    assert branch.detect().outputs["regressions"] == "0"
    assert (github.issues, issue["state"]) == ([issue], "closed") and "recovered" in issue["body"]
    issue["state"] = "open"
    branch.detect()
    branch.detect()
    assert issue["state"] == "open"


def test_what_a_person_closed_stays_closed_and_costs_no_more_runs(branch, github):
    assert branch.detect().work
    github.issues[0]["state"] = "closed"
    branch.measure(18)
    assert branch.detect().work == []
    assert [issue["state"] for issue in github.issues] == ["closed"]


def test_a_strangers_copy_of_an_issue_is_not_ours(branch, github):
    branch.detect()
    github.issues[0].update(login="stranger", state="closed")
    branch.detect()
    assert [issue["state"] for issue in github.issues] == ["closed", "open"]


def test_an_alarm_that_more_runs_refute_is_closed(branch, github):
    branch.detect()
    branch.slow = ()
    branch.measure(*[*range(17, 40)] * 2)
    branch.detect()
    assert (github.issues[0]["state"], github.issues[0]["state_reason"]) == (
        "closed",
        "not_planned",
    )


def test_without_the_permission_the_work_is_still_handed_on(branch):
    step = branch.detect(3, kind="read")
    assert "issues: write" in step.out and step.work


def test_a_new_driver_opens_no_issue(project, monkeypatch, tmp_path, github):
    branch = Branch(project, tmp_path)
    branch.path = tmp_path / "gpu store"
    for number in range(0, 40, 4):
        branch.measure(
            number, hardware=Hardware(gpu="H100", gpu_driver="590" if number > 17 else "580")
        )
    project.start_job(branch.event, monkeypatch)
    assert "from H100, driver 580 to H100, driver 590" in branch.detect().out
    assert github.issues == []


def test_without_a_clone_it_says_what_it_cannot_know(tmp_path):
    runs = (make_run(number, {"a": 2 if number >= 6 else 1}) for number in range(12))
    Store(FolderBackend(tmp_path / "store")).add_all(runs)
    result = benchyard("detect", "--store", "store", "--json", code=1)
    assert (result.json["culprit"], result.json["work"]) == (None, []) and "No clone" in result.err
    assert "It has runs of" in benchyard("detect", "--store", "store", "--machine", "b", code=2).err


@pytest.mark.parametrize(
    "name", ["a", 'a","better":null,"value":7,"samples":[', "measurement", "é\n"]
)
def test_the_quick_reader_agrees_with_the_whole_one(name):
    calm, other = measurements({name: 1e-9, "b": 2})
    data = runfile.encode(make_run(measurements=(calm, replace(other, disturbed=True))))
    for text in (
        data,
        b"".join(json.dumps(json.loads(x)).encode() + b"\n" for x in data.splitlines()),
    ):
        _, kinds, values = runfile.ValueReader().read(text)
        assert ([kind.name for kind in kinds], str(values)) == ([name, "b"], "[1e-09, nan]")
    with pytest.raises(runfile.RunFileError):
        runfile.ValueReader().read(data[:-20])

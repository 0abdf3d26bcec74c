"""The examples of a required check and of issues for tests, under act, with real pytest."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT
from support.cli import action
from support.github import token
from support.project import Event
from support.workflow_run import Run

JOBS = ("unit", "integration")
UNIT = """import itertools, os, cart
tries = itertools.count()
def test_network():
    if next(tries) < int(os.environ["OUTAGES"]):
        raise TimeoutError(f"no answer after {os.getpid()} ms")
def test_total():
    assert cart.total([2, 3]) == 5
"""
INTEGRATION = """import os, cart
def test_refund():
    assert cart.REFUNDS == "open"
def test_checkout():
    if cart.IS_FATAL:
        os.kill(os.getpid(), 9)
"""
CART = "total = sum\nREFUNDS = 'open'\nIS_FATAL = False\n"
BROKEN = CART.replace("open", "closed")


class LiveRun(Run):
    """A run whose jobs and artifacts are what the test jobs have left in a folder by now."""

    def __init__(self, github, event, folder):
        super().__init__(github, event.sha, event.run_id, status="in_progress", conclusion=None)
        self.folder = folder
        folder.mkdir()

    def answer(self, route, query):
        if not self.jobs:
            for name in JOBS:
                report = self.folder / f"test-reports-{name}" / "junit.xml"
                has_passed = report.exists() and "<failure" not in report.read_text()
                self.job(name, conclusion="success" if has_passed else "failure")
                if report.exists():
                    self.upload(report.parent.name, {report.name: report.read_bytes()})
            self.job("gate")
            self.jobs[-1]["status"] = "in_progress"
        return super().answer(route, query)


def record_main(project, github, monkeypatch, files, outages, code):
    """Does for a commit on main what the workflow does, without the cost of act."""
    event = project.push(files)
    with monkeypatch.context() as job:
        project.start_job(event, job)
        job.setenv("GITHUB_JOB", "gate")
        job.setenv("GITHUB_WORKFLOW_REF", "acme/widgets/.github/workflows/ci.yml@refs/heads/main")
        job.setenv("OUTAGES", str(outages))
        run = LiveRun(github, event, Path("../artifacts").absolute())
        for name in JOBS:
            report = f"--junitxml={run.folder}/test-reports-{name}/junit.xml"
            command = [sys.executable, "-m", "pytest", f"tests/{name}", "--reruns=1", report]
            subprocess.run(command, capture_output=True)
        path = action("fetch", github_token=token("write")).outputs["path"]
        return action("tests", code, paths=path, github_token=token("write"))


@pytest.mark.long
def test_an_innocent_a_guilty_and_a_fatal_pull_request(project, github, act, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_rerunfailures")
    files = {
        ".github/workflows/ci.yml": (ROOT / "examples/workflows/gated-tests.yml").read_text(),
        ".github/workflows/flaky.yml": (ROOT / "examples/workflows/flaky-tests.yml").read_text(),
        "CODEOWNERS": "/tests/unit/ @acme/cart",
        "conftest.py": "",
        "tests/unit/test_cart.py": UNIT,
        "tests/integration/test_shop.py": INTEGRATION,
        "cart.py": CART,
    }
    record_main(project, github, monkeypatch, files, outages=1, code=0)
    record_main(project, github, monkeypatch, {"cart.py": BROKEN}, outages=1, code=1)

    main = project.repo.head
    act.run(Event("schedule", "refs/heads/main", main, 900, {}), workflow="flaky.yml")
    (issue,) = github.issues
    assert issue["title"] == "Flaky test: tests.unit.test_cart::test_network"
    assert "`tests/unit/test_cart.py`. Owner: @acme/cart" in issue["body"]

    def propose(number, files):
        """Returns the gate's result and the comment. In each, the flaky test fails both tries."""
        event = project.propose(files, number)
        run = LiveRun(github, event, tmp_path / f"artifacts-{number}")
        ran = act.run(event, code=1, env={"ARTIFACTS": run.folder, "OUTAGES": "2"})
        assert {job["name"]: job["conclusion"] for job in run.jobs[:2]}.items() <= ran.jobs.items()
        (comment,) = (each["body"] for each in github.comments if each["number"] == number)
        assert github.checks[-1]["conclusion"] == ran.jobs["gate"]
        print(comment)
        return ran.jobs["gate"], re.sub("\u200b", "", comment)

    gate, comment = propose(1, {"README.md": "words"})
    assert gate == "success" and "🟡 1 already failing, 1 known flaky" in comment
    assert "#x1B" not in comment  # act asks pytest for colours
    assert "This passes, since each failed test fails in the same way on the base or" in comment

    gate, comment = propose(2, {"cart.py": BROKEN.replace("sum", "max")})
    assert gate == "failure" and "🔴 1 new failure, 1 already failing, 1 known flaky" in comment
    assert comment.index("New failures") < comment.index("test_total") < comment.index("Already")

    gate, comment = propose(3, {"cart.py": BROKEN.replace("False", "True")})
    assert gate == "failure"
    assert "`integration` this job failed, and uploaded no report" in comment

"""Different tests have different suites by default, and a history that was stored goes on."""

import itertools
from pathlib import Path

import pytest

from support.cli import action, benchyard
from support.github import token
from support.workflow_run import junit

UNIT = junit(adds="pass", sums="pass", splits="boom")
PASSING_UNIT = junit(adds="pass", sums="pass", splits="pass")
INTEGRATION = junit(pays="pass", ships="pass")


class Workflow:
    """Reports as the jobs of a workflow would, with one run for each commit."""

    def __init__(self, repo, monkeypatch):
        self.repo, self.monkeypatch = repo, monkeypatch
        self.numbers = itertools.count(1)

    def commit(self):
        self.repo.commit()
        self.run_id = next(self.numbers)

    def job(self, name, *reports, file="ci", flags=()):
        """Returns the answer to each report, which is a step of its own."""
        temporary = Path(f"../temp-{next(self.numbers)}").absolute()
        temporary.mkdir()
        variables = {
            "GITHUB_SERVER_URL": "http://127.0.0.1:9",
            "GITHUB_REPOSITORY": "acme/widgets",
            "GITHUB_REF": "refs/heads/main",
            "GITHUB_RUN_ID": str(self.run_id),
            "GITHUB_JOB": name,
            "GITHUB_WORKFLOW_REF": f"acme/widgets/.github/workflows/{file}.yml@refs/heads/main",
            "RUNNER_TEMP": str(temporary),
        }
        with self.monkeypatch.context() as job:
            for variable, value in variables.items():
                job.setenv(variable, value)
            return [self.report(text, *flags) for text in reports]

    def report(self, text, *flags):
        path = Path("../report.xml")
        path.write_text(text)
        return benchyard("tests", path, "--store", "../store", "--json", *flags, code=None).json

    def as_before(self, text):
        """Stores a run as a job did when all had the suite `default`."""
        self.report(text, "--run-id", f"{self.run_id}-1-{next(self.numbers)}")


@pytest.fixture
def workflow(repo, monkeypatch):
    return Workflow(repo, monkeypatch)


def gist(line):
    kinds = [failure["kind"] for failure in line["failures"]]
    return line["suite"], kinds, line["added"] + line["removed"], line["base"] is not None


def test_each_job_has_a_history_of_its_own(workflow):
    for _ in range(3):
        workflow.commit()
        (unit,) = workflow.job("unit", UNIT)
        (integration,) = workflow.job("integration", INTEGRATION)
        (other,) = workflow.job("unit", INTEGRATION, file="web")
    assert gist(unit) == ("ci/unit", ["already failing"], 0, True)
    assert gist(integration) == ("ci/integration", [], 0, True)
    assert gist(other) == ("web/unit", [], 0, True)
    lines = benchyard("tests", "--history", "--store", "../store", "--json").lines
    assert [(line["runs"], line["flakiest"]) for line in lines] == [(3, [])] * 3


@pytest.mark.parametrize("is_one_job", [True, False])
def test_so_has_each_step_and_each_call_of_a_reusable_workflow(workflow, is_one_job):
    suites = set()
    for _ in range(3):
        workflow.commit()
        if is_one_job:
            first, second = workflow.job("test", UNIT, INTEGRATION)
        else:
            first, second = (*workflow.job("test", UNIT), *workflow.job("test", INTEGRATION))
        suites.add((first["suite"], second["suite"]))
    assert len(suites) == 1 and second["suite"].startswith("ci/test #")
    assert gist(first) == ("ci/test", ["already failing"], 0, True)
    assert gist(second)[1:] == ([], 0, True)


def test_two_steps_stay_apart_with_no_history_at_all(workflow):
    workflow.commit()
    first, second, again = workflow.job("test", UNIT, INTEGRATION, UNIT, flags=("--record", "no"))
    assert first["suite"] == again["suite"] != second["suite"]


def test_two_workflows_that_shared_a_suite_inherit_none_of_it(workflow):
    for _ in range(2):
        workflow.commit()
        workflow.as_before(UNIT)
        workflow.run_id = next(workflow.numbers)
        workflow.as_before(PASSING_UNIT)
    workflow.commit()
    assert gist(*workflow.job("test", UNIT, file="linux")) == ("linux/test", ["new"], 0, False)


def test_a_renamed_job_goes_on_knowing_its_flakes(workflow):
    for name, text in [("old", PASSING_UNIT), ("old", UNIT)] * 2 + [("new", PASSING_UNIT)] * 2:
        workflow.commit()
        workflow.job(name, text)
    workflow.commit()
    assert gist(*workflow.job("new", UNIT)) == ("ci/new", ["known flaky"], 0, True)


def test_the_only_job_keeps_its_suite_when_another_comes(workflow):
    workflow.commit()
    workflow.as_before(UNIT)
    for _ in range(2):
        workflow.commit()
        (line,) = workflow.job("test", UNIT)
        assert gist(line) == ("default", ["already failing"], 0, True)
        assert workflow.job("windows", UNIT)[0]["suite"] == "ci/windows"
    assert workflow.job("test", "")[0]["suite"] == "default"


def test_jobs_that_shared_a_suite_each_take_their_part_of_it(workflow):
    for _ in range(2):
        workflow.commit()
        workflow.as_before(UNIT)
        workflow.as_before(INTEGRATION)
    workflow.commit()
    on_a_laptop = workflow.report(UNIT, "--record", "never")
    assert gist(on_a_laptop) == ("default", ["already failing"], 0, True)
    assert gist(*workflow.job("unit", UNIT)) == ("ci/unit", ["already failing"], 0, True)
    assert gist(*workflow.job("integration", INTEGRATION)) == ("ci/integration", [], 0, True)


def test_a_suite_with_no_history_borrows_one_of_the_same_tests(workflow):
    workflow.commit()
    workflow.job("unit", UNIT, file="main")
    workflow.job("integration", INTEGRATION, file="main")
    workflow.commit()
    (line,) = workflow.job("check", UNIT, file="pull", flags=("--record", "never"))
    assert gist(line) == ("pull/check", ["already failing"], 0, True)
    assert "that of main/unit stands in" in line["notes"][-1]
    assert gist(workflow.report(junit(other="boom"))) == ("default", ["new"], 0, False)


def test_each_has_its_own_comment_and_check(project, github, monkeypatch):
    project.push()
    event = project.propose()
    for name in ("unit", "integration"):
        project.start_job(event, monkeypatch)
        monkeypatch.setenv("GITHUB_JOB", name)
        Path("r.xml").write_text(junit(**{name: "boom"}))
        action("tests", 1, paths="r.xml", matrix='{"os": "mac"}', github_token=token("write"))
    assert len(github.comments) == 2
    names = [check["name"] for check in github.checks]
    assert names == ["Tests (unit (os=mac))", "Tests (integration (os=mac))"]

"""A workflow run with a job that ended badly, where no report shows why."""

from pathlib import Path

import pytest

from benchyard.model.run import iso
from support.cli import action, benchyard
from support.data import START
from support.github import REPOSITORY, token
from support.workflow_run import Run, junit

PASSING = {"junit.xml": junit(a="pass", b="pass")}
FAILING = {"junit.xml": junit(a="boom", b="pass")}


@pytest.fixture
def report_on(repo, github, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    numbers = iter(range(500, 600))

    def report_on(jobs, uploads, code, conclusion="failure"):
        """A commit's run. A job is its conclusion or its fields. `{job}` is that job's id."""
        number = next(numbers)
        run = Run(github, repo.commit(), number, conclusion=conclusion)
        ids = {
            name: run.job(name, **(end if isinstance(end, dict) else {"conclusion": end}))
            for name, end in jobs.items()
        }
        for name, files in uploads.items():
            run.upload(name.format(**ids), files)
        where = ("--repository", REPOSITORY, "--run-id", number, "--out", "../reports")
        path = benchyard("fetch", *where, "--json", code=None).json["path"]
        flags = ("--store", "../store", "--fail-on", "new", "--allow-empty", "--json")
        return benchyard("tests", path, *flags, code=code).json

    return report_on


@pytest.mark.parametrize("ending", ["failure", "timed_out", "cancelled"])
def test_a_sibling_in_the_matrix(report_on, ending):
    jobs = {"test (3.11)": "success", "test (3.12)": ending, "lint": "success"}
    (problem,) = report_on(jobs, {"reports-3.11": PASSING}, 1)["problems"]
    assert problem.startswith("test (3.12): this job ") and "uploaded no report" in problem


@pytest.mark.parametrize("endings", [("failure", "success"), ("success", "failure")])
@pytest.mark.parametrize("artifact", ["reports", "reports_{id}"])
def test_a_sibling_with_the_same_name(project, github, monkeypatch, endings, artifact):
    """A `name:` may leave out an axis of the matrix, and GitHub cuts its own at 100 characters."""
    event = project.push()
    project.start_job(event, monkeypatch)
    run = Run(github, event.sha, event.run_id, status="in_progress", conclusion=None)
    ids = {ending: run.job("test on Linux", conclusion=ending) for ending in endings}
    run.upload(artifact.format(id=ids["success"]), PASSING)
    inputs = {"github_token": token("write")}
    path = action("fetch", **inputs).outputs["path"]
    assert "test on Linux: this job failed" in action("tests", 1, paths=path, **inputs).out


def test_a_sibling_that_only_its_steps_give_away(report_on):
    def job(conclusion, *names):
        steps = [{"name": name, "status": "completed", "conclusion": None} for name in names]
        return {"conclusion": conclusion, "steps": [{**step, "number": 1} for step in steps]}

    testing = ("Set up job", "Run make", "Upload", "Complete job")
    jobs = {"Linux": job("success", *testing), "Windows": job("failure", *testing)}
    jobs["Lint"] = job("failure", "Set up job", "Run ruff", "Complete job")
    (problem,) = report_on(jobs, {"reports-linux": PASSING}, 1)["problems"]
    assert problem.startswith("Windows: ")
    jobs["Windows"] = job("failure", "Run pytest", "Upload")  # no sibling, but plainly of tests
    (problem,) = report_on(jobs, {"reports-linux": PASSING}, 1)["problems"]
    assert problem.startswith("Windows: ")


@pytest.mark.parametrize(
    "names", [("r_{unit}", "r_{e2e}"), ("reports-unit", "reports-e2e"), ("first", "second")]
)
def test_a_job_that_has_reported_before(report_on, names):
    jobs = {"unit": "success", "e2e": "success", "lint": "success"}
    uploads = dict.fromkeys(names, PASSING)
    report_on(jobs, uploads, 0, "success")
    line = report_on({**jobs, "lint": "failure"}, uploads, 0)
    assert "its job lint failed" in line["notes"][0]
    for _ in range(2):  # the first loss does not make it usual
        line = report_on({**jobs, "e2e": "failure"}, {names[0]: PASSING}, 1)
        assert [problem.partition(":")[0] for problem in line["problems"]] == ["e2e"]
        assert "_partial_" in line["key"]


def test_a_job_that_reported_before_jobs_were_stored(report_on, repo):
    repo.commit()
    Path("../old").mkdir()
    Path("../old/unit.xml").write_text(junit(a="pass", b="pass"))
    Path("../old/e2e.xml").write_text(junit(c="pass"))
    benchyard("tests", "../old", "--store", "../store", "--suite", "ci")
    line = report_on({"unit": "success", "e2e": "failure"}, {"r-unit": PASSING}, 1)
    assert line["problems"] == ["e2e: this job failed, and the run has 1 of its usual 2 reports"]


def test_an_old_failure_explains_only_its_own_job(report_on):
    jobs = {"test (a)": "failure", "test (b)": "success"}
    uploads = {"r-0": FAILING, "r-1": PASSING}
    report_on(jobs, uploads, 1)
    report_on(jobs, uploads, 0)
    assert len(report_on({**jobs, "test (b)": "failure"}, uploads, 1)["problems"]) == 1
    died = {"test (a)": "success", "test (b)": "failure"}  # the first has continue-on-error
    assert len(report_on(died, {"r-0": FAILING}, 1)["problems"]) == 1
    named = {"r-a": FAILING, "r-b": PASSING}
    (problem,) = report_on({**jobs, "test (b)": "failure"}, named, 1)["problems"]
    assert problem.startswith("test (b): this job failed, though no test in its reports did")
    (problem,) = report_on({**jobs, "test (a)": "timed_out"}, named, 1)["problems"]
    assert "not all of its tests may have run" in problem


def test_a_job_that_an_old_failure_held_back(report_on):
    def ended(conclusion, minute):
        return {"conclusion": conclusion, "completed_at": iso(START + 3600 + 60 * minute)}

    many = junit(**{f"t{number}": "pass" for number in range(30)})
    uploads = {"r-unit": FAILING, "r-e2e": {"junit.xml": many}}
    report_on({"unit": "failure", "e2e": "success"}, uploads, 1)
    del uploads["r-e2e"]
    line = report_on({"unit": ended("failure", 5), "e2e": ended("skipped", 5)}, uploads, 1)
    assert "e2e: this job was skipped after another job had failed" in line["problems"][0]
    report_on({"unit": ended("failure", 5), "e2e": ended("skipped", 0)}, uploads, 0)


def test_a_run_that_failed_out_of_sight_is_not_called_a_pass(project, github, monkeypatch):
    main = project.push().sha
    head = project.propose().payload["pull_request"]["head"]
    fields = {"event": "pull_request", "head_branch": head["ref"], "conclusion": "cancelled"}
    run = Run(github, head["sha"], **fields)
    run.upload(f"r_{run.job('test')}", PASSING)
    project.start_job(run.event(main), monkeypatch)
    inputs = {"github_token": token("write")}
    path = action("fetch", skip_superseded=True, **inputs).outputs["path"]
    action("tests", paths=path, **inputs)
    (comment,) = github.comments
    assert "🟡 Something is wrong outside the reports" in comment["body"]
    assert "it was cancelled or timed out" in comment["body"]
    assert github.checks[-1]["conclusion"] == "neutral"

    project.propose()
    assert action("fetch", skip_superseded=True, **inputs).outputs == {}

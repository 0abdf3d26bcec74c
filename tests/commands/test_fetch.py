import pytest

from support.cli import action, benchyard
from support.data import sha
from support.github import REPOSITORY, Fault, token
from support.workflow_run import Run, junit, zipped


@pytest.fixture
def run(github, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    return Run(github, sha(1))


def fetch(*flags, code=0, which=("--run-id", "500")):
    return benchyard("fetch", "--repository", REPOSITORY, *which, "--json", *flags, code=code)


def counts(code=0, path="benchyard-reports"):
    line = benchyard("tests", path, "--json", code=code).json
    return line["passed"], line["flaky"], line["failed"]


def report(**cases):
    return {"junit.xml": junit(**cases)}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("r-{job}_{id}.zip", ()),
        ("r-runattempt{attempt}-{job}", ()),
        ("r-{job}", ()),
        ("r-{job}-{attempt}", ("--pair", r"r-\1-*=^(\w)$")),
    ],
)
def test_each_jobs_newest_attempt(run, name, flags):
    for job, what in (("a", "pass"), ("b", "x")):
        run.upload(name.format(job=job, id=run.job(job), attempt=1), report(t=what))
    (again,) = run.rerun("b")
    run.upload(name.format(job="b", id=again, attempt=2), report(t="pass"))
    assert len(fetch(*flags).json["artifacts"]) == 2 and counts() == (2, 0, 0)
    assert len(fetch(*flags, "--all-attempts").json["artifacts"]) == 3 and counts() == (1, 1, 0)
    assert counts(1, fetch(*flags, "--attempt", "1").json["path"]) == (1, 0, 1)
    assert "several runs" in benchyard("tests", "benchyard-reports", code=2).err


def test_a_job_that_uploaded_nothing_is_named_and_never_green(run):
    for name in ("test (a)", "test (b)"):
        run.upload(f"r_{run.job(name)}", report(t="pass"))
    run.job("test (c)")
    run.job("lint")
    run.rerun("test (b)")
    first, second = fetch("--configs", "all=^test", "--all-attempts", code=1).json["problems"]
    assert (
        first.startswith("test (b): it ran again")
        and second == "test (c): this job uploaded no report"
    )
    assert counts(1) == (1, 0, 0)


def test_two_commands_from_a_commit_to_the_table(run):
    for config, what in (("eager", "pass"), ("dynamo", "graph break")):
        for shard in "12":
            name = f"build / test ({config}, {shard}, 2)"
            run.upload(
                f"test-reports_{run.job(name)}.zip",
                {"in.zip": zipped(report(**{f"t{shard}": what}))},
            )
    run.upload("wheel", {"a.xml": junit(t="x")})
    configs = ("--configs", "eager=\\(eager,", "--configs", "dynamo=\\(dynamo,")
    fetch(*configs, which=("--commit", sha(1), "--workflow", "ci.yml"))
    shown = benchyard(
        "tests", "benchyard-reports", "--baseline", "eager", "--candidate", "dynamo", code=1
    ).out
    assert "passes 0.00% of the 2 tests" in shown and "2      graph break" in shown
    assert "no such run" in fetch(which=("--commit", sha(2)), code=2).err


def test_faults_are_retried_and_nothing_broken_is_cached(run, github):
    good = run.upload("good", report(a="pass"))
    run.upload("raw.xml", junit(b="pass").encode())
    wrong = run.upload("wrong", report(c="pass"), digest=f"sha256:{'0' * 64}")
    github.faults += [
        Fault(f"blob/{good}", drops=True),
        Fault("/zip", 403, headers={"retry-after": "0"}),
    ]
    assert fetch(code=3).json["problems"] == [
        "wrong: it could not be downloaded (its digest is wrong); fetch it again later"
    ]
    assert counts(1) == (2, 0, 0)

    run.artifacts[-1]["digest"] = None
    github.requests.clear()
    fetch()
    assert [r for r in github.requests if "/blob/" in r] == [f"GET /blob/{wrong}"] and counts() == (
        3,
        0,
        0,
    )


def test_expired_and_unfinished(run, github):
    run.upload("listed", report(a="pass"), expired=True)
    github.faults.append(Fault(f"{run.upload('late', report(a='pass'))}/zip", 410))
    assert all("it has expired" in said for said in fetch(code=1).json["problems"])
    run.fields["status"] = "in_progress"
    assert "still in_progress" in fetch(code=2).err


def test_a_forks_artifacts_stay_in_their_folder_and_within_their_size(run, tmp_path):
    run.fields["head_repository"] = {"full_name": "stranger/widgets"}
    run.upload("up", {"../../../../escaped.xml": ""})
    run.upload("large", {"a.xml": " " * (17 << 20)})
    run.upload("../odd", {"/rooted.xml": junit(a="x"), "benchyard-fetch.json": "{}"})
    up, large = fetch(code=1).json["problems"]
    assert "points outside" in up and "max-fork-size" in large
    assert [p.relative_to(tmp_path).parts[:3] for p in tmp_path.rglob("*.xml")] == [
        ("benchyard-reports", "500-1", "reports")
    ]
    assert counts(1) == (0, 0, 1)


def test_what_needs_more_than_actions_read(project, github, monkeypatch):
    main = project.push().sha
    head = project.propose().payload["pull_request"]["head"]
    fields = {"event": "pull_request", "head_branch": head["ref"], "conclusion": "cancelled"}
    run = Run(github, head["sha"], **fields)
    run.upload(f"r_{run.job('test')}", report(t="pass"))
    project.start_job(run.event(main), monkeypatch)
    project.propose()
    inputs = {"github_token": token("actions")}
    assert action("fetch", skip_superseded=True, **inputs).outputs["artifacts"] == "1"
    assert action("fetch", commit=head["sha"], **inputs).outputs["artifacts"] == "1"
    assert "contents: read" in action("fetch", 2, commit="release", **inputs).out

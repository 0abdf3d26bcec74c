"""What `detect` says stands today: creep, what was won back or removed, and runs off the line."""

import pytest

from support.branch import add_commits, creep, measure, step
from support.cli import action, benchyard
from support.data import write_results
from support.github import token
from support.repos import Repo


def won_back(number):
    """Twice as slow from commit 30, and 30% slower from commit 60."""
    return 1 if number < 30 else 2.01 if number < 60 else 1.3


@pytest.fixture
def repo(tmp_path, monkeypatch):
    made = Repo.create(tmp_path / "repo")
    monkeypatch.chdir(made.path)
    return made


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def detect(store, *flags, code=1):
    return benchyard("detect", "--store", store, *flags, code=code)


@pytest.fixture
def in_a_job(project, monkeypatch, store):
    """140 commits on the stand-in GitHub, and a call of the action."""
    commits = add_commits(project.repo, 139)
    event = project.push()
    project.start_job(event, monkeypatch, persist="read")
    return [*commits, event.sha], lambda: action("detect", store=store, github_token=token("write"))


def test_a_creep_is_one_finding_and_one_issue_that_blames_no_commit(in_a_job, store, github):
    commits, run_action = in_a_job
    levels = {"a": creep(30, 80, 0.005), "b": creep(30, 80, 0.004), "c": lambda _: 1}
    measure(store, commits[:90], levels, noise=0.03)
    run_action()
    measure(store, commits[90:], levels, noise=0.03, first=90, seed=1)
    line = detect(store, "--json").json
    assert (line["gradual"], line["culprit"], line["work"]) == (True, None, [])
    assert line["change"] == pytest.approx(0.49, abs=0.05)
    assert line["standing"] == pytest.approx(0.49, abs=0.05)
    ends = [commits.index(line[end]) for end in ("good", "bad")]
    assert ends == pytest.approx([30, 110], abs=10)
    assert {series["name"] for series in line["series"]} == {"a", "b"}

    assert "gradually over" in run_action().summary
    (issue,) = github.issues
    assert "No one commit is to blame" in issue["body"] and "narrow" not in issue["body"]
    assert issue["title"].endswith(f"over {line['commits']} commits")


def test_regressions_are_shown_and_sorted_by_what_is_left(repo, store):
    levels = {"won back": won_back, "whole": step(45, 1.5), "small": step(10, 1.1)}
    measure(store, add_commits(repo, 90), levels, noise=0.002)
    rows = [row.split("  ") for row in detect(store).out.splitlines() if row[:9] == "regressed"]
    cells = [[cell.strip() for cell in row if cell] for row in rows]
    assert [row[3:5] for row in cells] == [
        [name, "time"] for name in ("whole", "won back", "small")
    ]
    assert [float(row[5].rstrip("%")) for row in cells] == pytest.approx([50, 30, 10], abs=1)
    assert float(cells[1][6].rstrip("%")) == pytest.approx(101, abs=1)

    lines = detect(store, "--json").lines
    (line,) = (x for x in lines if x["series"][0]["name"] == "won back" and x["standing"])
    figures = line["change"], line["standing"], line["series"][0]["now"]
    assert figures == pytest.approx((1.01, 0.3, 1.3), abs=0.01)


def test_an_issue_follows_what_is_left_and_closes_when_its_benchmark_goes(in_a_job, store, github):
    commits, run_action = in_a_job
    levels = {"a": lambda number: won_back(number) if number < 90 else None, "b": lambda _: 1}
    measure(store, commits[:60], levels, noise=0)
    run_action()
    (issue,) = github.issues
    assert "(time +101%)" in issue["title"]

    measure(store, commits[60:92], levels, noise=0, first=60)
    run_action()
    assert "(time +30.0%)" in issue["title"] and "was +101%; the rest was won back" in issue["body"]
    assert issue["state"] == "open"

    measure(store, commits[92:], levels, noise=0, first=92)
    assert run_action().outputs["regressions"] == "0"
    assert (issue["state"], issue["state_reason"]) == ("closed", "not_planned")
    assert "no longer measured" in issue["body"] and github.issues == [issue]


def test_a_suite_that_ended_long_ago_stands_only_when_it_is_asked_for(repo, store):
    commits = add_commits(repo, 40)
    measure(store, commits[:20], {"a": step(10, 2)}, suite="old")
    measure(store, commits[20:], {"a": lambda _: 1}, suite="new", first=24 * 100)
    assert detect(store, "--json", code=0).json["state"] == "gone"
    assert detect(store, "--json", "--suite", "old").json["state"] == "regressed"


@pytest.fixture
def pulled(repo, store):
    """Main is twice as slow since its 16th commit, when a `git pull` merge is pushed."""
    commits = add_commits(repo, 30)
    measure(store, commits, {"a": step(15, 2)})
    repo.git("checkout", "--quiet", "-b", "local", commits[8])
    repo.commit({"own": "work"})
    repo.git("merge", "--quiet", "--no-ff", "-m", "Merge", "main")
    repo.git("checkout", "--quiet", "-B", "main")
    return commits


@pytest.mark.parametrize("depth", ["--no-single-branch", "--depth=1"])
def test_a_pushed_pull_loses_no_run(pulled, repo, store, monkeypatch, depth):
    repo.git("clone", "--quiet", depth, repo.path.as_uri(), "../ci")
    monkeypatch.chdir("../ci")
    result = detect(store, "--json")
    assert (result.json["good"], result.json["bad"]) == (pulled[14], pulled[15])
    assert "30 runs" in result.err and "Left out" not in result.err

    flags = ("--store", store, "--machine", "box", "--base", repo.head, "--json")
    assert benchyard("compare", write_results({"a": 2}), *flags).json["base"] > 1.9


def test_runs_that_have_no_place_are_counted_with_the_reason(pulled, repo, store):
    side = repo.git("rev-parse", "main^1")
    measure(store, [side, "a" * 40, "b" * 40], {"a": lambda _: 1}, first=30)
    said = detect(store).err
    assert "Left out 3 of 33 runs of suite default on box: 1 measured a side branch" in said
    assert "2 measured a commit that the branch lacks in this clone, such as bbbbbbbbbbbb" in said
    site = benchyard("dashboard", "--store", store, "--out", store.with_name("site"))
    assert "Left out 3 of 33 runs" in site.err

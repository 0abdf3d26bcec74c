"""One issue for each flaky or long-failing test."""

import re
from pathlib import Path

import pytest

from support.cli import benchyard
from support.github import REPOSITORY, token
from support.reports import report_commit
from support.workflow_run import junit

STORE = "../store"


@pytest.fixture(autouse=True)
def api(github, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))


def record(repo, *runs):
    texts = (junit(steady="pass", **own).replace('"C"', '"tests.test_shop"') for own in runs)
    return [report_commit(repo, STORE, code=None, text=text)["commit"] for text in texts]


def keep(*flags, code=0):
    where = ("--store", STORE, "--repository", REPOSITORY)
    return benchyard("tests", "--issues", *where, *flags, code=code)


def states(github):
    return [issue["state"] for issue in github.issues]


def test_the_life_of_an_issue(repo, github):
    repo.write({"tests/test_shop.py": "", ".github/CODEOWNERS": "* @all\n/tests/ @acme/shop"})
    commits = record(repo, {"pay": "pass"}, *[{"pay": "ask @someone"}] * 2)
    keep()
    assert github.issues == []
    record(repo, {"pay": "ask @someone"})
    url = keep("--json").json["failing"][0]["issue"]
    (issue,) = github.issues
    print(issue["body"])
    assert url.endswith("/issues/1") and issue["title"] == "Failing test: tests.test_shop::pay"
    for part in ("failed the last 3 of 4", commits[1], "`ask @someone` (3 times)", "@acme/shop"):
        assert part in issue["body"]
    assert "Updated" not in keep().err

    Path("benchyard.toml").write_text(re.search("```toml\n(.*?)```", issue["body"], re.S)[1])
    assert benchyard("tests", "../report.xml", "--json").json["quarantined"] == 1

    record(repo, *[{"pay": "skip"}] * 3)
    keep()
    assert states(github) == ["open"]
    record(repo, *[{"pay": "pass"}] * 3)
    keep()
    assert states(github) == ["closed"] and "steady now" in issue["body"]

    record(repo, *[{"pay": "x"}, {"pay": "pass"}] * 2)
    keep()
    assert states(github) == ["open"] and issue["title"].startswith("Flaky test")
    assert "flaky in 2 of 11 (18%)" in issue["body"]
    issue["state"] = "closed"  # by a person
    keep()
    assert states(github) == ["closed"]


def test_only_a_few_are_opened_at_a_time_and_a_flaky_one_closes_when_steady(repo, github):
    names = [f"t{number}" for number in range(7)]
    passing, failing = dict.fromkeys(names, "pass"), dict.fromkeys(names, "x")
    record(repo, passing, failing, passing, failing, passing, {**passing, "t6": "x"}, passing)
    assert "Left for the next time: 2 issues" in keep().err
    assert len(github.issues) == 5 and github.issues[0]["title"].endswith("t6")
    record(repo, *[passing] * 16)
    keep()
    assert states(github) == ["open"] * 7
    record(repo, passing)
    keep()
    assert states(github) == ["open"] + ["closed"] * 6


def test_a_token_that_may_not_write_issues(repo, monkeypatch):
    record(repo, *[{"pay": "x"}] * 3)
    monkeypatch.setenv("GITHUB_TOKEN", token("comment"))
    assert "issues: write" in keep(code=2).err

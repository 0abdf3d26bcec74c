"""Keeping test runs, and what their history says."""

import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.cli import action, benchyard
from support.github import token
from support.reports import report_commit, report_six_commits
from support.workflow_run import junit


def test_only_a_known_flaky_failure_can_be_excused(repo):
    report_six_commits(repo, "../store")
    assert (
        report_commit(repo, "../store", "--no-fail-on-flaky", shaky="x")["failures"][0]["name"]
        == "shaky"
    )
    report_commit(repo, "../store", "--no-fail-on-flaky", code=1, shaky="x", new="x")
    report_commit(repo, "../store", "--no-fail-on-flaky", shaky="x")
    report_commit(
        repo, "../store", "--no-fail-on-flaky", code=1, shaky="x"
    )  # after three in a row it is broken


def test_a_run_counts_once_and_a_damaged_one_is_an_error(repo):
    key = report_commit(repo, "../store")["key"]
    assert benchyard("tests", "../report.xml", "--store", "../store", "--json").json["key"] == key
    stored = Path("../store", key)
    stored.write_bytes(stored.read_bytes()[:-12])
    assert key in benchyard("verify", "--store", "../store", code=1).err
    repo.commit()
    assert "verify" in benchyard("tests", "../report.xml", "--store", "../store", code=3).err


def test_a_run_is_stored_though_the_settings_are_broken(repo):
    repo.commit()
    Path("../report.xml").write_text(junit(a="pass"))
    Path("../broken.toml").write_text("threshold =")
    call = ("tests", "../report.xml", "--store", "../store", "--config", "../broken.toml")
    assert "is not valid TOML" in benchyard(*call, code=2).err
    assert benchyard("tests", "--history", "--store", "../store", "--json").json["runs"] == 1


def test_a_git_branch_keeps_a_summary_of_a_large_run(repo):
    line = report_commit(repo, "git:data", text=junit(**{f"t{n}": "pass" for n in range(20_001)}))
    assert "S3 keeps them all" in line["err"]
    assert repo.git("ls-tree", "-r", "--name-only", "data") == line["key"]


def test_reruns_of_disabled_tests_are_in_no_statistics(repo):
    def tally(name, red):
        message = json.dumps({"num_green": 50 - red, "num_red": red})
        return f"<testcase classname='C' name='{name}'><skipped message='{message}'/></testcase>"

    report_commit(repo, "../store")
    line = report_commit(
        repo, "../store", text=f"<testsuite>{tally('mended', 0)}{tally('shaky', 3)}</testsuite>"
    )
    assert line["rerun_disabled"] and [x["name"] for x in line["now_passing"]] == ["mended"]
    assert benchyard("tests", "--history", "--store", "../store", "--json").json["runs"] == 1


def test_history_ends_at_the_base_that_is_named(repo):
    report_six_commits(repo, "../store")
    call = ("tests", "--history", "--store", "../store", "--json", "--base")
    assert benchyard(*call, "HEAD~2").json["runs"] == 4
    assert "base nowhere is no commit" in benchyard(*call, "nowhere", code=2).err


def test_attempts_in_paths_are_merged():
    reports = {1: junit(a="x", b="x", c="x", d="pass"), 2: junit(a="pass", b="x", c="skip")}
    for attempt, text in reports.items():
        Path(f"unit-runattempt{attempt}.xml").write_text(text)
    line = benchyard("tests", ".", "--json", code=1).json
    assert [line[key] for key in ("cases", "tests", "passed", "flaky", "failed")] == [7, 4, 1, 1, 2]


def test_two_configurations_side_by_side():
    sides = {
        "eager": junit(a="pass", b="pass", c="pass", d="pass", e="x"),
        "dynamo": junit(a="pass", b="size [2, 3] at 0xfe", c="size [64] at 0x12", e="pass"),
    }
    for name, text in sides.items():
        Path(name).mkdir()
        Path(name, "r.xml").write_text(text)
    flags = ("tests", ".", "--baseline", "eager", "--candidate")
    found = benchyard(*flags, "dynamo", "--json", code=1).json["side_by_side"]
    assert (found["pass_rate"], [x["name"] for x in found["gained"]]) == (0.25, ["e"])
    assert found["causes"] == [
        {"cause": "size [N] at …", "tests": 2},
        {"cause": "it was not run", "tests": 1},
    ]
    assert "dynamo passes 25.00% of the 4 tests" in benchyard(*flags, "dynamo", code=1).out
    assert "no report is of" in benchyard(*flags, "dinamo", code=2).err


@pytest.mark.parametrize("count", [1, 3000])
def test_the_comment_and_the_check_run(project, github, monkeypatch, count):
    project.push({"tests/test_a.py": ""})
    event = project.propose()
    nasty = "</details><img src=x> @someone ``` ::error::x"
    failure = (
        "<testcase name='t{0}'><failure message='{1} e{0}x'>{1}\n/ci/kit/tests/test_a.py:7: "
        "Error\nsrc/b.py:9:</failure></testcase>"
    )
    for _ in range(2):
        project.start_job(event, monkeypatch)
        cases = (failure.format(n, nasty.replace("<", "&lt;")) for n in range(count))
        Path("r.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
        step = action("tests", 1, paths="r.xml", github_token=token("write"))
    (comment,) = github.comments
    page = MarkdownIt("commonmark", {"html": True}).render(comment["body"])
    assert "<img" not in page and page.count("<details") == page.count("</details>")
    assert "key" not in step.outputs and step.outputs["failed"] == str(count)
    check = github.checks[-1]
    assert (check["conclusion"], check["head_sha"]) == ("failure", github.pulls[1]["head"])
    places = [(a["path"], a["start_line"]) for a in check["output"]["annotations"]]
    assert places == [("tests/test_a.py", 7)] * min(count, 50)

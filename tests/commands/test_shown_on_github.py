"""What people read from the commands that need GitHub's API, here the stand-in's."""

import json
from pathlib import Path

import pytest

from support.data import sha
from support.github import REPOSITORY, token
from support.golden import GOLDEN
from support.stories import STORE, branch_with_changes, failing_tests, regression


@pytest.mark.parametrize(
    ("story", "path"),
    [(regression, "shown_verdicts/regressed.txt"), (failing_tests, "shown_testruns/failures.txt")],
)
def test_the_comment_that_is_posted_is_the_one_of_the_quick_tests(story, path, transcript, github):
    story(transcript)
    assert len(github.comments) == 1
    assert transcript.text == (GOLDEN / path).read_text(encoding="utf-8")


def test_an_issue_from_the_range_to_the_commit(project, github, transcript, golden):
    def detect():
        transcript.action(push, "detect", store=STORE)
        (issue,) = github.issues
        transcript.add(f"issue: {issue['title']}", issue["body"])

    benchmarks, commits = branch_with_changes(project)
    push = project.push()
    detect()
    github.merged[commits[17]] = 12
    for _ in range(3):
        benchmarks.store.add(benchmarks.run_of(commits[16]))
        benchmarks.store.add(benchmarks.run_of(commits[17], {"json/parse/1MB": 1.3}))
    detect()
    golden(transcript.text, "issue.txt")


def test_dispatch(project, transcript, golden, monkeypatch):
    wishes = [(sha(0), "linux-x64", 2), (sha(1), "linux-x64", 1), (sha(0), "h100", 1)]
    items = [
        {"commit": commit, "machine": machine, "samples_have": 0, "samples_want": wanted}
        for commit, machine, wanted in wishes
    ]
    Path("plan.jsonl").write_text("".join(f"{json.dumps(item)}\n" for item in items))
    push = project.push()
    transcript.action(push, "dispatch", plan="plan.jsonl", capacity=2)
    monkeypatch.setenv("GITHUB_API_URL", f"{project.github.url}/api")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    flags = ("--repository", REPOSITORY, "--capacity", 3)
    transcript.command("dispatch", "plan.jsonl", *flags, "--dry-run")
    transcript.command("dispatch", "plan.jsonl", *flags)
    golden(transcript.text, "dispatch.txt")

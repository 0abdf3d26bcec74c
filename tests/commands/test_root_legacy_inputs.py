"""The root action, given github-action-benchmark's inputs."""

import json
from pathlib import Path

import pytest

from support.cli import action, benchyard, metadata
from support.github import token
from support.samples import history


@pytest.fixture
def job(project, github, monkeypatch):
    """After three imported runs at about 100, a job that measured `value`."""
    runs = [(project.push().sha, [("a", value, "points")]) for value in (99, 101, 100)]
    Path("data.js").write_text(history("customSmallerIsBetter", *runs))
    store = f"git:{github.origin.path}#benchyard-data"
    benchyard("import", "data.js", "--store", store)

    def run(value, code=0, event=project.propose, tool="customSmallerIsBetter", **inputs):
        project.start_job(event(), monkeypatch)
        Path("out.json").write_text(json.dumps([{"name": "a", "unit": "points", "value": value}]))
        inputs.update(github_token=token("write"), machine="linux-x64")
        return action("root", code, tool=tool, output_file_path="out.json", **inputs)

    return run


def test_200_per_cent_is_twice_as_slow_and_the_default(job):
    assert job(190, fail_on_alert="true").outputs["regressions"] == "0"
    assert job(210, 1, fail_on_alert="true").outputs["verdict"] == "regressed"
    job(115, 1, fail_on_alert="true", alert_threshold="110%")
    job(210, fail_on_alert="true", threshold="150%")


def test_bigger_is_better(job):
    job(300, tool="customBiggerIsBetter", fail_on_alert="true")
    job(45, 1, tool="customBiggerIsBetter", fail_on_alert="true")


def test_nothing_fails_or_comments_unless_asked(job, github):
    step = job(500)
    assert step.outputs["verdict"] == "regressed" and "regressed" in step.summary
    assert github.comments == []
    assert job(500, summary_always="false").summary == ""


def test_between_the_two_thresholds_is_a_comment(job, github):
    inputs = {"alert_threshold": "150%", "fail_threshold": "300%", "fail_on_alert": "true"}
    job(100, comment_on_alert="true", **inputs)
    assert github.comments == []
    job(200, comment_on_alert="true", alert_comment_cc_users="@one,@org/team", **inputs)
    assert "CC @one @org/team" in github.comments[0]["body"]
    job(310, 1, **inputs)
    assert "must not be below" in job(100, 2, fail_threshold="150%").out
    assert "@one,@org/team" in job(100, 2, alert_comment_cc_users="<b>").out


def test_a_push_fails_and_gets_a_comment_on_its_commit(job, project, github):
    event = project.push()
    for _ in range(2):
        step = job(500, 1, lambda: event, fail_on_alert="true", comment_on_alert="true")
    (comment,) = github.comments
    assert comment["number"] == event.sha and "regressed" in comment["body"]
    assert step.outputs["key"].startswith("runs/!benchmark/")


def test_name_comment_always_and_save_data_file(job, project, github):
    step = job(100, event=project.push, name="Other", comment_always="true", save_data_file="false")
    assert "key" not in step.outputs
    assert "`Other`" in github.comments[0]["body"] and "migrating.md" in step.summary


def test_each_other_input_names_our_way(job):
    inputs = metadata("root")["inputs"]
    unused = [name for name, spec in inputs.items() if "and not used" in spec["description"]]
    said = job(100, **dict.fromkeys(unused, "x")).out
    assert len(unused) == 9 and all(f"`{name}` has no effect here. " in said for name in unused)

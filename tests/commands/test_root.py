"""The entrypoints inside jobs on the stand-in GitHub: verdicts, comments, labels and tokens."""

import pytest

from support.cli import action, benchyard
from support.data import results_text, write_results
from support.github import Fault, token


def test_a_clean_pull_request_gets_no_comment_and_stores_nothing(team, github):
    step = team.check({})
    assert step.outputs["verdict"] == "unchanged"
    assert "No regression in 10 benchmarks" in step.summary
    assert github.comments == [] and len(team.store.listing()) == 10


def test_one_comment_goes_red_and_then_green(team, github):
    step = team.check({"b1": 3}, code=1)
    (comment,) = github.comments
    assert (step.outputs["verdict"], step.outputs["regressions"]) == ("regressed", "1")
    assert step.outputs["comment-url"].endswith(f"#comment-{comment['id']}")
    assert "::error" in step.out and "b1 regressed, " in step.out
    lead, _, folded = comment["body"].partition("<details>")
    assert "🔴 1 benchmark regressed" in lead.splitlines()[2]
    assert "| Before | After | Change | Usual noise | Trend |" in lead and "▁█ |" in lead
    assert "`b2`" in folded and "`b2`" not in lead

    team.check({})
    assert github.comments == [comment] and "🟢 No regression" in comment["body"]


def test_the_base_is_the_merge_commits_parent_not_the_events(team):
    team.project.propose()
    moved_on = team.merge(b1=3)
    event = team.project.propose(team.times(b1=3))
    assert event.payload["pull_request"]["base"]["sha"] != moved_on.sha
    team.merge(b1=1)  # and main moves again while the job waits
    step = team.job(event)
    assert (step.outputs["verdict"], step.outputs["baseline"]) == ("unchanged", moved_on.sha)


def test_an_unmeasured_base_falls_back_to_its_nearest_measured_ancestor(team):
    measured = team.merge()
    team.project.push()
    assert f"{measured.sha[:7]}, the nearest measured ancestor" in team.check({}).summary


def test_a_checkout_of_the_head_is_judged_from_its_fork_point(team):
    fork = team.merge()
    event = team.project.propose(team.times())
    for _ in range(4):
        team.merge(b1=0.3)
    event.sha = event.payload["pull_request"]["head"]["sha"]
    step = team.job(event)
    assert (step.outputs["verdict"], step.outputs["baseline"]) == ("unchanged", fork.sha)


def test_a_push_is_recorded_and_never_red_for_a_regression(team, github):
    step = team.job(team.project.push(team.times(b1=3)))
    assert step.outputs["verdict"] == "regressed" and "::warning" in step.out
    assert len(team.store.listing()) == 11 and github.comments == []


def test_a_read_only_token_still_gets_its_verdict(team, github):
    inputs = {"kind": "read", "record": "always", "store": "git:benchyard-data"}
    benchyard("copy", team.store.address, f"git:{github.origin.path}#benchyard-data")
    step = team.check({"b1": 3}, code=1, **inputs)
    assert step.outputs["verdict"] == "regressed" and "1 benchmark regressed" in step.summary
    assert "::warning" in step.out and "pull-requests: write" in step.out
    assert github.comments == []
    team.check({}, comment="always", **inputs)


def test_a_label_added_after_the_event_accepts_the_regression(team, github):
    event = team.project.propose(team.times(b1=3))
    team.job(event, code=1)
    github.pulls[1]["labels"].append("Accept-Regression")
    assert team.job(event, attempt=2).outputs["verdict"] == "accepted"
    (comment,) = github.comments
    assert "accepted by label" in comment["body"]


def test_a_label_does_not_accept_a_crash(team, github):
    event = team.project.propose(team.times())
    github.pulls[1]["labels"].append("accept-regression")
    assert team.job(event, command="cat times; exit 3", code=1).outputs["verdict"] == "broken"
    assert "exited with code 3" in github.comments[0]["body"]


def test_an_older_run_never_overwrites_a_newer_comment(team, github):
    older = team.project.propose(team.times(b1=3))
    team.check({"b2": 3}, code=1)
    body = github.comments[0]["body"]
    team.job(older, attempt=2, code=1)
    github.faults.append(Fault("GET .*/pulls/", status=403))  # even when it cannot know the head
    team.job(older, attempt=3, code=1)
    assert [comment["body"] for comment in github.comments] == [body]


def test_only_our_own_comment_is_edited_however_far_down(team, github):
    team.check({"b1": 3}, kind="person", code=1)
    ours = github.comments.pop()
    forged = github.add_comment(1, ours["body"], login="stranger")
    for _ in range(120):
        github.add_comment(1, "Looks good", login="stranger")
    github.comments.append(ours)
    team.check({}, kind="person")
    assert len(github.comments) == 122
    assert "🟢 No regression" in ours["body"] and "🔴" in forged["body"]


@pytest.mark.parametrize(
    ("fault", "comments", "code"),
    [
        (Fault("POST .*/comments", after=True), 1, 0),
        (Fault("POST .*/comments", times=2), 1, 0),
        (Fault("GET .*/comments", status=429, headers={"Retry-After": "0"}), 1, 0),
        (Fault("POST .*/comments", times=99), 0, 3),
    ],
    ids=["lost reply", "lost requests", "rate limit", "outage"],
)
@pytest.mark.usefixtures("impatient")
def test_a_failing_api_never_doubles_a_comment(team, github, monkeypatch, fault, comments, code):
    team.project.start_job(team.project.propose(), monkeypatch)
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    github.faults.append(fault)
    results = write_results({"a": 1})
    benchyard("compare", results, results, "--comment", "always", code=code)
    assert len(github.comments) == comments


def test_a_huge_report_is_cut_to_fit_with_the_worst_first(team, github, monkeypatch):
    team.project.start_job(team.project.propose(), monkeypatch)
    values = {f"{'é' * 80}{n}": 1 for n in range(3000)}
    files = {"base_results": write_results(values | {"worst": 1}, "base.json")}
    files["results"] = write_results(values | {"worst": 9})
    action("compare", 1, github_token=token("write"), **files)
    (comment,) = github.comments
    assert "`worst`" in comment["body"][:1000] and "more did not fit" in comment["body"]


def test_with_a_command_a_suspect_is_settled_before_red(team):
    team.project.push(team.times())
    assert "paired" not in team.check({}, command="cat times", settle="suspects").summary
    step = team.check({"b1": 1.12}, command="cat times", threshold="6%", code=1)
    assert step.outputs["regressions"] == "1" and "paired rounds" in step.summary


def test_settling_clears_a_slow_runner(team):
    team.project.push(team.times(runner=3))  # as this runner measures the base too
    assert team.job(team.project.propose(), command="cat times").outputs["verdict"] == "unchanged"


def test_when_the_base_cannot_run_history_decides_and_says_so(team):
    step = team.check({"b1": 3}, command="cat times", code=1)
    assert "own code was not measured" in step.summary


def test_with_no_history_it_pairs_if_it_can_and_else_counts_the_missing_runs(team):
    team.project.push(team.times())
    team.check({"b1": 3}, suite="young", command="cat times", code=1)
    step = team.check({"b1": 3}, suite="young")
    assert step.outputs["verdict"] == "inconclusive" and "needs 5 more runs" in step.summary


def test_running_the_workflow_again_settles_a_recorded_suspect(team):
    for number in range(10):
        team.merge(b5=1.3 if number == 2 else 1)
    event = team.project.propose()
    for attempt, (verdict, code) in enumerate([("inconclusive", 0), ("regressed", 1)], 1):
        command = f"echo '{team.times(b1=1.12)['times']}'"
        inputs = {"command": command, "settle": "No", "record": "always"}
        assert team.job(event, attempt=attempt, code=code, **inputs).outputs["verdict"] == verdict


def test_a_vanished_benchmark_is_reported(team, github):
    team.job(team.project.propose({"times": results_text({"b0": 1})}))
    assert "9 missing" in github.comments[0]["body"]


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"results": ""}, "nothing to measure or read"),
        ({"results": "absent.json"}, "absent.json: no such file"),
        ({"threshold": "5"}, "input `threshold` is '5'"),
        ({"working_directory": "absent"}, "input `working-directory`"),
    ],
)
def test_wrong_inputs(project, monkeypatch, inputs, said):
    project.start_job(project.push(), monkeypatch, checkout=False)
    assert said in action("root", 2, **inputs).out

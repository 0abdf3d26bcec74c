"""Forks, Dependabot, merge queues, tags, schedules, and matrix legs that share a comment."""

from dataclasses import replace
from pathlib import Path

import pytest

from benchyard.model import runfile
from benchyard.model.measurement import Problem
from benchyard.model.run import Ref
from support import ROOT
from support.cli import action
from support.data import make_run, results_text, sha
from support.github import token
from support.project import Event
from support.workflow_run import Run, junit, zipped

FORK = "stranger/widgets"
MARKUP = "</details><img src=x> @everyone [x](//x) #2\n# big"


class Fork:
    def __init__(self, team, github):
        self.team, self.main = team, team.merge().sha
        team.project.propose(number=2)
        self.event = team.project.propose(source=FORK)
        self.head = self.event.payload["pull_request"]["head"]
        fields = {"head_branch": self.head["ref"], "head_repository": self.head["repo"]}
        self.run = Run(github, self.head["sha"], event="pull_request", **fields)

    def upload(self, factors, **fields):
        run = make_run(
            1, self.team.suite.measure(**factors), **{"commit": self.event.sha, **fields}
        )
        self.run.upload(f"benchyard-{len(self.run.artifacts)}", {"run.jsonl": runfile.encode(run)})

    def report(self, code=0, kind="write"):
        self.team.project.start_job(self.run.event(self.main), self.team.monkeypatch)
        return action("report", code, store=self.team.store.address, github_token=token(kind))


@pytest.fixture
def fork(team, github):
    return Fork(team, github)


def test_a_fork_gets_its_verdict_comment_and_check(fork, github):
    fork.upload({"b1": 3})
    assert fork.report(1).outputs["baseline"] == fork.main
    (comment,), (check,) = github.comments, github.checks
    assert comment["number"] == 1 and "1 benchmark regressed" in comment["body"]
    assert (check["head_sha"], check["conclusion"]) == (fork.head["sha"], "failure")

    github.pulls[1]["labels"].append("accept-regression")
    assert fork.report().outputs["verdict"] == "accepted"
    fork.run.rerun()
    fork.upload({})
    assert fork.report().outputs["verdict"] == "unchanged"
    assert github.comments == [comment] and github.checks[-1]["conclusion"] == "success"
    fork.run.fields["conclusion"] = "failure"
    fork.report()
    assert github.checks[-1]["conclusion"] == "neutral"
    assert "permissions:" in fork.report(3, kind="read").out


def test_its_results_choose_no_pull_request_key_or_markup(fork, team, github):
    before = team.store.object_keys()
    claims = {"ref": Ref("default"), "commit": fork.main, "url": MARKUP, "against": sha(0)}
    fork.upload({"b1": 3}, **claims, warnings=(MARKUP,))
    for number in range(30):
        problems = (Problem("exit", MARKUP, MARKUP * 99),) * 20
        fork.upload(
            {}, suite=f"{MARKUP}{number}", machine="../x", ref=Ref("pull", "2"), problems=problems
        )
    assert "\n::error::x" not in fork.report(1).out
    (comment,) = github.comments
    assert comment["number"] == 1 and team.store.object_keys() == before
    assert not any(mark in comment["body"] for mark in ("<img", "\n# big", " @everyone"))
    assert "regressed" in comment["body"][:300] and len(github.checks) == 1


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "has 0 artifacts"),
        ({"r": results_text({"b1": 1})}, "no usable run file"),
        ({"r": runfile.encode(make_run()).replace(b'"lower"', b"7")}, "better"),
        ({"a": "", "b": ""}, "has 2 files"),
        ({"r": b" " * (17 << 20)}, "max-fork-size"),
        (zipped({"r": "x" * 999})[:-30], "no usable run file"),
    ],
    ids=["none", "not a run", "schema", "two", "large", "cut"],
)
def test_what_is_no_run_file_is_red(fork, github, content, said):
    if content:
        fork.run.upload("benchyard-x", content)
    fork.report(1)
    assert said in github.comments[0]["body"] and github.checks[0]["conclusion"] == "failure"


def test_an_outdated_run_says_nothing(fork, team, github):
    fork.upload({"b1": 3})
    team.project.propose(source=FORK)
    assert "any more" in fork.report().out and github.comments == github.checks == []


@pytest.mark.parametrize("who", ["fork", "dependabot", "member"])
def test_without_secrets_the_verdict_comes_from_turns(team, monkeypatch, who):
    team.project.push(team.times())
    monkeypatch.setenv("GITHUB_ACTOR", f"{who}[bot]")
    event = team.project.propose(team.times(b1=3), source=FORK if who == "fork" else "acme/widgets")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    inputs = {"store": "s3://private", "command": "cat times", "kind": "read"}
    step = team.job(event, code=3 if who == "member" else 1, **inputs)
    assert ("has no history" in step.summary) == (who != "member")
    assert ("init --forks" in step.out) == (who == "fork")


@pytest.mark.parametrize("persist", [None, "write"])
@pytest.mark.parametrize("who", ["dependabot[bot]", "member"])
def test_dependabot_comments_itself_and_is_warned_of_a_token_on_disk(
    team, github, monkeypatch, who, persist
):
    monkeypatch.setenv("GITHUB_ACTOR", who)
    team.project.start_job(team.project.propose(team.times(b1=3)), monkeypatch, persist=persist)
    inputs = {"store": team.store.address, "machine": "box", "settle": "false"}
    step = action("root", 1, command="cat times", github_token=token("write"), **inputs)
    assert len(github.comments) == 1
    assert ("persist-credentials: false" in step.out) == (bool(persist) and who != "member")


@pytest.mark.parametrize(("branch", "code"), [("dependabot/pip/rich-15", 0), ("main", 3)])
def test_only_an_unmerged_update_may_go_without_its_store(project, monkeypatch, branch, code):
    monkeypatch.setenv("GITHUB_ACTOR", "dependabot[bot]")
    project.push()
    project.start_job(project.push({"r.xml": junit(a="pass")}, branch), monkeypatch)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    step = action("tests", code, paths="r.xml", store="s3://private")
    assert ("gets none of the repository's secrets" in step.out) == (code == 0)


def test_a_forks_run_goes_on_without_the_store_that_it_only_reads(team, monkeypatch):
    team.project.push(team.times())
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    event = team.project.propose(team.times(b1=3), source=FORK)
    step = team.job(event, "run", store="s3://private", command="cat times", kind="read")
    assert runfile.decode(Path(step.outputs["run-file"]).read_text(), strict=True).rounds


def test_a_forks_shards_need_no_role(project, act, minio, bucket):
    workflow = (ROOT / "examples" / "sharding" / ".github/workflows/tests.yml").read_text()
    inputs = {
        "command": "echo fine",
        "shards": 1,
        "reuse": "true",
        "store": bucket,
        "s3-endpoint": minio.environment["AWS_ENDPOINT_URL"],
        "aws-role": "some-role",
        "benchyard-repository": "OWNER/benchyard",
        "benchyard-ref": "v1",
    }
    workflow = workflow.partition("      setup:")[0]
    workflow += "".join(f"      {name}: {value}\n" for name, value in inputs.items())
    project.push({".github/workflows/tests.yml": workflow})
    ran = act.run(project.propose(source=FORK), kind="read")
    assert "1 shard passed" in ran.summary and "the files travel with the plan" in ran.log


def test_a_merge_queue_is_gated_by_its_base_and_heeds_the_label(team, github):
    base = team.merge().sha
    team.project.propose(team.times(b1=3))
    ref = f"refs/heads/gh-readonly-queue/main/pr-1-{base}"
    payload = {"merge_group": {"head_ref": ref, "base_sha": base}}
    event = Event("merge_group", ref, team.project.push(branch="pull-1").sha, 900, payload)
    assert team.job(event, code=1).outputs["baseline"] == base
    github.pulls[1]["labels"].append("accept-regression")
    assert team.job(event).outputs["verdict"] == "accepted"
    assert github.comments == [] and len(team.store.listing()) == 11


@pytest.mark.parametrize("name", ["root", "compare"])
def test_a_tag_is_reported_on_and_makes_no_history(team, name):
    event = replace(team.project.push(team.times(b1=3)), ref="refs/tags/v2")
    assert team.job(event, name).outputs["verdict"] == "regressed"
    assert len(team.store.listing()) == 10


def test_a_schedule_makes_history_whatever_the_default_branch_is_called(team, monkeypatch):
    event = Event("schedule", "refs/heads/develop", team.project.push(team.times()).sha, 900, {})
    monkeypatch.setattr(event, "write", lambda path: (path.write_text("{}"), str(path))[1])
    assert "/default/20" in team.job(event).outputs["key"]


def test_legs_share_one_comment(project, act, github):
    workflow = (ROOT / "examples" / "workflows" / "one-comment.yml").read_text()
    sizes = {"small": results_text({"a": 1}), "large": results_text({"a": 1000})}
    project.push({".github/workflows/b.yml": workflow, "bench.sh": 'cat "$1"', **sizes})
    act.run(project.propose({"large": results_text({"a": 2000})}), code=1)
    (comment,) = github.comments
    rows = [line for line in comment["body"].splitlines() if line.startswith("| `size=")]
    assert "large" in rows[0] and "1 benchmark regressed" in rows[0] and "🟢" in rows[1]

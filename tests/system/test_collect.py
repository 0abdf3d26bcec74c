"""Shards in jobs of their own: the three actions, the workflow, and a laptop's trigger."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from benchyard.model.run import iso
from support import ROOT
from support.cli import COMMAND, action, benchyard
from support.github import REPOSITORY, Fault, token
from support.programs import need, need_header, wait_until

SCRIPT = 'echo "::error::shard $GTEST_SHARD_INDEX"; test "$BAD" != "$GTEST_SHARD_INDEX"'


def plan(*flags):
    Path("file").touch()
    return benchyard(
        "shard", "--files", "file", "--shards", 2, "--command", SCRIPT, "--json", *flags
    ).json


def run(*shards, code=0):
    for shard in shards:
        benchyard("run-shard", f"tests-{shard}", code=code)


def collect(*flags, code=0):
    done = benchyard("collect", "--json", *flags, code=code).json
    return done, {shard["shard"]: (shard["status"], shard["message"]) for shard in done["shards"]}


def test_a_shard_that_never_reports_or_reports_for_another_plan():
    plan()
    run(2)
    plan()
    run(1)
    assert collect(code=1)[1]["tests-2"] == ("missing", "it reported for another plan")
    shutil.rmtree("benchyard-shards")
    assert set(collect(code=1)[1].values()) == {("missing", "it never reported")}


def test_a_lone_result_needs_no_folder_of_its_own():
    """download-artifact makes none if its pattern has one match."""
    plan()
    run(1)
    (lone,) = Path("benchyard-shards").iterdir()
    lone.rename("downloaded")
    shards = collect("--results", "downloaded", code=1)[1]
    assert (shards["tests-1"][0], shards["tests-2"][0]) == ("passed", "missing")


@pytest.mark.parametrize("text", ["", "{}", '{"benchyard":1,"status":"passed"}', "\xff"])
def test_a_result_that_cannot_be_read_is_missing(text):
    plan()
    run(1, 2)
    min(Path().glob("benchyard-shards/*/benchyard-shard.json")).write_text(text)
    assert collect(code=1)[1]["tests-1"][0] == "missing"


def test_duplicates_count_once_and_the_newest_attempt_counts(monkeypatch):
    plan()
    run(1)
    monkeypatch.setenv("BAD", "1")
    run(2, code=1)
    shutil.copytree("benchyard-shards", "copies")
    both = ("--results", "benchyard-shards", "--results", "copies")
    assert [status for status, _ in collect(*both, code=1)[1].values()] == ["failed", "passed"]
    monkeypatch.delenv("BAD")
    run(2)
    assert [shard["attempt"] for shard in collect(*both)[0]["shards"]] == [1, 2]
    assert "may have died" in collect("--jobs-result", "failure", code=1)[0]["problems"][0]


def test_a_killed_and_a_cancelled_runner():
    benchyard("shard", "--shards", 2, "--command", f"echo $$ >> {Path.cwd()}/pids; exec sleep 9")
    for number, stop in ((1, subprocess.Popen.terminate), (2, subprocess.Popen.kill)):
        Path("pids").write_text("")
        child = subprocess.Popen([*COMMAND, "run-shard", f"tests-{number}"])
        pid = wait_until(lambda: Path("pids").read_text().strip())
        stop(child)
        child.wait()
    subprocess.run(["kill", pid], check=True)
    assert [status for status, _ in collect(code=1)[1].values()] == ["cancelled", "crashed"]


def test_a_changed_plan_and_a_lost_bundle():
    plan()
    shutil.rmtree("benchyard-plan/bundles")
    run(1, 2, code=1)
    assert collect(code=1)[1]["tests-1"][0] == "not run"
    path = Path("benchyard-plan/benchyard-plan.json")
    path.write_text(path.read_text().replace('"count": 2', '"count": 1'))
    assert "changed after it was made" in benchyard("collect", code=2).err


def test_output_and_secrets_stay_text(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "the-jobs-token")
    benchyard("shard", "--shards", 1, "--command", f"env; {SCRIPT}")
    ran = action("run-shard", shard="tests-1", secret_env="KEY=open-sesame")
    log = Path(ran.outputs["result-dir"], "output.log").read_text()
    assert "KEY=***" in log and "the-jobs-token" not in log + ran.out
    done = action("collect", store="store", record="never")
    assert "::group::tests 1/1 passed" in done.out and "\n::error" not in done.out + ran.out


def test_a_pass_is_reused_but_never_a_forks(project, monkeypatch, tmp_path):
    def attempt(event, *flags, code=0):
        project.start_job(event, monkeypatch)
        made = plan("--reuse", "--bundles", tmp_path / "shared", *flags)
        for job in made["matrix"]["include"]:
            subprocess.run([*COMMAND, "run-shard", job["shard"]], capture_output=True)
        return collect(code=code)[0]["reused"]

    main = project.push()
    assert not attempt(project.propose(source="stranger/widgets"))
    monkeypatch.setenv("BAD", "1")
    assert not attempt(main, code=1)
    monkeypatch.delenv("BAD")
    assert not attempt(main)
    assert attempt(project.push())["tests"].endswith(f"/runs/{main.run_id}")
    for other in (("--env", "A=1"), ("--dimensions", "arm"), ("--files", ".")):
        Path("x").touch()
        assert not attempt(project.push({"new": str(other)}), *other)


def test_a_stored_bundle_stands_in_for_the_files(bucket):
    Path("data").write_text("content")
    bundle = benchyard("shard", "--store", bucket, "--files", "data", "--json", "--", "true").json
    Path("data").unlink()
    flags = ("--store", bucket, "--bundle", bundle["bundle"], "--shards", 1)
    benchyard("shard", *flags, "--", "cat", "data")
    assert not Path("benchyard-plan/bundles").exists()
    assert "0 parts from the cache" in benchyard("run-shard", "tests-1", "--cache", "c").err
    assert (
        "2 parts from the cache\ncontent" in benchyard("run-shard", "tests-1", "--cache", "c").err
    )


def for_act(workflow, minio=None, bucket=None):
    workflow = workflow.replace("s3://my-bucket", bucket or "").partition("      aws-role")[0]
    workflow += "      benchyard-repository: OWNER/benchyard\n      benchyard-ref: v1\n"
    if minio:
        key, secret = (
            minio.environment[f"AWS_{n}"] for n in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY")
        )
        workflow += f"      s3-endpoint: {minio.environment['AWS_ENDPOINT_URL']}\n"
        workflow += f"    secrets: {{aws-access-key-id: {key}, aws-secret-access-key: {secret}}}\n"
    return workflow


def test_from_a_laptop(project, github, act, minio, bucket, monkeypatch):
    example = ROOT / "examples" / "workflows" / "benchyard-shards.yml"
    github.workflow_runs.serve(example)
    main = project.push(
        {".github/workflows/shards.yml": for_act(example.read_text(), minio, bucket)}
    )
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    where = ("--store", bucket, "--repository", REPOSITORY)
    github.faults.append(Fault("POST.*dispatches", after=True))
    plan("--trigger", "--suite", "my try", *where)
    (started,) = github.workflow_runs
    assert collect("my try", *where, "--timeout", "0.1", code=1)[1]["tests-1"][0] == "missing"

    command = [*COMMAND, "collect", "my try", *where]
    waiting = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    main.name, main.payload = "workflow_dispatch", {"inputs": started["inputs"]}
    try:
        act.run(main)
        said = waiting.communicate(timeout=60)[0]
    finally:
        waiting.kill()
    assert waiting.returncode == 0 and "shard 1" in said and "2 shards passed" in said

    plan("--trigger", "--suite", "my try", *where)
    github.workflow_runs[-1]["status"] = "completed"  # as after a failed set-up
    assert collect("my try", *where, code=1)[1]["tests-1"][0] == "missing"


def example_files():
    need_header("gtest/gtest.h")
    top = ROOT / "examples" / "sharding"
    names = (".gitignore", "Makefile", "tests.cc", "test_waiting.py", ".github/workflows/tests.yml")
    return {name: (top / name).read_text() for name in names}


def test_the_workflow_runs_each_test_once_and_then_balances(project, github, act):
    files = example_files()
    files[".github/workflows/tests.yml"] = for_act(files[".github/workflows/tests.yml"])

    def slow_tests(ran):
        """In each shard. It also checks that every test is in one report."""
        slow, seen = {}, Counter()
        for report in ran.artifacts.glob("benchyard-shard-*/reports/*/*.xml"):
            shard = json.loads((report.parents[2] / "benchyard-shard.json").read_text())["shard"]
            names = re.findall(r'<testcase [^>]*?\bname="(.*?)"', report.read_text())
            seen.update(names)
            slow[shard] = sum(bool(re.search(r"\[[aeim]\]|/([048]|12)$", name)) for name in names)
        assert len(seen) == 32 == seen.total()
        return [slow[name] for name in sorted(slow)]

    first = act.run(project.push(files))
    assert slow_tests(first) == [2, 0, 2, 0, 4, 0, 0, 0] and "8 shards passed" in first.summary
    broken = {"test_waiting.py": files["test_waiting.py"] + "    assert letter != 'b'\n"}
    second = act.run(project.propose(broken), code=1)
    assert slow_tests(second) == [1] * 8
    assert "1 new failure" in github.comments[0]["body"] and "1 of 8 shards" in second.summary


def test_coverage_is_merged_from_the_files_that_shards_bring_back(project, act):
    need("go")
    top = ROOT / "examples" / "sharded-coverage"
    paths = [*top.glob(".github/*/*"), *filter(Path.is_file, top.iterdir())]
    files = {path.relative_to(top).as_posix(): path.read_text() for path in paths}
    workflow = files[".github/workflows/tests.yml"]
    assert workflow in (ROOT / "docs" / "sharding.md").read_text()
    ours = "      benchyard-repository: OWNER/benchyard\n      benchyard-ref: v1\n"
    files[".github/workflows/tests.yml"] = workflow.replace("    with:\n", f"    with:\n{ours}", 1)
    ran = act.run(project.push(files))
    assert re.search(r"TOTAL +4 +0 +100%", ran.log) and re.search(r"Sign\s+100.0%", ran.log)
    assert ran.log.count("coverage: 66.7% of statements") >= 2  # what each shard has alone


def test_each_try_brings_its_files_back_and_older_ones_go():
    script = 'echo "$1" > "out $1.txt"; echo > $BENCHYARD_FILES/.hidden; test "$1" = a'
    Path("out old.txt").touch()
    flags = ("--local", "--shards", 1, "--files", ".", "--bring-back", "out *", "--retries", 1)

    def brought(*items, code):
        named = [word for item in items for word in ("--items", item)]
        benchyard("shard", *flags, *named, "--command", script, code=code)
        top = Path("benchyard-files")
        return {path.relative_to(top).as_posix() for path in top.glob("*/*")}

    assert brought("b", code=1) == {
        f"{folder}/{name}"
        for folder in ("tests-1", "tests-1.2")
        for name in ("out b.txt", ".hidden")
    }
    assert brought("a", code=0) == {"tests-1/out a.txt", "tests-1/.hidden"}


def test_a_profile_has_each_phase(project, github, monkeypatch):
    event = project.push()
    project.start_job(event, monkeypatch)
    monkeypatch.setenv("RUNNER_NAME", "big")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    plan("--command", "sleep 0.3", "--priority-wait", 0)
    for shard in ("tests-1", "tests-2"):
        benchyard("run-shard", shard, "--output", "benchyard-shards")
    began = round(collect()[0]["shards"][0]["began"])
    for name, queued, started in (
        ("lint", 99, 90),
        ("ci / tests 1/2", 50, 20),
        ("tests 1/20", 9, 1),
    ):
        times = {"started_at": iso(began - started), "completed_at": iso(began + 8)}
        job = github.queue.add(event.run_id, name, status="completed", runner_name="big", **times)
        job["created_at"] = iso(began - queued)
    profile = collect("--profile")[0]["profile"]["tests-1"]
    assert profile["queue"] == 30 and 19 < profile["setup"] < 21 and profile["upload"] < 9
    assert profile["tests"] >= 0.3 and profile["listing"] == 0
    assert re.search(r"tests 1/2 +30.0 s", benchyard("collect", "--profile").out)
    monkeypatch.setenv("GITHUB_TOKEN", token("read"))
    assert "needs `actions: read`" in benchyard("collect", "--profile").err


def test_the_three_actions_alone(project, act):
    files = example_files()
    files[".github/workflows/tests.yml"] = (
        ROOT / "examples/workflows/sharded-jobs.yml"
    ).read_text()
    assert "2 shards passed" in act.run(project.push(files)).summary

"""The example workflows as they are, under act, on real compiled benchmarks."""

import json
import os
import re
import shutil

import pytest
import yaml

from benchyard.runner.machine import default_machine
from support import ROOT
from support.cli import benchyard
from support.data import START, results_text
from support.programs import need, need_google_benchmark
from support.project import Event
from support.samples import history

EXAMPLES = ROOT / "examples"
WORKFLOW = ".github/workflows/benchmark.yml"
FAST = (EXAMPLES / "cpp" / "library.h").read_text()
SLOW = FAST.replace(
    "std::binary_search(sorted.begin(), sorted.end(), wanted)",
    "std::find(sorted.begin(), sorted.end(), wanted) != sorted.end()",
)
# Other tests load this machine, and only the slowdown above, some 50-fold, is to count.
LOOSE = {"benchyard.toml": 'threshold = "400%"\n'}
WHERE = "      benchyard-repository: OWNER/benchyard\n      benchyard-ref: v1\n"


def example(name):
    return (EXAMPLES / "workflows" / f"{name}.yml").read_text()


@pytest.fixture
def cpp(project):
    need("make")
    need_google_benchmark()
    shutil.copytree(EXAMPLES / "cpp", project.repo.path, dirs_exist_ok=True)
    project.repo.write(LOOSE)
    return project


def stored_commits(store):
    machine = ("--machine", "NVIDIA H100") if "STAND_IN_GPUS" in os.environ else ()
    lines = benchyard("history", "--store", store, *machine, "--json").lines
    return list(dict.fromkeys(line["commit"] for line in lines))


def red_then_green(project, act, store, pushes, **settings):
    github = project.github
    commits = []
    for _ in range(pushes):
        event = project.push()
        act.run(event, **settings)
        commits.append(event.sha)
    assert stored_commits(store) == commits
    assert github.comments == []

    red = act.run(project.propose({"library.h": SLOW}), code=1, **settings)
    (comment,) = github.comments
    assert "🔴 1 benchmark regressed" in comment["body"]
    assert re.search(r"regressed \| `benchmark_search/BM_Contains/4096`", comment["body"])
    assert "paired rounds" in comment["body"]
    assert "🔴 1 benchmark regressed" in red.summary

    act.run(project.propose({"library.h": FAST}), **settings)
    assert github.comments == [comment]
    assert "🟢 No regression in 3 benchmarks" in comment["body"]
    assert stored_commits(store) == commits
    return red


def data_branch(github):
    return f"git:{github.origin.path}#benchyard-data"


def test_root_action_with_a_git_branch(cpp, act, github):
    assert len((cpp.repo.path / WORKFLOW).read_text().splitlines()) == 10
    red_then_green(cpp, act, data_branch(github), pushes=5)
    assert (
        f"5 runs of history up to {cpp.repo.git('rev-parse', 'main')[:7]}, the base"
        in (github.comments[0]["body"])
    )


def test_reusable_workflow(cpp, act, github):
    cpp.repo.write({WORKFLOW: example("reusable") + WHERE})
    red = red_then_green(cpp, act, data_branch(github), pushes=2)
    (kept,) = red.artifacts.glob("*/*.jsonl")
    assert len(benchyard("read", kept, "--json").lines) > 3


def test_root_action_with_s3(cpp, act, minio, bucket):
    cpp.repo.write({WORKFLOW: example("s3").replace("s3://my-bucket", bucket)})
    keys = {name: value for name, value in minio.environment.items() if "KEY" in name}
    variables = {"S3_ENDPOINT": minio.environment["AWS_ENDPOINT_URL"]}
    store = f"{bucket}/benchmarks"
    red_then_green(cpp, act, store, pushes=2, kind="comment", secrets=keys, variables=variables)


@pytest.mark.parametrize("by_role", [False, True])
def test_reusable_workflow_with_s3(project, act, minio, bucket, by_role):
    key_id, secret = (minio.environment[f"AWS_{n}"] for n in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"))
    workflow = example("reusable").partition("      setup:")[0] + WHERE
    workflow += f"      command: cat times\n      store: {bucket}\n"
    workflow += f"      s3-endpoint: {minio.environment['AWS_ENDPOINT_URL']}\n"
    if by_role:
        workflow += "      aws-role: some-role\n"
    else:
        workflow += (
            f"    secrets: {{aws-access-key-id: {key_id}, aws-secret-access-key: {secret}}}\n"
        )
    event = project.push({WORKFLOW: workflow, "times": results_text({"a": 1})})
    act.run(event, kind="read", env={"ROLE_KEY_ID": key_id, "ROLE_SECRET": secret})
    assert stored_commits(bucket) == [event.sha]


def test_reusable_workflow_says_what_act_must_be_told(project, act):
    ran = act.run(project.push({WORKFLOW: example("reusable")}), code=1)
    assert "benchyard-repository: OWNER/benchyard" in ran.log


def printing(values):
    return {"bench.py": f"print({json.dumps(results_text(values))})"}


def test_measuring_and_reporting_in_separate_jobs(project, act, github):
    project.repo.write({WORKFLOW: example("separate-jobs"), **printing({"a": 100, "b": 200})})
    events = [project.push() for _ in range(5)]
    for event in events:
        act.run(event)
    assert stored_commits(data_branch(github)) == [event.sha for event in events]

    act.run(project.propose(printing({"a": 100, "b": 600})), code=1)
    (comment,) = github.comments
    assert "🔴 1 benchmark regressed" in comment["body"]
    assert f"{events[-1].sha[:7]}, the base" in comment["body"]


MATRIX = """
on: [push, pull_request]
jobs:
  benchmark:
    runs-on: ubuntu-latest
    strategy: {fail-fast: false, matrix: {size: [small, large]}}
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/benchyard@v1
        with: {command: 'cat "$SIZE"', comment: always}
        env: {SIZE: "${{ matrix.size }}"}
"""


def test_matrix_legs_have_a_history_and_a_comment_each(project, act, github):
    sizes = {"small": results_text({"a": 1}), "large": results_text({"a": 1000})}
    event = project.push({WORKFLOW: MATRIX, **sizes})
    act.run(event)
    for suite, value in (("size=small", 1), ("size=large", 1000)):
        listed = benchyard("history", "--store", data_branch(github), "--suite", suite, "--json")
        assert listed.json["value"] == value

    act.run(project.propose({"large": results_text({"a": 2000})}), code=1)
    large, small = sorted((c["body"] for c in github.comments), key=lambda body: "=small" in body)
    assert "🔴 1 benchmark regressed" in large and "`size=large`" in large
    assert "🟢 No regression" in small


def gpu_workflow(more=""):
    return (EXAMPLES / "cuda" / WORKFLOW).read_text() + WHERE + more


def test_gpu_workflow(cpp, act, github, gpus):
    gpus.add()
    cpp.repo.write({WORKFLOW: gpu_workflow()})
    red = red_then_green(cpp, act, data_branch(github), pushes=1)
    assert "on `NVIDIA H100` (driver 590.48.01, CUDA 13.1)" in github.comments[0]["body"]
    (raw,) = red.artifacts.glob("raw-*/benchmark_search_*_NVIDIA-H100.json")
    assert (raw.parent / "nvidia-smi.txt").exists()

    gpus.set(0, processes=1)
    act.run(cpp.propose({WORKFLOW: gpu_workflow("      wait: 1s\n")}), code=1)
    assert "is in use by" in github.comments[0]["body"]


@pytest.mark.parametrize("kind", ["forks", "actions alone"])
def test_gpu_jobs_run_no_fork_unless_asked(project, act, github, gpus, tmp_path, kind):
    gpus.add()
    workflow = (
        gpu_workflow(f"      store: {tmp_path}/store\n") if kind == "forks" else example("gpu-jobs")
    )
    workflow = workflow.replace("make", f"touch {tmp_path}/ran")
    workflow = workflow.replace("directory: build", "command: cat times")
    project.push({WORKFLOW: workflow, "times": results_text({"a": 1})})
    slow = {"times": results_text({"a": 2})}

    ran = act.run(project.propose(slow, source="stranger/widgets"), code=int(kind == "forks"))
    assert not (tmp_path / "ran").exists() and github.comments == []
    if kind == "forks":
        assert "This code is from a fork" in ran.log
        opted_in = {WORKFLOW: workflow + "      allow-forks: true\n"}
        act.run(project.propose(opted_in, source="stranger/widgets"), code=1)
    else:
        act.run(project.propose(), code=1)
    assert "🔴 1 benchmark regressed" in github.comments[0]["body"]


def test_the_gpu_runner_gets_no_token_that_can_write():
    """act gives every job the same token, so this is read from the file."""
    jobs = yaml.safe_load((ROOT / ".github/workflows/gpu-benchmark.yml").read_text())["jobs"]
    assert jobs["measure"]["permissions"] == {"contents": "read"}
    assert set(re.findall(r"secrets\.([\w-]+)", str(jobs["measure"]))) == {"read-token"}


def test_moving_from_github_action_benchmark(project, act, github, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it would turn the plugin off
    repo = project.repo
    shutil.copytree(EXAMPLES / "migration", repo.path, dirs_exist_ok=True)
    rates = (19.9, 19.7, 19.8, 19.6, 19.9, 19.8)
    runs = [(project.push().sha, [("bench.py::test_request", r, "iter/sec")]) for r in rates]
    project.push({"dev/bench/data.js": history("pytest", *runs, suite="Python")}, "gh-pages")

    repo.git("remote", "add", "origin", github.clone_url("write"))
    monkeypatch.chdir(repo.path)
    benchyard(
        "import", "git:gh-pages", "--store", "git:benchyard-data", "--machine", default_machine()
    )
    repo.git("checkout", "--quiet", "main")
    before = (repo.path / WORKFLOW).read_text()
    assert before.partition("    steps:\n")[2] in (ROOT / "docs" / "migrating.md").read_text()
    after = before.replace("benchmark-action/github-action-benchmark@v1", "OWNER/benchyard@v1")

    green = act.run(project.propose({WORKFLOW: after}))
    assert "No regression in 1 benchmark" in green.summary and github.comments == []
    slow = (repo.path / "bench.py").read_text().replace("0.05", "0.25")
    act.run(project.propose({"bench.py": slow}), code=1)
    assert "🔴 1 benchmark regressed" in github.comments[0]["body"]
    assert "6 runs of history" in github.comments[0]["body"]


def test_backfill_names_the_commit(project, act, github):
    repo, commits = project.repo, []
    shutil.copytree(EXAMPLES / "backfill", repo.path, dirs_exist_ok=True)
    for path in repo.path.glob(".github/workflows/*.yml"):
        path.write_text(path.read_text() + WHERE)
    service, today = ((repo.path / name).read_text() for name in ("service.py", "bench.py"))
    repo.write({"bench.py": None, "benchyard.toml": 'threshold = "30%"\n'})  # the machine is loaded
    for day in range(40):
        text = (
            "does not compile"
            if day == 21
            else service.replace("0.02", "0.04" if day >= 23 else "0.02")
        )
        commits.append(repo.commit({"service.py": text}, time=START + day * 86400))
    repo.commit({"bench.py": today}, time=START + 40 * 86400)
    github.origin.git("fetch", "--quiet", str(repo.path), "main:main")
    github.merged[commits[23]] = 77

    def event(name, number, **payload):
        return Event(name, "refs/heads/main", repo.head, number, payload)

    for number in range(15):
        ran = act.run(event("schedule", number), workflow="benchyard-backfill.yml")
        if "Plan: 0 runs" in ran.log:
            break
        for run in (run for run in github.workflow_runs if run["status"] == "queued"):
            is_broken = run["inputs"]["commit"] == commits[21]
            started = event("workflow_dispatch", run["id"], inputs=run["inputs"])
            act.run(started, int(is_broken), workflow="benchyard-worker.yml")
            run.update(status="completed", conclusion="failure" if is_broken else "success")

    assert "Plan: 0 runs" in ran.log
    (issue,) = github.issues
    assert f"It came with commit {commits[23]}" in issue["body"] and "#77" in issue["body"]
    asked = [run["inputs"]["commit"] for run in github.workflow_runs]
    assert asked.count(commits[21]) == 1 and len(asked) < 22
    assert set(stored_commits(data_branch(github))) == set(asked) - {commits[21]}

"""The image's entrypoints, from a replay of the Dockerfile. The image itself is not built."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchyard.git.repository import Repository
from benchyard.model import runfile
from benchyard.store import open_store
from support import ROOT
from support.cli import action, metadata, run_step, with_defaults
from support.data import make_run, results_text, write_results
from support.github import token
from support.programs import need
from support.workflow_run import Run, junit

STRANGER = 12345


def replay_dockerfile(image):
    """COPY, ENV and our own RUN lines, into a folder. Returns the entrypoint and its variables."""
    text = (ROOT / "Dockerfile").read_text().replace("/opt/benchyard", str(image))
    entrypoint, env = None, {}
    for word, rest in re.findall(r"^([A-Z]+) (.*)", text.replace("\\\n", ""), re.MULTILINE):
        if word == "COPY":
            source, target = shlex.split(rest)
            assert f"!{source}" in (ROOT / ".dockerignore").read_text().split()
            shutil.copytree(ROOT / source, target)
        elif word == "ENV":
            env.update([rest.split("=", 1)])
        elif word == "RUN" and not rest.startswith("apt-get"):
            subprocess.run(rest, shell=True, env={**os.environ, **env}, check=True)
        elif word == "ENTRYPOINT":
            entrypoint = json.loads(rest)
        else:
            assert word in ("FROM", "RUN"), "GitHub needs root and its own working folder"
    return entrypoint, env


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    entrypoint, env = replay_dockerfile(tmp_path_factory.mktemp("image"))
    return entrypoint, {**env, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}


def give_away(folder):
    """As a runner's user owns the checkout, while the container is root."""
    if not os.getuid():
        subprocess.run(["chown", "-R", str(STRANGER), folder], check=True)


def has_one_owner(folder):
    return len({path.lstat().st_uid for path in (folder, *folder.rglob("*"))}) == 1


def in_a_container(image, name, code=0, **inputs):
    """The workspace is at another path for as long as the step lasts."""
    runs, (entrypoint, own) = metadata(name, container=True)["runs"], image
    assert (ROOT / "actions" / name / "container" / runs["image"]).samefile(ROOT / "Dockerfile")
    env = {k: v for k, v in os.environ.items() if k.startswith(("GITHUB_", "AWS_"))}
    # Hyphens stay.
    env.update({f"INPUT_{key.upper()}": x for key, x in with_defaults(name, inputs).items()})
    workspace = Path.cwd()
    give_away(mounted := workspace.rename(workspace.with_name("mounted")))
    env.update(own, GITHUB_WORKSPACE=str(mounted), RUNNER_TEMP="/github/runner_temp")
    try:
        result = run_step([*entrypoint, *runs["args"]], env).expect(code)
        assert "Installing" not in result.out and has_one_owner(mounted)
    finally:
        mounted.rename(workspace)
    return result


@pytest.mark.parametrize("form", ["composite", "container"])
def test_both_forms_of_each_action(form, image, project, github, bucket, monkeypatch):
    used = set()

    def step(name, code=0, **inputs):
        used.add(name)
        inputs["github_token"] = token("write")
        if form == "container":
            return in_a_container(image, name, code, **inputs).outputs
        return action(name, code, **inputs).outputs

    store = open_store(f"git:{github.origin.path}#benchyard-data", Repository(Path.cwd()))
    for number in range(12):
        values = {"a": (1 if number < 6 else 2) + number % 2 / 100}
        store.add(make_run(number, values, commit=project.push().sha))
    project.start_job(main := project.push(), monkeypatch)
    assert step("record", results=write_results({"a": 2}), machine="box")["measurements"] == "1"
    found = step("detect")
    assert found["regressions"] == "1" and len(github.issues) == 1
    Path("commits").write_text(main.sha)
    planned = step(
        "plan", machine="box", commit_list="commits", first=found["work-file"], samples=2
    )
    assert main.sha in Path(planned["plan-file"]).read_text()
    step("dispatch", plan=planned["plan-file"], capacity=9)
    assert main.sha in {run["inputs"]["commit"] for run in github.workflow_runs}

    run = Run(github, main.sha)
    run.upload(f"reports_{run.job('unit')}.zip", {"r.xml": junit(a="pass", b="wrong")})
    assert step("tests", 1, paths=step("fetch", run_id=500)["path"])["failed"] == "1"
    plan = step("shard", command="grep -q a results.json", files="results.json", shards=1)[
        "plan-dir"
    ]
    action("run-shard", plan=plan, shard="tests-1", output="benchyard-shards")
    assert step("collect", plan=plan)["verdict"] == "passed"
    assert Path(step("dashboard")["path"], "index.html").exists()
    assert step("export", to="s3", url=bucket, files="results.json", key="k")["sent"] == "1"

    project.start_job(pull := project.propose(), monkeypatch)
    done = step("compare", 1, results=write_results({"a": 6}), machine="box")
    assert done["verdict"] == "regressed" and len(github.comments) == 1
    head = pull.payload["pull_request"]["head"]
    run = Run(github, head["sha"], event="pull_request", head_branch=head["ref"])
    run.upload("benchyard-x", {"run.jsonl": runfile.encode(make_run(1, {"a": 6}, commit=pull.sha))})
    project.start_job(run.event(main.sha), monkeypatch)
    assert step("report", 1)["verdict"] == "regressed" and len(github.comments) == 2
    assert used == {path.parent.name for path in ROOT.glob("actions/*/container")}


def test_docker_run_on_a_gpu_host(image, repo, gpus):
    gpus.add()
    repo.commit({"times": results_text({"a": 1})})
    give_away(repo.path)
    names = ("STAND_IN_GPUS", "LD_LIBRARY_PATH", "BENCHYARD_LOCK_DIR", "ROCM_PATH")
    driver = {name: os.environ[name] for name in names}
    for name, inputs in (
        ("run-gpu", {"INPUT_COMMAND": "cat times"}),
        ("record", {"INPUT_RESULTS": "benchyard-run.jsonl", "INPUT_STORE": "kept"}),
    ):
        env = {**image[1], **driver, **inputs}
        subprocess.run([*image[0], name], env=env, check=True)
    assert list(Path().glob("kept/runs/default/*h100/default/*/*/*")) and has_one_owner(repo.path)


@pytest.mark.skipif(sys.platform != "linux", reason="hadolint is installed on Linux only")
def test_the_dockerfile_passes_hadolint():
    subprocess.run([need("hadolint"), ROOT / "Dockerfile"], check=True)

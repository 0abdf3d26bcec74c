"""The container actions, in the image that the Dockerfile builds."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import botocore
import pytest

from benchyard.git.repository import Repository
from benchyard.model import runfile
from benchyard.store import open_store
from support import ROOT
from support.cli import action, metadata, run_step, with_defaults
from support.data import make_run, results_text, write_results
from support.github import token
from support.image import Built, Replayed, can_build
from support.programs import need
from support.workflow_run import Run, junit

STRANGER = 12345
WORKSPACE = "/github/workspace"


@pytest.fixture
def image(tmp_path):
    folder = tmp_path / "image"
    with Built(folder) if can_build() else Replayed(folder) as made:
        yield made


def give_away(folder):
    """As a runner's user owns the checkout, while the container is root."""
    if not os.getuid():
        subprocess.run(["chown", "-R", str(STRANGER), folder], check=True)


def has_one_owner(folder):
    return len({path.lstat().st_uid for path in (folder, *folder.rglob("*"))}) == 1


def in_a_container(image, name, code=0, **inputs):
    """Runs a container action as the runner does, with the workspace at another path."""
    runs = metadata(name, container=True)["runs"]
    assert (ROOT / "actions" / name / "container" / runs["image"]).samefile(ROOT / "Dockerfile")
    env = {k: v for k, v in os.environ.items() if k.startswith(("GITHUB_", "AWS_"))}
    # Hyphens stay.
    env.update({f"INPUT_{key.upper()}": x for key, x in with_defaults(name, inputs).items()})
    env.update(HOME="/github/home", RUNNER_TEMP="/github/runner_temp")
    workspace = Path.cwd()
    give_away(workspace)
    with image.mounted(workspace, WORKSPACE) as inside:

        def command(step):
            files = [step[name] for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")]
            shared = [*files, step["GITHUB_EVENT_PATH"]]
            return image.command(runs["args"], {**step, "GITHUB_WORKSPACE": inside}, shared)

        result = run_step(command, env).expect(code)
    assert "Installing" not in result.out and has_one_owner(workspace)
    return result


def use_each_action(start, project, github, bucket, monkeypatch):
    """Goes through a project's day. `start` runs an action in one of its two forms."""
    used = set()

    def step(name, code=0, **inputs):
        used.add(name)
        return start(name, code, github_token=token("write"), **inputs).outputs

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


def test_each_action_as_a_composite(project, github, bucket, monkeypatch):
    use_each_action(action, project, github, bucket, monkeypatch)


def run_on_a_gpu_host(image, repo, gpus):
    """`docker run`, outside any job."""
    gpus.add()
    repo.commit({"times": results_text({"a": 1}), ".gitignore": "seen"})
    give_away(repo.path)
    names = ("STAND_IN_GPUS", "BENCHYARD_LOCK_DIR", "ROCM_PATH")
    library = os.environ["LD_LIBRARY_PATH"].partition(os.pathsep)[0]
    driver = {"LD_LIBRARY_PATH": library, **{name: os.environ[name] for name in names}}
    with image.mounted(repo.path, "/work"):
        for name, inputs in (
            ("run-gpu", {"INPUT_COMMAND": "env > seen; cat times"}),
            ("record", {"INPUT_RESULTS": "benchyard-run.jsonl", "INPUT_STORE": "kept"}),
        ):
            env = {**driver, **inputs, "INPUT_GITHUB_TOKEN": "hush"}
            subprocess.run(image.command([name], env, [gpus.folder, library]), check=True)
    assert list(Path().glob("kept/runs/default/*h100/default/*/*/*")) and has_one_owner(repo.path)
    assert "hush" not in Path("seen").read_text()


@pytest.mark.long
def test_the_image(image, project, github, bucket, repo, gpus, monkeypatch):
    """One test, so that one worker builds the image."""
    run_on_a_gpu_host(image, repo, gpus)
    use_each_action(partial(in_a_container, image), project, github, bucket, monkeypatch)
    # The services that a role or a login needs have survived the trimming.
    (models,) = image.cache.glob("*/s3-*/botocore/data")
    assert {path.name for path in models.iterdir() if path.is_dir()} == {"s3", *signing_in()}


def signing_in():
    """The services that the locked botocore may call to get its credentials."""
    folder = Path(botocore.__file__).parent
    source = "".join((folder / name).read_text() for name in ("credentials.py", "tokens.py"))
    return set(
        re.findall(r"""(?:client_creator|create_\w*client)\([\w.,\s]*['"]([\w-]+)""", source)
    )


@pytest.mark.skipif(sys.platform != "linux", reason="hadolint is installed on Linux only")
def test_the_dockerfile_passes_hadolint():
    subprocess.run([need("hadolint"), ROOT / "Dockerfile"], check=True)

"""The ways benchyard reaches a user: packages, the bootstrap, the image, the demo and the docs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT
from support.cli import benchyard, run_step
from support.data import write_results
from support.programs import clean_copy, need
from support.repos import Repo
from support.workflow_run import Run

START = ["bash", str(ROOT / "bootstrap" / "start.sh")]


@pytest.mark.parametrize("way", ["folder", "wheel", "git"])
def test_an_install_works_outside_the_checkout(tmp_path, way):
    uv, source = need("uv"), clean_copy(tmp_path / "source")
    target = str(source)
    if way == "wheel":
        subprocess.run([uv, "build", "--quiet", "--out-dir", "dist", source], check=True)
        target = str(next(Path("dist").glob("*.whl")))
    elif way == "git":
        Repo.create(source).commit()
        target = f"git+{source.as_uri()}"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, "venv"], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", "venv", target], check=True)
    shutil.rmtree(source)
    assert any(Path("venv").glob("lib/*/site-packages/benchyard/py.typed"))

    Path("benchyard.toml").write_text('threshold = "5%"')  # its schema must have come along
    files = write_results({"a": 1}, "base.json"), write_results({"a": 3})
    done = subprocess.run(["venv/bin/benchyard", "compare", *files], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "") and "1 benchmark regressed" in done.stdout


def test_jobs_that_share_a_machine_install_once_and_touch_nothing_else(tmp_path):
    cache, workspace = tmp_path / "tool cache", tmp_path / "workspace"
    workspace.mkdir()
    # The job's own Python settings and packages must not reach us.
    (workspace / "jsonschema.py").write_text("raise SystemExit('shadowed')")
    write_results({"a": 1}, workspace / "r.json")
    env = {k: v for k, v in os.environ.items() if k != "BENCHYARD_CACHE"}
    env.update(RUNNER_TOOL_CACHE=str(cache), PYTHONPATH=str(workspace), PIP_TARGET=str(workspace))
    env.update(INPUT_RESULTS="r.json", INPUT_BASE_RESULTS="r.json")

    def start():
        return subprocess.Popen([*START, "compare"], cwd=workspace, env=env, stdout=-1, text=True)

    for job in [start() for _ in range(3)]:
        assert "No regression" in job.communicate()[0] and job.returncode == 0
    assert "Installing" not in start().communicate()[0]
    assert len(list(cache.glob("*/action-*"))) == 1 and not list(cache.glob("*/unfinished-*"))
    assert sorted(os.listdir(workspace)) == ["jsonschema.py", "r.json"]


def test_a_runner_without_python_is_told_what_to_add(tmp_path):
    (tmp_path / "dirname").symlink_to(need("dirname"))
    step = run_step([need("bash"), START[1], "root"], {"PATH": str(tmp_path)}).expect(2)
    assert step.out.startswith("::error::") and "actions/setup-python" in step.out


def test_a_failed_install_says_so_and_leaves_nothing_that_looks_finished(tmp_path):
    env = {**os.environ, "BENCHYARD_CACHE": str(tmp_path), "UV_OFFLINE": "1", "PIP_NO_INDEX": "1"}
    assert "could not install its libraries" in run_step([*START, "root"], env).expect(3).out
    assert list(tmp_path.glob("benchyard-*/*")) == []


def test_the_demo_catches_its_slowdown():
    done = subprocess.run(
        [sys.executable, ROOT / "scripts" / "demo", "site"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 benchmark regressed" in done.stdout and done.stdout.endswith("site/index.html\n")
    assert '"kind":"regressed"' in Path("site/benchyard/data/home.js").read_text()


def test_help():
    commands = re.findall(r"^    ([\w-]+) ", benchyard("--help").out, re.MULTILINE)
    assert "compare" in commands
    for command in commands:
        assert "--json" in benchyard(command, "--help").out


def test_the_self_test_passes_on_linux(project, act, github):
    clean_copy(project.folder / "copy")
    shutil.copytree(project.folder / "copy", project.repo.path, dirs_exist_ok=True)
    path = project.repo.path / ".github" / "workflows" / "self-test.yml"
    text = path.read_text().partition("\n  container:")[0]
    path.write_text(text.replace(", macos-latest, windows-latest", ""))
    event = project.push()
    Run(github, event.sha, event.run_id)
    assert "; failure failure failure" in act.run(event, workflow=path.name).log

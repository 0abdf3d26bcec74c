"""The ways benchyard reaches a user: packages, the demo, the help and the self-test."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT
from support.cli import benchyard
from support.data import write_results
from support.programs import clean_copy, need
from support.repos import Repo
from support.workflow_run import Run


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


@pytest.mark.long
def test_the_demo_catches_its_slowdown_and_names_the_cause():
    command = [sys.executable, ROOT / "scripts" / "demo", "site"]
    # readline sets COLUMNS behind the back of os.environ, and the demo would wrap its lines.
    done = subprocess.run(command, env=dict(os.environ), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 benchmark regressed" in done.stdout and "site/index.html\n" in done.stdout
    assert "the likely cause is unique, at words.py:7" in done.stdout
    assert "words.py" in Path("site/flame-graph.html").read_text()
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

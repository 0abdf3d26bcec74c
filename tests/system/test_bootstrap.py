"""How an action finds a Python and installs its libraries."""

import errno
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT
from support.cli import input_variables, run_step
from support.data import results_text, write_results
from support.github import token
from support.programs import need

START = ["bash", str(ROOT / "bootstrap" / "start.sh")]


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


def test_a_job_installs_only_what_it_uses(project, github, monkeypatch, tmp_path):
    """With pip, as on GitHub's runners, which have no uv."""
    cache = tmp_path / "cache"
    path = os.pathsep.join((str(Path(sys.base_prefix, "bin")), os.defpath))

    def job(event, code=0, **inputs):
        project.start_job(event, monkeypatch)
        given = {"command": "cat times", "github_token": token("write"), **inputs}
        env = {**os.environ, **input_variables("root", given), "PATH": path}
        run_step([*START, "root"], {**env, "BENCHYARD_CACHE": str(cache)}).expect(code)
        return {each.name.partition("-")[0] for each in cache.glob("*/*-*")}

    assert job(project.push({"times": results_text({"a": 1})})) == {"action"}
    assert job(project.propose({"times": results_text({"a": 3})}), 1) == {"action", "http"}
    assert len(github.comments) == 1
    # A settings file under another name is not foreseen, so its library comes on import.
    event = project.push({"other.toml": 'threshold = "5%"'})
    assert job(event, config="other.toml") == {"action", "http", "schema"}


def test_s3_brings_current_certificates_of_its_own():
    """Which servers a job trusts must not depend on whether it also talks to GitHub."""
    for name in ("s3", "http"):
        assert "\ncertifi==" in (ROOT / "requirements" / f"{name}.txt").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has several C libraries")
def test_containers_with_another_c_library_share_no_wheels(monkeypatch, tmp_path):
    folder_for = runpy.run_path(str(ROOT / "bootstrap" / "launch.py"))["folder_for"]
    # Without glibc's answer, Python looks for the library's name in its own program.
    program = tmp_path / "python"
    program.write_bytes(b"/lib/ld-musl-x86_64.so.1\0libc.musl-x86_64.so.1\0")
    monkeypatch.setattr(sys, "executable", str(program))

    def folder_with(glibc):
        def confstr(name):
            if not glibc:
                raise OSError(errno.EINVAL, "Invalid argument")  # as musl answers
            return f"glibc {glibc}"

        monkeypatch.setattr(os, "confstr", confstr)
        return folder_for(tmp_path, "action")

    assert len({folder_with(version) for version in ("2.28", "2.39", None, "2.28")}) == 3

"""scripts/release."""

import os
import subprocess
from pathlib import Path

from support.programs import clean_copy, need
from support.repos import Repo


def test_a_release_moves_the_major_tag_but_never_back(tmp_path, monkeypatch):
    """docker and gh only note their calls."""
    origin, repo = (
        Repo.create(tmp_path / "origin", "--bare"),
        Repo.create(clean_copy(tmp_path / "r")),
    )
    repo.git("remote", "add", "origin", str(origin.path))
    for name, text in (
        ("docker", "cat > /dev/null"),
        ("gh", ""),
        # Without this folder on PATH, or uv would take the script for a Python and recurse.
        ("python3", f"PATH=${{PATH#*:}} exec {need('uv')} build -q --wheel"),
    ):
        Path(name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/calls\n{text}\n')
        Path(name).chmod(0o755)
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "GH_TOKEN": "a-secret"}
    env.update(GITHUB_REPOSITORY="Acme/benchyard", GITHUB_ACTOR="me")

    def release(version, tag):
        commit = repo.commit({"src/benchyard/__init__.py": f'__version__ = "{version}"\n'})
        repo.git("tag", tag)
        run = {"env": {**env, "GITHUB_REF_NAME": tag}, "stdin": subprocess.DEVNULL}
        return commit, subprocess.run([repo.path / "scripts" / "release"], **run).returncode

    newest, code = release("1.10.0", "v1.10.0")
    assert (code, release("1.9.1", "v1.9.1")[1], release("1.9.1", "v1.11.0")[1]) == (0, 0, 2)
    calls = Path("calls").read_text()
    assert origin.git("rev-parse", "v1") == newest and "a-secret" not in calls
    assert calls.count("push ghcr.io/acme/benchyard:v1\n") == 1 and "benchyard-1.10.0-py3" in calls

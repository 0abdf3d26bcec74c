"""scripts/release, with the real `gh` and a repository whose releases are immutable."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT
from support.github import Fault
from support.github_releases import REPOSITORY, Releases
from support.programs import need
from support.repos import Repo

SECRET = "a-secret"
IMAGE = "ghcr.io/acme/benchyard"
STAND_INS = {
    "docker": "cat > /dev/null",
    "python3": 'echo "$GH_TOKEN" >> "$CALLS"; rm -rf dist; mkdir dist\n'
    'echo wheel > "dist/benchyard-${GITHUB_REF_NAME#v}.whl"',
}
"""What each does, after it has noted its call."""


class Maintainer:
    def __init__(self, folder, github):
        self.github = github
        self.calls = folder / "calls"
        self.repo = Repo.create(folder / "repo")
        self.repo.git("remote", "add", "origin", str(github.origin.path))
        self.script = self.repo.path / "scripts" / "release"
        self.script.parent.mkdir()
        shutil.copy(ROOT / "scripts" / "release", self.script)
        for name, text in STAND_INS.items():
            (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "$CALLS"\n{text}\n')
            (folder / name).chmod(0o755)
        self.env = {
            **github.environment,
            "PATH": f"{folder}:{os.environ['PATH']}",
            "HOME": str(folder),
            "CALLS": str(self.calls),
            "GH_TOKEN": SECRET,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_ACTOR": "me",
        }

    def push(self, tag, version=None):
        text = f'__version__ = "{version or tag[1:]}"\n# for {tag}\n'
        commit = self.repo.commit({"src/benchyard/__init__.py": text})
        self.repo.git("push", "origin", f"HEAD:refs/tags/{tag}")
        self.repo.git("tag", tag)
        return commit

    def run(self, tag):
        env = {**self.env, "GITHUB_REF_NAME": tag}
        return subprocess.run([self.script], env=env, input="", capture_output=True, text=True)

    def release(self, tag):
        commit = self.push(tag)
        done = self.run(tag)
        assert done.returncode == 0, done.stdout + done.stderr
        return commit


@pytest.fixture
def github(tmp_path):
    need("gh")
    with Releases(Repo.create(tmp_path / "origin", "--bare")) as server:
        yield server
    assert server.violations == []


@pytest.fixture
def maintainer(tmp_path, github):
    return Maintainer(tmp_path, github)


def test_a_fix_of_an_older_version_takes_no_one_back(maintainer, github):
    newest_of_v1 = maintainer.release("v1.10.0")
    maintainer.release("v1.9.1")
    assert (github.latest, github.origin.git("rev-parse", "v1")) == ("v1.10.0", newest_of_v1)
    calls = maintainer.calls.read_text()
    assert calls.count(f"push {IMAGE}:v1\n") == 1 and f"push {IMAGE}:v1.9.1\n" in calls
    assert SECRET not in calls

    maintainer.release("v10.0.0")
    fix = maintainer.release("v1.10.1")
    assert (github.latest, github.origin.git("rev-parse", "v1")) == ("v10.0.0", fix)


def test_a_tag_that_was_never_released_holds_nothing_back(maintainer, github):
    maintainer.push("v1.11.0", version="1.0.0")
    assert maintainer.run("v1.11.0").returncode == 2
    commit = maintainer.release("v1.0.0")
    assert (github.latest, github.origin.git("rev-parse", "v1")) == ("v1.0.0", commit)


def test_a_release_goes_on_after_a_failure_at_each_step(maintainer, github):
    commit = maintainer.push("v1.0.0")
    for fault in (
        Fault("POST .*/releases$", after=True),
        Fault(r"GET .*/releases\?"),
        Fault("POST .*/assets", 400, after=True),
        Fault("PATCH"),
        Fault("PATCH", after=True),
    ):
        github.faults.append(fault)
        assert maintainer.run("v1.0.0").returncode != 0 and fault.times == 0
        assert not github.origin.git("tag", "--list", "v1")

    refusal = Path(github.origin.path, "hooks", "pre-receive")
    refusal.parent.mkdir(exist_ok=True)
    refusal.write_text("#!/bin/sh\nexit 1\n")
    refusal.chmod(0o755)
    done = maintainer.run("v1.0.0")
    assert (
        done.returncode == 1 and "git push --force origin 'v1.0.0^{}:refs/tags/v1'" in done.stdout
    )
    refusal.unlink()

    assert maintainer.run("v1.0.0").returncode == 0
    assert github.state() == [("v1.0.0", False, ["benchyard-1.0.0.whl"])]
    assert (github.latest, github.origin.git("rev-parse", "v1")) == ("v1.0.0", commit)


def test_a_release_that_was_published_by_hand_is_an_error_with_a_remedy(maintainer, github):
    maintainer.push("v1.0.0")
    github.add("v1.0.0", draft=False)
    done = maintainer.run("v1.0.0")
    assert done.returncode == 1 and "release the next version" in done.stdout
    assert "Cannot upload assets to an immutable release" in done.stderr

"""Repositories with SHA-1 and with SHA-256 ids, whichever of the two git makes by default."""

import pytest

from support.cli import benchyard
from support.data import results_text
from support.repos import Repo


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Makes the working folder a checkout of one format, and git's default the other."""

    def make(own, default):
        repo = Repo.create(tmp_path / "repo", f"--object-format={own}")
        repo.commit({"times": results_text({"a": 1})})
        monkeypatch.chdir(repo.path)
        monkeypatch.setenv("GIT_DEFAULT_HASH", default)
        return repo

    return make


@pytest.mark.parametrize(("own", "default"), [("sha1", "sha256"), ("sha256", "sha1")])
def test_the_base_is_checked_out(checkout, own, default):
    repo = checkout(own, default)
    repo.commit({"times": results_text({"a": 2})})
    result = benchyard("run", "--command", "cat times", "--against", "HEAD^", "--json", code=1)
    assert result.verdicts == {"a": "regressed"}


def test_a_git_store_does_not_depend_on_the_default(checkout):
    checkout("sha1", "sha256")
    benchyard("record", "times", "--store", "git:data")
    assert benchyard("verify", "--store", "git:data", "--json").json["runs"] == 1


def test_a_git_store_refuses_sha256_and_names_the_remedy(checkout):
    checkout("sha256", "sha256")
    said = benchyard("record", "times", "--store", "git:data", code=3).err
    assert "needs a repository with SHA-1 ids" in said and "The run is not lost" in said

import os

import pytest

from support.cli import benchyard
from support.data import results_text


def history(repo, broken=()):
    """`a` gets slower at commit 11, and `b` less so at commit 4."""
    values = ({"a": 2 if n >= 11 else 1, "b": 1.2 if n >= 4 else 1} for n in range(16))
    return [
        repo.commit({"times": results_text(v), "works": str(int(n not in broken))})
        for n, v in enumerate(values)
    ]


def bisect(good, *flags, code=1, command="cat times"):
    return benchyard(
        "bisect",
        good,
        "main",
        "--command",
        command,
        "--build",
        "grep -q 1 works",
        *flags,
        code=code,
    )


def test_it_names_the_commit_and_leaves_nothing_behind(repo, tmp_path, monkeypatch):
    commits = history(repo, broken=(7, 8))
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    before = repo.snapshot()
    line = bisect(commits[0], "--json").json
    assert (line["culprit"], line["name"], line["change"]) == (commits[11], "a", pytest.approx(1))
    assert commits[4] in bisect(commits[0], "--name", "b").out
    assert repo.snapshot() == before and os.listdir(tmp_path / "tmp") == []


def test_a_broken_neighbour_leaves_two_suspects(repo):
    commits = history(repo, broken=(10,))
    line = bisect(commits[0], "--json").json
    assert (line["culprit"], line["suspects"]) == (None, commits[10:12])


def test_todays_script_measures_old_commits(repo):
    commits = history(repo)
    repo.write({"tools/bench.sh": "cat times"})
    assert "--overlay" in bisect(commits[9], command="sh tools/bench.sh", code=2).err
    assert commits[11] in bisect(commits[9], "--overlay", "tools", command="sh tools/bench.sh").out


def test_it_says_when_one_commit_is_not_the_whole_story(repo):
    commits = [
        repo.commit({"times": results_text({"a": a}), "works": "1"}) for a in (1, 1, 1.2, 1.2, 2, 2)
    ]
    assert "80% of the change" not in bisect(commits[0]).out
    repo.commit({"times": results_text({"a": 1.5})})
    assert "160% of the change" in bisect(commits[0]).out
    assert "Inconclusive" in bisect(commits[0], "--budget", "0s", code=0).out


def test_nothing_to_find(repo):
    commits = history(repo)
    assert "No benchmark is surely worse" in bisect(commits[12], code=0).out
    assert (
        "GOOD comes first" in benchyard("bisect", "main", commits[0], "--command", "x", code=2).err
    )

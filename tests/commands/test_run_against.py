"""Base and head in turns. The command prints the numbers that its work tree holds."""

import os
import subprocess
from pathlib import Path

import pytest

from benchyard.model import runfile
from support.cli import COMMAND, action, benchyard
from support.data import results_text
from support.github import token
from support.programs import wait_until


def against(*more, command="cat times", base="main", code=0):
    return benchyard("run", "--command", command, "--against", base, "--json", *more, code=code)


@pytest.fixture
def topic(repo):
    repo.commit({"times": results_text({"same": 1, "slower": 1, "faster": 1, "gone": 1})})
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"times": results_text({"same": 1, "slower": 1.2, "faster": 0.8, "added": 1})})
    return repo


EXPECTED = {
    "same": "unchanged",
    "slower": "regressed",
    "faster": "improved",
    "added": "new",
    "gone": "missing",
}


def test_it_needs_no_store_and_leaves_nothing_behind(topic, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    before = topic.snapshot()
    result = against("--build", "cp times built", "--output", "../run", command="cat built", code=1)
    assert result.verdicts == EXPECTED
    assert [line["change"] for line in result.lines[:2]] == [0, pytest.approx(0.2)]
    assert topic.snapshot() == before
    assert os.listdir(tmp_path / "tmp") == []
    assert benchyard("compare", "../run", "--json", code=1).verdicts == EXPECTED


def test_each_side_goes_first_equally_often(topic, tmp_path):
    against("--rounds", "6", command=f'basename "$PWD" >> {tmp_path}/order; cat times', code=1)
    order = (tmp_path / "order").read_text().split()
    assert sorted(order[::2]) == sorted(order[1::2]) == ["base"] * 3 + ["head"] * 3


def test_which_side_begins_is_left_to_chance(topic, tmp_path):
    against("--rounds", "60", command=f'basename "$PWD" >> {tmp_path}/order; cat times', code=1)
    assert set((tmp_path / "order").read_text().split()[::4]) == {"base", "head"}


def test_it_stops_when_all_is_decided_and_gives_an_interval(topic):
    line = against("--budget", "1h", code=1).lines[1]
    assert (line["rounds"], line["low"], line["high"]) == (6, *[pytest.approx(0.2)] * 2)
    shown = benchyard("run", "--command", "cat times", "--against", "main", code=1).out
    assert "+20.0% to +20.0%" in shown


def test_a_spent_budget_is_no_verdict(topic):
    result = against("--budget", "0s")
    assert result.verdicts["slower"] == "inconclusive" and "larger budget" in result.err


def test_auto_is_the_fork_point_and_nothing_on_main(topic):
    assert against(base="auto", code=1).verdicts == EXPECTED
    topic.git("checkout", "--quiet", "main")
    assert "verdict" not in against(base="auto").lines[0]


def test_cancelling_keeps_the_rounds_and_removes_the_work_trees(topic, tmp_path):
    (tmp_path / "tmp").mkdir()
    count = tmp_path / "count"
    command = f"echo >> {count}; [ $(wc -l < {count}) -lt 5 ] || sleep 600; cat times"
    child = subprocess.Popen(
        [*COMMAND, "run", "--command", command, "--against", "main"],
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
    )
    wait_until(lambda: count.exists() and len(count.read_text()) == 5)
    child.terminate()
    assert child.wait() == 130 and os.listdir(tmp_path / "tmp") == []
    run = runfile.decode(Path("benchyard-run.jsonl").read_text(), strict=True)
    assert (run.outcome, len(run.rounds)) == ("aborted", 2)


def test_the_root_action_takes_it(project, github, monkeypatch):
    project.push({"times": results_text({"a": 1})})
    project.start_job(project.propose({"times": results_text({"a": 1.1})}), monkeypatch)
    step = action("root", 1, command="cat times", against="auto", github_token=token("comment"))
    assert step.outputs["verdict"] == "regressed"
    assert "+10.0%&nbsp;to&nbsp;+10.0%" in github.comments[0]["body"]


def test_the_head_is_what_the_user_sees(topic):
    topic.write({"times": None, "untracked": results_text({"same": 3})})
    result = against(command="cat times 2>/dev/null || cat untracked", base="HEAD", code=1)
    assert result.verdicts["same"] == "regressed"


def test_an_old_build_that_is_not_ignored_does_not_stand_in_for_the_head(topic):
    topic.commit({"times": results_text({"same": 1}), "Makefile": "made: times\n\tcp times made"})
    topic.write({"made": results_text({"same": 1}), "out/CMakeCache.txt": "", "out/a.o": ""})
    os.utime("made", (1e9, 1e9))
    topic.write({"times": results_text({"same": 3})})
    build = "test ! -e out && make"
    result = against("--build", build, command="cat made", base="HEAD", code=1)
    assert result.verdicts["same"] == "regressed"


def test_from_a_subfolder_of_a_shallow_clone(topic, monkeypatch):
    topic.commit({"sub/file": ""})
    topic.git("clone", "--quiet", "--depth=1", topic.path.as_uri(), "../shallow")
    monkeypatch.chdir("../shallow/sub")
    assert against(command="cat ../times", code=1).verdicts == EXPECTED


def test_a_base_that_does_not_build_is_not_the_heads_fault(topic):
    result = against("--build", "grep -q added times")
    assert set(result.verdicts.values()) == {"new"}
    assert "on the base, the build: it exited with code 1" in result.err
    assert "Inconclusive" in result.err


def test_a_head_that_does_not_build_is_red(topic):
    assert "error: the build" in against("--build", "grep -q gone times", code=1).err


def test_a_base_that_does_not_exist(topic):
    assert "no such branch" in against(base="mian", code=2).err


def test_programs_outside_the_checkout_would_be_the_same_on_both_sides(topic):
    assert "outside the checkout" in benchyard("run", Path.home(), "--against", "main", code=2).err

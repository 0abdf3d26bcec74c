import json
import subprocess
from pathlib import Path

import pytest

from benchyard.model.run import Ref
from benchyard.store import Store
from benchyard.store.folder import FolderBackend
from support.cli import COMMAND, action, benchyard
from support.data import START, make_run, sha

DAY = 86400  # START is a Thursday


def keep(number, *outcomes, **fields):
    runs = (
        make_run(number, id=f"r{n}", outcome=outcome, **fields)
        for n, outcome in enumerate(outcomes)
    )
    Store(FolderBackend(Path("store"))).add_all(runs)


def plan(*flags, code=0, commits=None):
    if commits is not None:
        Path("list").write_text("\r\n".join(commits))
        flags += ("--commit-list", "list")
    machine = () if "--machine" in flags else ("--machine", "box")
    return benchyard("plan", "--store", "store", *machine, *flags, code=code)


def test_what_is_missing_in_the_order_given():
    keep(0, "ok", "partial", "ok")
    keep(1, "ok", "disturbed")
    keep(2, "broken")
    keep(3, "aborted", "aborted")
    keep(4, "aborted", "disturbed", "aborted")
    keep(5, "ok", ref=Ref("pull", "1"))
    for path in Path("store").rglob("*.gz"):
        path.write_bytes(b"")  # a listing is enough
    result = plan("-v", commits=[sha(5), *(sha(n).upper() for n in range(6))])
    assert [(x["commit"], x["samples_have"]) for x in result.lines] == [
        (sha(5), 0),
        (sha(1), 1),
        (sha(3), 0),
    ]
    assert result.out.splitlines()[1] == (
        f'{{"commit": "{sha(1)}", "machine": "box", "reason": "1/3 runs", '
        '"samples_have": 1, "samples_want": 3}'
    )
    table = [line.split(None, 3) for line in result.err.splitlines()]
    assert ["COMMIT", "HAVE", "WANT", "ACTION"] in table
    assert [sha(1)[:12], "1", "3", "request 2"] in table and [sha(0)[:12], "3", "3", "ok"] in table
    assert [sha(2)[:12], "0", "3", "none, it is broken"] in table
    assert result.err.endswith("Plan: 8 runs across 3 commits\n")


def test_standard_input_to_a_file():
    keep(0, "ok")
    command = [*COMMAND, "plan", "--store", "store", "--machine", "box", "-q", "--output", "out"]
    done = subprocess.run(command, input=f"{sha(0)} {sha(1)}\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert len(Path("out").read_text().splitlines()) == 2


def test_mistakes_plan_nothing():
    keep(0, "ok", machine="NVIDIA H100")
    keep(0, "ok")
    one = [sha(0)]
    assert "nearest are: NVIDIA H100" in plan("--machine", "nvidia h10", commits=one, code=2).err
    assert "nearest are: default" in plan("--suite", "defualt", commits=one, code=2).err
    assert "list, line 2: 'main'" in plan(commits=[sha(0), "main"], code=2).err
    allowed = plan("--machine", "new", "--allow-missing-machine", "-q", commits=one)
    assert allowed.json["samples_have"] == 0 and "warning" in allowed.err


def test_narrowing_goes_first_on_each_machine():
    keep(0, "ok")
    keep(0, "ok", machine="b")
    item = {
        "commit": sha(7),
        "machine": "b",
        "reason": "to narrow",
        "samples_have": 0,
        "samples_want": 1,
    }
    items = (
        item,
        {**item, "machine": "c"},
        {**item, "commit": sha(8), "suite": "other"},
        {**item, "commit": sha(0)},
    )
    Path("first").write_text("".join(json.dumps(each) + "\n" for each in items))
    lines = plan(
        "--machine", "box, b", "--samples", "1", "--first", "first", commits=[sha(0), sha(1)]
    ).lines
    assert [(x["commit"], x["machine"]) for x in lines] == [
        (sha(7), "b"),
        (sha(1), "box"),
        (sha(1), "b"),
    ]


@pytest.fixture
def days(tmp_path, monkeypatch):
    """A commit a day; those of odd days touch src/."""
    from support.repos import Repo

    repo = Repo.create(tmp_path / "days")
    monkeypatch.chdir(repo.path)
    return [
        repo.commit({"src/a" if day % 2 else "doc": str(day)}, START + day * DAY)
        for day in range(35)
    ]


def test_choices_from_git(days):
    for flags, expected in {
        "--last 2": [34, 33],
        f"--range {days[31][:9]}..main": [34, 33, 32],
        "--every week": [32, 25, 18, 11, 4, 0],
        "--every week --last 2": [32, 25],
        f"--every week --range {days[20]}..{days[30]}": [25],
        "--every week --since 2026-01-06 --until 2026-01-26": [18, 11],
        "--every month": [31, 0],
        "--every week --paths src --last 3": [33, 25, 19],
    }.items():
        assert [days.index(x["commit"]) for x in plan(*flags.split()).lines] == expected, flags
    assert "no commit touches sorce" in plan("--paths", "sorce", code=2).err


def test_a_shallow_clone_is_refused(days, monkeypatch):
    subprocess.run(
        ["git", "clone", "-q", "--depth=5", Path.cwd().as_uri(), "../shallow"], check=True
    )
    monkeypatch.chdir("../shallow")
    assert "fetch-depth: 0" in plan("--last", "2", code=2).err


def test_the_action_gives_a_matrix_that_github_takes(days):
    step = action("plan", store="store", machine="box", last=30, samples=10)
    matrix = json.loads(step.outputs["matrix"])["include"]
    assert (step.outputs["runs"], len(matrix)) == ("300", 256)
    assert matrix[1] == {"commit": days[-1], "machine": "box", "sample": 2}
    assert len(Path(step.outputs["plan-file"]).read_text().splitlines()) == 30

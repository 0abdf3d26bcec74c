"""`since` on a real repository and store."""

from dataclasses import replace
from pathlib import Path

import pytest

from benchyard.analysis.changes.releases import release_names
from benchyard.model.measurement import Measurement
from benchyard.model.run import Hardware, Ref
from benchyard.store import Store
from benchyard.store.folder import FolderBackend
from support.branch import add_commits, creep, measure, step
from support.cli import benchyard
from support.data import make_run
from support.repos import Repo

NAME = "parse <b>|@someone"
TAG = Ref("tag", "v1.1.0")
LEVELS = {
    NAME: step(41, 1.2),  # in the first commit after v1.1.0
    "in the release": step(40, 1.5),
    "faster": step(60, 0.7),
    "creeping": creep(20, 100, 0.005),
    "there and back": lambda number: 2 if 50 <= number < 60 else 1,
    "steady": lambda number: 1,
    "added": lambda number: number >= 55,
    "removed": lambda number: number < 55,
}


class Released:
    """Eighty commits, of which the eleventh is v1.0.0 and the forty-first v1.1.0."""

    def __init__(self, folder):
        self.repo, self.store = Repo.create(folder / "repo"), folder / "store"
        self.commits = add_commits(self.repo, 80)
        self.repo.git("tag", "v1.0.0", self.commits[10])
        self.repo.git("tag", "--annotate", "-m", "Release", "v1.1.0", self.commits[40])

    def since(self, *flags, code=1):
        return benchyard("since", "--store", self.store, *flags, code=code)

    def rows(self, *flags, code=1):
        return {line["name"]: line for line in self.since("--json", *flags, code=code).lines}


@pytest.fixture
def released(tmp_path, monkeypatch):
    made = Released(tmp_path)
    monkeypatch.chdir(made.repo.path)
    return made


def test_each_benchmark_since_the_newest_release(released):
    measure(released.store, released.commits, LEVELS, noise=0.005)
    for name in ("v1", "v1.2.0-rc1", "nightly", "plugin-v3.0.0"):
        released.repo.git("tag", name, released.commits[70])
    rows = released.rows()
    assert {name: row["verdict"] for name, row in rows.items()} == {
        NAME: "regressed",
        "in the release": "unchanged",
        "faster": "improved",
        "creeping": "regressed",
        "there and back": "unchanged",
        "steady": "unchanged",
        "added": "new",
        "removed": "missing",
    }
    for name in LEVELS.keys() - {"added", "removed"}:
        row, true = rows[name], LEVELS[name](79) / LEVELS[name](40) - 1
        assert row["change"] == pytest.approx(true, abs=0.015), name
        assert 0 < row["high"] - row["low"] < 0.04 and row["low"] < row["change"] < row["high"]
    assert (rows[NAME]["tag"], rows[NAME]["base_commit"]) == ("v1.1.0", released.commits[40])
    assert "From v1.1.0 to main: 2 worse, 1 better" in released.since().out

    earlier = released.rows("v1.0.0", "--head", "v1.1.0")
    assert [earlier[name]["verdict"] for name in (NAME, "in the release")] == [
        "unchanged",
        "regressed",
    ]


def test_the_markdown_is_for_release_notes(released):
    measure(released.store, released.commits, LEVELS, noise=0.005)
    text = released.since("--markdown", "--no-fail-on-regression", code=0).out
    assert text.startswith("### Performance since `v1.1.0`\n")
    rows = [line.split(" | ") for line in text.splitlines() if line.startswith(("| 🔴", "| 🟢"))]
    assert [len(cells) for cells in rows] == [7, 7, 7] and rows[-1][1] == "`faster`"
    assert "<b>" not in text and "@someone" not in text and "steady" not in text


def test_a_release_at_the_tip_is_compared_with_the_one_before(released):
    measure(released.store, released.commits, LEVELS)
    released.repo.git("tag", "v1.2.0")
    assert "From v1.1.0 to v1.2.0" in released.since().out


def test_a_tag_on_a_release_branch_counts_from_where_that_left(released):
    measure(released.store, released.commits, LEVELS)
    for name, number in (("v1.2.0", 50), ("v1.0.1", 10)):  # the backport is made last
        released.repo.git("checkout", "--quiet", "--detach", released.commits[number])
        released.repo.git("tag", name, released.repo.commit())
    released.repo.git("checkout", "--quiet", "main")
    said = released.since().out
    assert "From v1.2.0 to main" in said and released.commits[50][:7] in said


def test_a_shallow_checkout_asks_its_remote_for_the_tags(released, tmp_path, monkeypatch):
    measure(released.store, released.commits, LEVELS)
    whole = released.rows()
    released.repo.git("clone", "-q", "--depth=1", "--no-tags", released.repo.path.as_uri(), "../ci")
    monkeypatch.chdir(tmp_path / "ci")
    assert released.rows() == whole
    assert released.rows(released.commits[40][:9])[NAME]["change"] == whole[NAME]["change"]


def test_a_step_among_unmeasured_commits_around_the_tag_is_not_given_a_side(released):
    for number in (*range(30), *range(50, 80)):
        commit = released.commits[number]
        measure(released.store, [commit], {"a": step(45, 1.3)}, first=number, seed=number)
    result = released.since("--json", code=0).json
    assert result["verdict"] == "inconclusive" and result["low"] < 0 < 0.29 < result["high"]
    assert "last run up to v1.1.0 is 11 commits before it" in released.since(code=0).out


def test_a_slowdown_in_the_newest_run_alone_is_not_called_unchanged(released):
    measure(released.store, released.commits, {"a": step(79, 1.5)})
    result = released.since("--json", code=0).json
    assert result["verdict"] == "inconclusive" and result["high"] > 0.4


def test_a_change_that_detect_finds_is_not_lost_among_many_benchmarks(released):
    levels = {f"b{number}": step(0, 1) for number in range(300)} | {"a": step(77, 1.12)}
    measure(released.store, released.commits, levels, noise=0.01)
    rows = released.rows()
    assert [name for name, row in rows.items() if row["verdict"] == "regressed"] == ["a"]


def test_a_tags_only_run_is_not_outvoted_by_later_ones(released):
    measure(released.store, released.commits[40:], {"a": step(41, 2)}, first=40)
    result = released.since("--json", code=0).json
    assert result["verdict"] == "inconclusive" and result["change"] > 0.9


def test_a_stray_cpu_in_the_newest_run_hides_no_regression(released):
    levels = {"a": step(60, 2), "b": step(0, 1)}
    measure(released.store, released.commits[:79], levels, hardware=Hardware("usual"))
    measure(released.store, released.commits[79:], levels, first=79, hardware=Hardware("stray"))
    assert [row["verdict"] for row in released.rows().values()] == ["regressed", "inconclusive"]


def test_a_benchmark_that_fails_is_neither_fine_nor_gone(released):
    measure(released.store, released.commits[:70], {"a": step(50, 2), "b": step(0, 1)})
    measure(released.store, released.commits[70:], {"c": step(0, 1)}, first=70, outcome="partial")
    rows = released.rows()
    assert (rows["a"]["verdict"], rows["b"]["verdict"]) == ("regressed", "inconclusive")
    assert "failed" in rows["b"]["reason"]
    assert benchyard("detect", "--store", released.store, "--json", code=1).json["standing"] > 0.9


def test_the_markdown_names_what_is_missing_and_what_was_left_out(released):
    measure(released.store, released.commits, LEVELS)
    measure(released.store, released.commits[60:], LEVELS, first=60, machine="late")
    measure(released.store, released.commits[40:41], LEVELS, first=40, machine="late", ref=TAG)
    released.repo.git("tag", "no\u00a0break")
    result = released.since("--markdown")
    assert "No longer measured: `removed`." in result.out
    assert "Left out suite default on late, which has no run up to v1.1.0" in result.out
    assert "Left out 1 run of suite default on late for the tag v1.1.0 itself" in result.err


def test_new_hardware_is_not_the_releases_doing(released):
    levels = {"a": step(60, 1.3)}
    measure(released.store, released.commits[:60], levels, hardware=Hardware("old"))
    measure(released.store, released.commits[60:], levels, first=60, hardware=Hardware("new"))
    result = released.since("--json", code=0).json
    assert (result["verdict"], result["low"]) == ("inconclusive", None)
    assert "hardware" in result["reason"]


def test_a_size_needs_one_run_at_each_end(released):
    for number, size in ((40, 1000.0), (79, 1100.0)):
        item = Measurement.of("app", "size", "B", "lower", [size])
        run = replace(make_run(number, commit=released.commits[number]), measurements=(item,))
        Store(FolderBackend(released.store)).add(run)
    result = released.since("--json").json
    assert result["verdict"] == "regressed"
    assert [result[name] for name in ("low", "change", "high")] == pytest.approx([0.1] * 3)


def test_what_cannot_be_compared_is_an_error(released, monkeypatch):
    measure(released.store, released.commits[20:], LEVELS, first=20)
    assert "newest releases are v1.1.0, v1.0.0" in released.since("v1.1", code=2).err
    assert "no run up to v1.0.0" in released.since("v1.0.0", code=2).err
    assert "name an earlier tag" in released.since("main", code=2).err
    released.repo.git("tag", "--delete", "v1.0.0", "v1.1.0")
    assert "Name a tag or a commit" in released.since(code=2).err
    monkeypatch.chdir(Path(released.store))
    assert "not in one" in released.since(code=2).err


@pytest.mark.parametrize(
    ("tags", "releases"),
    [
        ("v1.9.0 v1.10.0 v2.0.0-rc.1 v2.0.0rc1 v2.0.0b2 v1 latest", "v1.10.0 v1.9.0"),
        ("0.4 0.4.1 0.4.1.post1 docs-2.0", "0.4.1.post1 0.4.1 0.4"),
        ("llvmorg-18.1.0 llvmorg-19.1.0-rc1 llvmorg-19-init nightly-2.0", "llvmorg-18.1.0"),
        ("log4j-2.1 curl-8_5_0", "curl-8_5_0 log4j-2.1"),
        ("v2 v10", "v10 v2"),
    ],
)
def test_which_tags_are_releases(tags, releases):
    assert release_names(tags.split()) == releases.split()

"""`compare` on a laptop, and its settings file."""

import json
from pathlib import Path

import pytest

from benchyard.analysis.verdict.baseline import WINDOW
from benchyard.store.folder import FolderBackend
from benchyard.store.runs import Store
from support.cli import benchyard
from support.data import Suite, make_run, sha, write_results


def compare(values, *arguments, code=0):
    return benchyard("compare", write_results(values), *arguments, code=code)


def measure_commits(repo, values, count=6):
    for _ in range(count):
        repo.commit()
        benchyard("record", write_results(values))
    return repo.head


def test_two_files():
    base = write_results({"a": 1, "b": 1, "gone": 1}, "base.json")
    head = write_results({"a": 2, "b": 1, "added": 1})
    result = benchyard("compare", base, head, "--json", code=1)
    assert result.verdicts == {
        "a": "regressed",
        "b": "unchanged",
        "added": "new",
        "gone": "missing",
    }
    assert (result.lines[0]["metric"], result.lines[0]["change"]) == ("time", 1)
    assert all(line["reason"] for line in result.lines)
    table = benchyard("compare", base, head, "--no-fail-on-regression").out
    assert table.splitlines()[1].split()[:7] == ["regressed", "a", "1", "s", "2", "s", "+100%"]
    assert "1 benchmark regressed; 1 missing" in table


def test_without_a_clone_and_reading_a_bounded_number_of_runs(monkeypatch):
    store, suite = Store(FolderBackend(Path("store"))), Suite()
    for number in range(300):
        store.add(make_run(number, suite.measure(b1=3 if number > 250 else 1)))
    asked, get = [], FolderBackend.get
    monkeypatch.setattr(FolderBackend, "get", lambda s, keys: asked.extend(keys) or get(s, keys))
    where = ("--store", "store", "--machine", "box", "--json", "--base")
    assert compare(suite.measure(b1=3), *where, sha(250), code=1).verdicts["b1"] == "regressed"
    assert len(asked) == WINDOW
    assert compare(suite.measure(b1=3), *where, sha(299)[:8].upper()).verdicts["b1"] == "unchanged"
    assert "has no stored run" in compare(suite.measure(), *where, sha("other"), code=2).err


def test_a_branch_is_judged_from_where_it_left_main(repo):
    measured = measure_commits(repo, {"a": 100})
    fork = repo.commit()
    measure_commits(repo, {"a": 50})
    repo.git("checkout", "--quiet", "-b", "topic", fork)
    repo.commit()
    result = compare({"a": 100})
    assert "No regression" in result.out
    assert (
        f"up to {measured[:7]}, the nearest measured ancestor of the base {fork[:7]}" in result.out
    )
    compare({"a": 100}, "--base", "main", code=1)


def test_a_run_is_not_its_own_baseline(repo):
    measure_commits(repo, {"a": 100})
    measure_commits(repo, {"a": 200}, count=1)
    compare({"a": 200}, code=1)


def test_inconclusive_is_green_with_advice_unless_asked(repo):
    measure_commits(repo, {"a": 100}, count=2)
    repo.commit()
    assert "the history needs 3 more runs" in compare({"a": 100}).err
    compare({"a": 100}, "--fail-on-inconclusive", code=1)


def test_a_second_run_counts_only_from_another_job(repo):
    suite = Suite()
    for number in range(20):
        measure_commits(repo, suite.measure(b5=1.3 if number == 9 else 1), count=1)
    repo.commit()
    for name in ("first", "second"):
        write_results(suite.measure(b1=1.12), f"{name}.json")
        benchyard("run", "--command", f"cat {name}.json", "--output", f"../{name}")
    assert "To settle" in benchyard("compare", "first.json").err
    assert "not counted" in benchyard("compare", "../first", "--rerun", "../second").err
    assert "not counted" in benchyard("compare", "first.json", "--rerun", "first.json").err
    benchyard("compare", "first.json", "--rerun", "second.json", code=1)


def test_rules_by_pattern(repo):
    values = {"sort[10]": 1000, "sort[20]": 1000, "io/read": 1000, "io/write": 1000, "io/x": 1000}
    measure_commits(repo, values)
    settings = """
        threshold = "20%"
        [[benchmark]]
        pattern = "sort[10]"
        threshold = "1,5 %"
        [[benchmark]]
        pattern = "io/*"
        ignore = true
        [[benchmark]]
        pattern = "io/write"
        ignore = false
        [[benchmark]]
        pattern = "misspelt"
    """
    repo.commit({"benchyard.toml": settings})
    head = {"sort[10]": 1020, "sort[20]": 1100, "io/read": 9000, "io/write": 9000}
    result = compare(head, "--json", code=1)
    assert result.verdicts == {
        "sort[10]": "regressed",
        "sort[20]": "unchanged",
        "io/read": "unchanged",
        "io/write": "regressed",
    }
    assert "patterns in the settings: misspelt" in result.err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("threshold = 5", 'such as "5%"'),
        ('treshold = "5%"', "the known keys are threshold"),
        ('[benchmark]\npattern = "a"', "begin each with [[benchmark]]"),
        ('[[benchmark]]\npattern = "a"\nignore = "yes"', "benchmark #1 ignore"),
        ("threshold = 5%", "line 1"),
    ],
)
def test_wrong_settings(text, said):
    Path("benchyard.toml").write_text(text)
    error = compare({"a": 1}, code=2).err
    assert "benchyard.toml" in error and said in error


def test_a_number_with_no_direction_is_never_silently_green():
    for name, value in (("base", 10), ("head", 30)):
        Path(name).write_text(json.dumps([{"name": "a", "unit": "points", "value": value}]))
    assert benchyard("compare", "base", "head", "--json").verdicts == {"a": "inconclusive"}
    benchyard("compare", "base", "head", "--better", "lower", code=1)


def test_series():
    suite = Suite()
    past = [suite.measure() for _ in range(40)]
    head, rerun = suite.measure(b3=1.1), suite.measure(b3=1.1)
    rows = [
        {"id": name, "better": "lower", "base": [[run[name]] for run in past]}
        | {"head": [head[name]], "rerun": [rerun[name]]}
        for name in head
    ]
    Path("pulls").write_text("\n".join(map(json.dumps, rows)))
    lines = benchyard("compare", "--series", "pulls", "--json").lines
    assert [(line["id"], line["regressed"]) for line in lines] == [(n, n == "b3") for n in head]
    Path("pulls").write_text('{"id": 1}')
    assert "pulls, line 1 needs" in benchyard("compare", "--series", "pulls", code=2).err


def test_a_local_main_that_lags_is_not_the_base(repo):
    measure_commits(repo, {"a": 100})
    behind = repo.head
    measure_commits(repo, {"a": 500})
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.git("branch", "--force", "main", behind)
    repo.commit()
    compare({"a": 500})


def test_uncommitted_changes_are_judged_against_head_and_make_no_history(repo):
    repo.commit({"code": "old"})
    measure_commits(repo, {"a": 100})
    repo.write({"code": "new"})
    benchyard("run", "--command", f"cat {write_results({'a': 500})}")
    measured_on = repo.head
    repo.git("checkout", "code")
    assert f"{measured_on[:7]}, the base" in benchyard("compare", "benchyard-run.jsonl", code=1).out
    assert "uncommitted" in benchyard("record", "benchyard-run.jsonl", code=2).err
    benchyard("record", "benchyard-run.jsonl", "--commit", repo.commit())


def test_a_rerun_of_another_commit_is_refused(repo):
    measure_commits(repo, {"a": 100})
    benchyard("run", "--command", "cat results.json")
    repo.commit()
    assert "same commit" in compare({"a": 500}, "--rerun", "benchyard-run.jsonl", code=2).err


def test_the_history_is_found_from_a_subfolder_and_a_typo_gets_the_real_names(repo, monkeypatch):
    measure_commits(repo, {"a": 100})
    repo.commit({"sub/file": ""})
    monkeypatch.chdir("sub")
    compare({"a": 500}, code=1)
    assert "runs of: suite default" in compare({"a": 500}, "--suite", "defualt").err
    assert "Some are: a" in benchyard("history", "--name", "b*", code=2).err


def test_two_files_that_may_be_meant_otherwise_get_a_warning(repo):
    old = write_results({"a": 1}, "old.json")
    assert "repeats of one run" in compare({"a": 2}, old, "--store", "store").err
    assert "shares no name" in compare({"b": 2}, old).err

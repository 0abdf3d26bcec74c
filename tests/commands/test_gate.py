"""`fail-on`, the quarantine and a store that fails, as a user of `tests` meets them."""

import gzip
import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from benchyard.flows.testruns.quarantine import today
from support.cli import action, benchyard
from support.github import token
from support.reports import report_commit
from support.workflow_run import Run, junit

STORE = "../store"
NEW = ("--fail-on", "new")


def entry(test, days=30, reason="it races", more=""):
    until = today() + timedelta(days=days)
    return f'[[quarantine]]\ntest = "{test}"\nuntil = {until}\nreason = "{reason}"\n{more}'


def test_an_old_failure_is_shown_and_passes_only_on_request(repo):
    assert "no base" in report_commit(repo, STORE, *NEW, code=1, old="x")["notes"][0]
    assert "fail-on is any" in report_commit(repo, STORE, code=1, old="x")["notes"][0]
    line = report_commit(repo, STORE, *NEW, old="x")
    assert [(each["name"], each["kind"]) for each in line["failures"]] == [
        ("old", "already failing")
    ]
    repo.commit()  # which has no run
    assert "stands in" in report_commit(repo, STORE, *NEW, code=1, old="y")["notes"][0]
    assert "write one of any, new" in benchyard("tests", "x", "--fail-on", "old", code=2).err


def test_a_failure_that_stops_the_run_is_not_let_pass(repo):
    report_commit(repo, STORE, text=junit(a="pass", b="pass", c="pass"))
    report_commit(repo, STORE, code=1, text=junit(a="pass", b="x"))
    line = report_commit(repo, STORE, *NEW, code=1, text=junit(a="pass", b="x"))
    assert line["problems"][0].startswith("C::b: it may have stopped the run: C::c came next at")
    report_commit(repo, STORE, *NEW, code=1, text=junit(a="pass", added="pass", b="x"))
    report_commit(repo, STORE, *NEW, text=junit(a="pass", b="x", c="pass"))
    report_commit(repo, STORE, *NEW, code=1, text=junit(a="pass", b="x"))  # only this one stops

    report_commit(repo, "../young", code=1, text=junit(a="pass", b="x"))
    line = report_commit(repo, "../young", *NEW, text=junit(a="pass", b="x"))
    assert "the rest are unchecked" in line["notes"][-1]

    uncollected = junit(a="collection failure")
    report_commit(repo, "../other", code=1, text=uncollected)
    assert "no test ran" in report_commit(repo, "../other", *NEW, code=1, text=uncollected)["err"]


def test_tests_may_be_removed_beside_an_old_failure(repo):
    report_commit(repo, STORE, text=junit(a="pass", b="pass", c="pass"))
    report_commit(repo, STORE, code=1, text=junit(a="pass", b="x", c="pass"))
    assert report_commit(repo, STORE, *NEW, text=junit(b="x", c="pass"))["removed"] == 1


@pytest.mark.parametrize("kind", ["workers", "package", "step"])
def test_other_ways_in_which_a_failure_stops_tests(repo, kind):
    def report(code, first, second):
        Path("../second.xml").write_text(second)
        more = ("../second.xml",) if kind == "step" and second else ()
        text = first if kind == "step" else first + second
        repo.commit()
        Path("../first.xml").write_text(text)
        return benchyard("tests", "../first.xml", *more, "--store", STORE, *NEW, code=code)

    others = junit(**{f"t{n}": "pass" for n in range(30)}).replace('"C"', '"D"')
    report(0, junit(a="pass", b="pass"), others)
    if kind == "package":
        stopped = report(1, junit(a="x"), others), report(1, junit(a="x"), others)
    else:
        first = junit(a="x", b="pass")
        stopped = report(1, first, others if kind == "step" else ""), report(1, first, "")
    assert ["stopped the run" in each.err for each in stopped] == [False, True]


@pytest.mark.parametrize(("keep", "absent"), [("all", {}), ("summary", {"t": "skip", "u": "skip"})])
def test_history_counts_only_the_runs_in_which_a_test_ran(repo, keep, absent):
    many = {f"filler{number}": 1.0 for number in range(150)}  # so that a pass is not notable
    passing, failing = {"t": "pass", "u": "pass"}, {"t": "x", "u": "x"}
    runs = (absent, passing, failing, absent, {"t": "x", "u": "pass"}, absent, failing)
    runs += ({"t": "x", "u": "pass"},)
    commits = [
        report_commit(repo, STORE, "--keep", keep, code=None, text=junit(**many, **own))["commit"]
        for own in runs
    ]
    line = benchyard("tests", "--history", "--store", STORE, "--json").json
    assert [(each["name"], each["runs"], each["of"]) for each in line["flakiest"]] == [("u", 2, 5)]
    (streak,) = line["failing"]
    assert (streak["last_good"], streak["since"], streak["runs"]) == (*commits[1:3], 4)
    benchyard("dashboard", "--store", STORE, "--out", "../site")
    pages = "".join(path.read_text() for path in Path("../site").rglob("tests/*"))
    assert '["C::u",2,5]' in pages


def test_every_case_is_stored_with_its_place(repo):
    text = junit(a="pass", b="x").replace("<testcase", '<testcase file="t.py" line="7"')
    report_commit(repo, STORE, code=1, text=text)
    (stored,) = Path(STORE, "cases").rglob("*.gz")
    _, *rows = map(json.loads, gzip.decompress(stored.read_bytes()).splitlines())
    assert [(row["file"], row["line"]) for row in rows] == [("t.py", 7)] * 2
    benchyard("verify", "--store", STORE)


@pytest.mark.parametrize(("result", "code"), [("pass", 3), ("boom", 1)])
def test_a_store_out_of_reach_hides_no_result(repo, impatient, result, code):
    repo.commit()
    Path("r.xml").write_text(junit(a=result))
    done = benchyard("tests", "r.xml", "--store", "git:../nowhere#data", *NEW, code=code)
    assert "There is no history" in done.out and "nowhere" in done.err
    assert ("C::a" in done.out) == (result == "boom")


def test_a_quarantined_test_is_stored_and_shown_and_fails_nothing(repo):
    repo.write({"benchyard.toml": entry("C::sh*", days=0)})
    line = report_commit(repo, STORE, shaky="x")
    assert (line["failed"], line["quarantined"]) == (1, 1)
    assert line["failures"][0]["reason"] == f"until {today()}: it races"
    assert f"ends on {today()}" in line["notes"][-1]
    history = benchyard("tests", "--history", "--store", STORE, "--json").json
    assert history["failing"][0]["name"] == "shaky"
    assert "Failed, and quarantined: 1" in benchyard("tests", "../report.xml").out
    report_commit(repo, STORE, code=1, shaky="x", new="x")

    repo.write({"benchyard.toml": entry("C::sh*", days=-1)})
    assert "so it counts again" in report_commit(repo, STORE, code=1, shaky="x")["notes"][-1]
    repo.write({"benchyard.toml": entry("C::sh*", more='suite = "other*"')})
    report_commit(repo, STORE, code=1, shaky="x")


def test_notes_on_entries_that_are_of_no_use(repo):
    entries = (entry("typo"), entry("old", days=8), entry("shaky"), entry("gone"))
    repo.write({"benchyard.toml": "".join(entries)})
    (note,) = report_commit(repo, STORE)["notes"]
    assert "typo matches no test" in note
    for number in range(19):
        report_commit(repo, STORE, shaky="x" if number == 9 else "pass", gone="skip")
    _, note = report_commit(repo, STORE)["notes"]
    assert "old can go" in note


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('test = "a"\nreason = "b"', "'until' is a required property"),
        ('test = "a"\nreason = "b"\nuntil = "soon"', "is not a date, such as"),
        ('test = "a"\nreason = "b"\nuntil = "2027-02-30"', "`until` of a is no date"),
        ('tests = "a"', "the known keys are test, until, reason, suite"),
    ],
)
def test_a_wrong_entry_is_named_and_the_failures_are_still_shown(text, said):
    Path("benchyard.toml").write_text(f"[[quarantine]]\n{text}")
    Path("r.xml").write_text(junit(a="boom"))
    done = benchyard("tests", "r.xml", code=2)
    assert said in done.err and "benchyard.toml" in done.err and "C::a" in done.out


def test_a_pull_request_says_what_it_adds_to_the_quarantine(project, github, monkeypatch):
    project.push({"benchyard.toml": entry("a") + entry("b")})
    added = entry("a") + entry("b", days=60, reason="ask @someone <b>")
    project.start_job(project.propose({"benchyard.toml": added}), monkeypatch)
    Path("r.xml").write_text(junit(a="pass", b="pass"))
    action("tests", paths="r.xml", github_token=token("write"))
    (comment,) = github.comments
    assert comment["body"].count("This pull request quarantines") == 1
    assert "quarantines b until" in comment["body"]
    assert "@someone" not in comment["body"] and "<b>" not in comment["body"]


@pytest.mark.parametrize(("source", "code"), [("acme/widgets", 0), ("stranger/widgets", 1)])
def test_also_when_another_workflow_reports(project, github, monkeypatch, source, code):
    project.push({"benchyard.toml": entry("removed")})
    event = project.propose({"benchyard.toml": entry("removed") + entry("a")}, source=source)
    head = event.payload["pull_request"]["head"]
    main = project.push({"benchyard.toml": ""}).sha
    fields = {"event": "pull_request", "head_branch": head["ref"], "head_repository": head["repo"]}
    project.start_job(Run(github, head["sha"], **fields).event(main), monkeypatch)
    Path("r.xml").write_text(junit(a="boom"))
    action("tests", code, paths="r.xml", github_token=token("write"))
    (comment,) = github.comments
    assert comment["body"].count("This pull request quarantines") == 1
    assert ("once it is merged" in comment["body"]) == bool(code)


def test_shards_are_judged_by_the_same_rule(repo):
    def sharded(*flags, code, **results):
        """Plans, runs and collects. Returns the shards' exit codes, and the answer."""
        for name, result in {"a": "pass", "b": "pass", **results}.items():
            repo.write({f"{name}.xml": junit(**{name: result})})
        repo.commit()
        script = 'cp "$@" "$BENCHYARD_REPORTS"; ! grep -q failure "$@"'
        task = ("--command", script, "--split", "list", "--items", "*.xml", "--shards", 2)
        benchyard("shard", *task, "--store", STORE, "--output", "../plan", *flags)
        shutil.rmtree("../results", ignore_errors=True)
        places = ("--plan", "../plan", "--output", "../results")
        codes = [benchyard("run-shard", f"tests-{n}", *places, code=None).code for n in (1, 2)]
        return sorted(codes), collect(code=code)

    def collect(*flags, code):
        places = ("--plan", "../plan", "--results", "../results", "--store", STORE)
        return benchyard("collect", *places, *flags, code=code).out

    assert sharded(*NEW, code=1, a="boom")[0] == [0, 1]
    assert sharded(code=1, a="boom")[0] == [0, 1]
    collect(*NEW, code=0)
    codes, answer = sharded(*NEW, code=0, a="boom")
    assert codes == [0, 0] and "2 shards passed, apart from excused failures in 1" in answer
    collect("--fail-on", "any", code=1)
    collect("--jobs-result", "failure", code=1)
    shutil.rmtree(max(Path("../results").iterdir()))
    assert "(missing)" in collect(code=1)
    assert sharded(*NEW, code=1, a="boom", b="boom")[0] == [0, 1]
    repo.write({"benchyard.toml": entry("C::a")})
    assert sharded(code=0, a="another")[0] == [0, 0]


@pytest.mark.parametrize(
    ("result", "outcome", "code"),
    [("pass", "success", 0), ("pass", "failure", 1), ("x", "failure", 0), ("x", "cancelled", 1)],
)
def test_a_step_that_failed_needs_a_failed_test(result, outcome, code):
    Path("benchyard.toml").write_text(entry("a"))
    Path("r.xml").write_text(junit(a=result))
    done = benchyard("tests", "r.xml", "--outcome", outcome, code=code)
    assert ("no failed test explains that" in done.err) == bool(code)


def test_shards_that_lose_tests_are_red_however_many_failed_on_the_base(repo):
    def sharded(code, **reports):
        repo.commit({f"{name}.xml": text for name, text in reports.items()})
        script = 'cp "$@" "$BENCHYARD_REPORTS"; ! grep -q failure "$@"'
        task = ("--command", script, "--split", "list", "--items", "*.xml", "--shards", 2)
        return benchyard("shard", "--local", *task, "--store", STORE, *NEW, code=code)

    many = {f"t{number}": "pass" for number in range(30)}
    sharded(1, a=junit(a="boom", z="pass", **many), b=junit(b="boom", y="pass"))
    done = sharded(1, a=junit(a="boom", z="pass"), b=junit(b="pass", y="pass"))
    assert "4 tests ran, and 34 did" in done.err

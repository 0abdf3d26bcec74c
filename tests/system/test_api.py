"""`benchyard.api`, as a user's script calls it."""

import pickle
import sys
from pathlib import Path

import pytest

from benchyard import api
from support import ROOT
from support.data import sha
from support.github import REPOSITORY, token
from support.workflow_run import Run, junit


@pytest.fixture
def run(github, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api")
    return Run(github, sha(1))


def fetch(**more):
    return api.fetch(REPOSITORY, run_id=500, token=token("write"), **more)


def test_the_example_in_the_docs(run, bucket, clickhouse, monkeypatch, capfd):
    run.upload("test-reports-unit", {"r.xml": junit(a="pass", b="wrong", c="skip")})
    run.upload("other", {"r.xml": junit(d="wrong")})
    clickhouse.session.query("CREATE DATABASE ci")
    clickhouse.session.query("CREATE TABLE ci.failures (run Int64, test String) ORDER BY run")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)  # where `fetch` would draw a bar
    script = (ROOT / "docs" / "python.md").read_text().split("```python\n")[1].partition("```")[0]
    script = script.replace("s3://my-bucket", bucket)
    exec(script.replace("https://ch.example.com:8443", clickhouse.url), {})

    assert capfd.readouterr() == ("{'passed': 1, 'skipped': 1, 'flaky': 0, 'failed': 1}\n", "")
    assert clickhouse.session.query("SELECT * FROM ci.failures", "TSV").bytes() == b"500\tb\n"
    (failure,) = api.read_documents(f"{bucket}/failures/500/1")
    assert (failure["group"], failure["status"], failure["message"]) == ("C", "failed", "wrong")


def test_attempts_and_configurations(run):
    run.upload(f"r_{run.job('test (eager)')}.zip", {"r.xml": junit(a="wrong")})
    run.upload(f"r_{run.rerun('test (eager)')[0]}.zip", {"r.xml": junit(a="pass")})
    fetched = fetch(configs={"eager": r"\(eager"}, all_attempts=True, out=Path("my runs"))
    assert (fetched.path, fetched.commit) == (Path("my runs/500-2").absolute(), sha(1))
    assert {(each.config, each.attempt) for each in fetched.artifacts} == {
        ("eager", 1),
        ("eager", 2),
    }
    assert all((each.path / "r.xml").is_file() for each in fetched.artifacts)
    with api.read_tests(fetched.path) as tests:
        (test,) = tests
        assert list(tests) == [test] and len(tests) == 1 and not tests.is_rerun_disabled
    assert (test.config, test.status, test.attempts) == ("eager", "flaky", 2)
    with pytest.raises(api.InputError, match="closed"):
        list(tests)


def test_what_is_missing_is_an_error_unless_it_is_allowed(run, capfd):
    run.upload("whole", {"r.xml": junit(a="pass")})
    run.upload("old", {"r.xml": junit(b="pass")}, expired=True)
    with pytest.raises(api.IncompleteError, match="old: it has expired") as raised:
        fetch()
    fetched = fetch(allow_problems=True)
    assert fetched.problems == pickle.loads(pickle.dumps(raised.value)).problems
    with pytest.raises(api.IncompleteError, match="allow_problems=True"):
        api.read_tests(fetched.path)
    with api.read_tests(fetched.path, "absent.xml", allow_problems=True) as tests:
        assert [test.name for test in tests] == ["a"] and len(tests.problems) == 2
    assert capfd.readouterr() == ("", "")


def test_a_job_that_died_is_not_hidden_by_its_passing_report(run):
    run.upload(f"r_{run.job('unit', conclusion='timed_out')}.zip", {"r.xml": junit(a="pass")})
    with pytest.raises(api.IncompleteError, match="unit: this job timed out"):
        api.read_tests(fetch().path)


def test_a_run_that_repeats_disabled_tests():
    Path("r.xml").write_text(
        "<testsuite>" + '<testcase classname="C" name="a"/>' * 50 + "</testsuite>"
    )
    with api.read_tests("r.xml") as tests:
        assert tests.is_rerun_disabled


def test_a_failed_write_leaves_the_old_object(bucket):
    address = f"{bucket}/a key"
    assert api.write_documents(address, iter([{"a": float("inf")}, [1]])) == 2
    with pytest.raises(api.InputError, match=r"document 2 cannot be JSON .*set"):
        api.write_documents(address, [{}, {"a": {1}}])
    assert list(api.read_documents(address)) == [{"a": None}, [1]]
    with pytest.raises(api.ServiceError, match="NoSuchKey"):
        next(api.read_documents(f"{bucket}/absent"))


def test_wrong_calls(clickhouse):
    Path("a.json").write_text('[{"a": 1}, oops]')
    for call, said in (
        (lambda: api.fetch(REPOSITORY, run_id=0), "run-id is '0'"),
        (lambda: api.fetch(run_id=1), "name the repository"),
        (api.read_tests, "name the reports"),
        (lambda: api.write_documents("s3://bucket/", []), "write s3://BUCKET/KEY"),
        (lambda: api.write_documents("s3://bucket/key", {"a": 1}), "put it in a list"),
        (lambda: list(api.read_documents("absent.json")), "cannot read absent.json"),
        (lambda: list(api.read_documents(Path("a.json"))), r"a.json is not JSON \(line 1"),
        (lambda: api.insert_documents(clickhouse.url, "t", [{}, 1]), "document 2 is no object"),
        (lambda: api.insert_documents(clickhouse.url, "t", [], batch_size=0), "batch_size is 0"),
    ):
        with pytest.raises(api.InputError, match=said):
            call()

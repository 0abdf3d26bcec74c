"""Commands on S3, and those that must answer alike on each kind of store."""

import io
from pathlib import Path

import pytest

from benchyard.store.s3 import S3Backend
from support import stores
from support.cli import benchyard
from support.data import sha, write_results
from support.front import Proxy
from support.github import REPOSITORY, token
from support.recording import NAMING, record, rescued
from support.reports import report_commit, report_six_commits
from support.s3 import free_port
from support.samples import history as data_js
from support.workflow_run import Run, junit, zipped


def query(sql, store="store"):
    return benchyard("query", sql, "--store", store, "--json").lines


def test_new_old_and_flaky_on_each_back_end(repo, store):
    commits = report_six_commits(repo, store)
    head = {"old": "x", "shaky": "x", "new": "x", "slow": 5.0, "added": "pass"}
    line = report_commit(repo, store, "--record", "never", code=1, text=junit(**head))
    assert [(f["name"], f["kind"]) for f in line["failures"]] == [
        ("new", "new"),
        ("old", "already failing"),
        ("shaky", "known flaky"),
    ]
    assert [line[key] for key in ("base", "added", "removed", "slower")] == [commits[-1], 1, 1, 1]

    known = benchyard("tests", "--history", "--store", store, "--json").json
    assert [(x["name"], x["since"], x["last_good"]) for x in known["failing"]] == [
        ("old", commits[4], commits[3])
    ]
    assert [(x["name"], x["runs"]) for x in known["flakiest"]] == [("shaky", 2)]
    assert known["slowest"][0] == {"config": "", "group": "C", "name": "slow", "seconds": 0.2}

    assert benchyard("copy", store, "../copy", "--json").json["copied"] == 12
    assert benchyard("verify", "--store", "../copy", "--json").json["runs"] == 6


def test_an_import_can_be_repeated_and_adds_only_what_is_new(store):
    def counts(runs):
        commits = [(sha(n), [("a", 1, "ns/iter")]) for n in range(runs)]
        Path("data.js").write_text(data_js("cargo", *commits))
        result = benchyard("import", "data.js", "--store", store, "--json").json
        return result["runs"], result["new"]

    assert [counts(3), counts(3), counts(5)] == [(3, 3), (3, 0), (5, 2)]
    where = ("--store", store, "--suite", "Benchmark", "--machine", "linux-x64")
    stored = benchyard("history", *where, "--json").lines
    assert [line["commit"] for line in stored] == [sha(n) for n in range(5)]
    benchyard("verify", "--store", store)


def test_any_store_answers(store):
    flags = ("--store", store, "--commit", sha(1), "--commit-time", "2026-01-02T03:04:05Z")
    benchyard("record", write_results({stores.NASTY: 1.5, "half \ud83d": 2, "😀": 3}), *flags)
    rows = query("SELECT name, value, samples, commit, commit_time FROM measurements", store)
    assert [row["name"] for row in rows][::2] == [stores.NASTY, "😀"] and len(rows) == 3
    assert list(rows[0].values())[1:] == [1.5, [1.5], sha(1), "2026-01-02T03:04:05Z"]
    assert query("SELECT count(*) AS n FROM test_cases", store) == [{"n": 0}]


def test_a_packed_bucket_takes_few_requests(bucket, minio, monkeypatch):
    stores.fill(bucket)
    benchyard("pack", "--store", bucket)
    with Proxy(minio.environment["AWS_ENDPOINT_URL"]) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        benchyard("detect", "--store", bucket, "--machine", "linux-x64", code=1)
        assert query("SELECT count(*) AS n FROM runs", bucket) == [{"n": 161}]
    assert len(proxy.requests) < 15


@pytest.mark.parametrize("fault", ["secret", "bucket", "server"])
def test_an_s3_failure_loses_nothing(bucket, monkeypatch, fault):
    address, remedy = bucket, "AWS_SECRET_ACCESS_KEY"
    with monkeypatch.context() as broken:
        if fault == "secret":
            broken.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
        elif fault == "bucket":
            address, remedy = "s3://no-such-bucket", "store: s3://BUCKET"
        else:
            broken.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
            broken.setenv("AWS_MAX_ATTEMPTS", "1")
            remedy = "AWS_ENDPOINT_URL"
        failed = record("--store", address, *NAMING, value=7, code=3)
        assert remedy in failed.err and "a-wrong-secret" not in failed.err
        head = ("results.json", "--store", address, "--base", sha(0))
        assert remedy in benchyard("compare", *head, code=3).err
    assert rescued(failed, store=bucket) == [7]


def test_fetch_from_s3_and_from_both(github, bucket, monkeypatch):
    def fetched(*flags):
        """How many of the fetched tests passed, were flaky and failed."""
        benchyard("fetch", "--repository", REPOSITORY, "--run-id", "500", "--s3", bucket, *flags)
        line = benchyard("tests", "benchyard-reports", "--json").json
        return line["passed"], line["flaky"], line["failed"]

    def report(**cases):
        return {"junit.xml": junit(**cases)}

    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    run = Run(github, sha(1))
    keys = {"1/artifact/r-a.zip": "x", "2/artifact/r-a.zip": "pass", "1/artifact/x/r-a.zip": "pass"}
    backend = S3Backend(f"{bucket}/{REPOSITORY}/500")
    backend.put((key, io.BytesIO(zipped(report(t=what)))) for key, what in keys.items())
    run.job("a")
    run.rerun("a")
    run.upload("r-github", report(t="pass"))
    assert fetched() == (3, 0, 0)
    monkeypatch.delenv("GITHUB_TOKEN")
    assert fetched("--no-github-artifacts", "--all-attempts", "--prefix", "r-") == (0, 1, 0)


@pytest.mark.parametrize(
    ("allowed", "code"),
    [(("s3:ListBucket", "s3:GetObject"), 0), (("s3:ListBucket",), 3), ((), 3)],
    ids=["public", "only listed", "private"],
)
def test_fetch_from_s3_with_no_credentials(minio, bucket, monkeypatch, allowed, code):
    report = io.BytesIO(zipped({"junit.xml": junit(t="pass")}))
    S3Backend(bucket).put([(f"{REPOSITORY}/500/1/artifact/r.zip", report)])
    if allowed:
        minio.publish(bucket, *allowed)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name)

    call = ("fetch", "--repository", REPOSITORY, "--run-id", 500, "--s3", bucket)
    assert "--no-github-artifacts" in benchyard(*call, code=2).err
    said = benchyard(*call, "--no-github-artifacts", code=code).err
    if code:
        assert bucket in said and "no AWS credentials" in said and "AWS_ACCESS_KEY_ID" in said
    else:
        assert benchyard("tests", "benchyard-reports", "--json").json["passed"] == 1
        assert "Unable to locate credentials" in benchyard("verify", "--store", bucket, code=3).err

"""test-stats.yml under act, on reports from real pytest and GoogleTest."""

import gzip
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from benchyard.store.s3 import S3Backend
from support import FIXTURES, ROOT
from support.github import Fault
from support.programs import compile_tests
from support.workflow_run import Run

TESTS = """import os, pytest
def test_network():
    assert os.environ["NETWORK"] == "up"
def test_race():
    assert os.environ.get("RACE") != "lost"
@pytest.mark.parametrize("shard", range(3))
def test_shard(shard): pass
"""


def pytest_report(*arguments, **env):
    Path("test_app.py").write_text(TESTS)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--junitxml=r.xml",
        "--reruns=2",
        "test_app.py",
        *arguments,
    ]
    subprocess.run(command, env={**os.environ, "NETWORK": "up", **env}, capture_output=True)
    return {"junit.xml": Path("r.xml").read_bytes()}


def gtest_report(kind, **env):
    subprocess.run(
        ["./gtest", f"--gtest_output={kind}:g"], env={**os.environ, **env}, capture_output=True
    )
    return {f"gtest.{kind}": Path("g").read_bytes()}


def test_a_forks_run_with_every_mishap(project, github, act, minio, bucket):
    compile_tests(FIXTURES / "gtest.cc", "gtest")
    workflow = (ROOT / "examples" / "workflows" / "test-stats.yml").read_text()
    workflow = workflow.replace("s3://my-bucket", bucket).partition("      aws-role")[0]
    workflow += f"      s3-endpoint: {minio.environment['AWS_ENDPOINT_URL']}\n"
    workflow += "      benchyard-repository: OWNER/benchyard\n      benchyard-ref: v1\n"
    key_id, secret = (minio.environment[f"AWS_{n}"] for n in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"))
    workflow += f"    secrets: {{aws-access-key-id: {key_id}, aws-secret-access-key: {secret}}}\n"
    main = project.push(
        {".github/workflows/stats.yml": workflow, "test_app.py": TESTS, "gtest.cc": ""}
    ).sha

    def upload(run, job, files, number=None, **fields):
        return run.upload(f"test-reports-{job}_{number or run.job(job)}.zip", files, **fields)

    base = Run(github, main, 400)
    upload(base, "python", pytest_report())
    upload(base, "cpp", gtest_report("xml"))
    upload(base, "network", pytest_report("-k", "network", NETWORK="down"))
    upload(base, "network", pytest_report("-k", "network"), *base.rerun("network"))
    act.run(base.event(main))
    assert github.comments == [] and github.checks[0]["conclusion"] == "success"

    head = project.propose(source="stranger/widgets").payload["pull_request"]["head"]
    fork = {"event": "pull_request", "head_branch": head["ref"], "head_repository": head["repo"]}
    run, shard = Run(github, head["sha"], **fork), pytest_report("-k", "shard")
    numbers = [upload(run, f"shard-{n}", shard) for n in range(245)]
    upload(run, "expired", shard, expired=True)
    run.job("shard-245", conclusion="cancelled")
    upload(run, "network", pytest_report("-k", "network", NETWORK="down"))
    upload(run, "cpp", gtest_report("json", BREAK="1"))
    upload(run, "race", pytest_report("-k", "race", RACE="lost"))
    upload(run, "race", pytest_report("-k", "race"), *run.rerun("race"))
    run.fields["conclusion"] = "cancelled"  # as when a job has timed out
    assert len(run.artifacts) == 250
    github.faults += [
        Fault(f"blob/{numbers[7]}$", drops=True),
        Fault("artifacts.*page=2", 429, headers={"retry-after": "1"}),
    ]
    act.run(run.event(main), code=1)
    assert not any(fault.times for fault in github.faults)

    backend = S3Backend(f"{bucket}/tests")
    ((key, stream),) = (
        (k, s.read()) for k, s in backend.get([k for k in backend.keys("cases/") if "/pull/" in k])
    )
    rows = [json.loads(line) for line in gzip.decompress(stream).splitlines()[1:]]
    assert head["sha"] in key and Counter((row["name"], row["status"]) for row in rows) == {
        **{(f"test_shard[{n}]", "passed"): 245 for n in range(3)},
        ("test_network", "failed"): 1,
        ("test_race", "flaky"): 1,
        ("Adds", "failed"): 1,
        ("Skips", "skipped"): 1,
        ("DISABLED_Divides", "skipped"): 1,
    }
    (comment,) = github.comments
    print(comment["body"])
    marks = (
        "1 new failure, 1 known flaky",
        "shard-245",
        "it has expired",
        "New failures",
        "Math::Adds",
    )
    marks += (
        "known to be flaky",
        "test_app::test_network",
        "Passed on a retry",
        "test_app::test_race",
    )
    places = [comment["body"].index(mark) for mark in marks]
    assert places == sorted(places)
    assert [a["path"] for a in github.checks[1]["output"]["annotations"]] == [
        "gtest.cc",
        "test_app.py",
    ]

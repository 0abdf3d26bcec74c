"""A plan and its shards, as the terminal, the log, the summary and the comment show them."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support.cli import benchyard
from support.stories import STORE, open_pull_request

SCRIPT = """
name=test_$BENCHYARD_SHARD_INDEX
echo "running $name"
if [ "$BENCHYARD_SHARD_INDEX" = "$FAILING" ]; then failure='<failure message="1 != 2"/>'; fi
case="<testcase classname='Sums' name='$name' time='1.5'>$failure</testcase>"
echo "<testsuite>$case</testsuite>" > "$BENCHYARD_REPORTS/report.xml"
touch "$GTEST_SHARD_STATUS_FILE"
test -z "$failure"
"""
PLACES = {"plan": "../plan", "results": "../results"}


@pytest.fixture
def pull(project):
    project.push({"test.sh": SCRIPT})
    return open_pull_request(project)


def run_shards(failing=""):
    """Plans and runs three shards, and gives their results fixed times and runners."""
    flags = ("--shards", 3, "--env", f"FAILING={failing}", "--output", PLACES["plan"])
    benchyard("shard", *flags, "--", "bash", "test.sh")
    for number in (1, 2, 3):
        where = ("--plan", PLACES["plan"], "--output", PLACES["results"])
        benchyard("run-shard", f"tests-{number}", *where, code=None)
        path = folder_of(number) / "benchyard-shard.json"
        fixed = {"seconds": 60.0 + number, "setup_seconds": 0.5, "runner": f"runner-{number}"}
        path.write_text(json.dumps({**json.loads(path.read_text()), **fixed}))


def folder_of(number):
    (folder,) = Path(PLACES["results"]).glob(f"*-tests-{number}-*")
    return folder


def collect(transcript, pull):
    transcript.command("collect", "--plan", PLACES["plan"], "--results", PLACES["results"])
    transcript.action(pull, "collect", store=STORE, comment="always", **PLACES)


def test_the_plan(pull, transcript, golden):
    tasks = {"unit": {"command": "pytest"}, "gpu": {"command": "ctest", "dimensions": ["gpu"]}}
    transcript.command("shard", "--tasks", json.dumps(tasks), "--shards", 3, "--output", "../plan")
    transcript.action(pull, "shard", tasks=json.dumps(tasks), shards=3, store=STORE)
    # The hash depends on the umask, and the rest on zlib and the clock.
    text = re.sub(r"Bundle \w+(: .*; )\d+ B uploaded in [\d.]+ s", r"Bundle …\1…", transcript.text)
    golden(text, "plan.txt")


def test_passed(pull, transcript, golden):
    run_shards()
    collect(transcript, pull)
    golden(transcript.text, "passed.txt")


def test_failed(pull, transcript, golden):
    run_shards(failing=1)
    collect(transcript, pull)
    golden(transcript.text, "failed.txt")


def test_missing(pull, transcript, golden):
    run_shards()
    shutil.rmtree(folder_of(3))
    collect(transcript, pull)
    golden(transcript.text, "missing.txt")

"""A cause in the comment, the annotation and the flame graph: under act, and for a fork."""

import json
import re
from dataclasses import replace

import pytest

from benchyard.model import runfile
from benchyard.model.profile import Cause, Count, Explanation
from benchyard.model.run import Round
from support.cli import action, benchyard
from support.counting import COMPILE, CPP, PYTEST, PYTHON, SLOWER_LIBRARY, SLOWER_WORDS
from support.data import make_run, measurements
from support.github import REPOSITORY, token
from support.programs import need, need_google_benchmark
from support.workflow_run import Run

WORKFLOW = ".github/workflows/benchmarks.yml"
REUSABLE = f"""on: pull_request
permissions: {{contents: write, pull-requests: write}}
jobs:
  benchmark:
    uses: OWNER/benchyard/.github/workflows/benchmark.yml@v1
    with:
      build: {json.dumps(COMPILE)}
      directory: .
      threshold: 0.5%
      count: always
      budget: 4s
      benchyard-repository: OWNER/benchyard
      benchyard-ref: v1
"""


def link(github, event, file, line):
    return f"[`{file}:{line}`]({github.url}/{REPOSITORY}/blob/{event.sha}/{file}#L{line})"


@pytest.mark.long
def test_one_and_a_half_percent_in_cpp(project, act, github):
    need("valgrind")
    need_google_benchmark()
    project.push({**CPP, WORKFLOW: REUSABLE})
    event = project.propose({"library.h": SLOWER_LIBRARY})
    ran = act.run(event, code=1)
    (comment,) = github.comments
    assert "1 benchmark regressed" in comment["body"]
    assert f"cause is `Checksum`, at {link(github, event, 'library.h', 8)}" in comment["body"]
    assert "::error file=library.h,line=8::benchmark_a/BM_Checksum/2000" in ran.log
    assert re.search(r"\[Download the flame graph\]\(.*/artifacts/\d+\)", ran.summary)
    (page,) = ran.artifacts.glob("flame-graph-*/*.html")
    assert "Checksum" in page.read_text()


@pytest.mark.long
def test_ten_percent_in_python_with_the_workflow_of_init(project, act, github, monkeypatch):
    need("valgrind")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    monkeypatch.chdir(project.repo.path)
    project.repo.write(PYTHON)
    benchyard("init", "--command", PYTEST, "--results", "out.json")
    text = (project.repo.path / WORKFLOW).read_text()
    assert "apt-get install -y valgrind" in text
    project.push(
        {WORKFLOW: text.replace("results: out.json", "results: out.json\n          budget: 6s")}
    )
    event = project.propose({"words.py": SLOWER_WORDS})
    ran = act.run(event, code=1)
    assert (
        f"cause is `lengths`, at {link(github, event, 'words.py', 5)}" in github.comments[0]["body"]
    )
    assert f"/actions/runs/{event.run_id}#artifacts)" in ran.summary
    assert len(list(ran.artifacts.glob("flame-graph-*/*.html"))) == 1


def test_a_forks_cause_is_annotated_and_stays_text(team, github):
    main = team.merge().sha
    event = team.project.propose(source="stranger/widgets")
    head = event.payload["pull_request"]["head"]
    fields = {"head_branch": head["ref"], "head_repository": head["repo"]}
    source = Run(github, head["sha"], event="pull_request", **fields)
    cause = Cause("</code><img src=x> @everyone\n::error::x", "a b/[x](y).cc", 7, 0.9)
    run = make_run(1, team.suite.measure(), commit=event.sha)
    run = replace(
        run,
        rounds=(Round(measurements({"b1": 2}), measurements({"b1": 2})),),
        counts=(Count("b1", (100.0, 100.0), (150.0, 150.0), 0.005),),
        explanations=(Explanation("b1", "instructions", (cause,)),),
    )
    data = runfile.encode(run)
    assert runfile.decode(data.decode(), strict=True) == run
    # An older release refuses a row of any other kind.
    assert {json.loads(row)["row"] for row in data.splitlines()} == {"run", "measurement", "round"}
    source.upload("benchyard-a", {"run.jsonl": data})
    source.upload("flame-graph-benchyard-a", {"page.html": "<html>"})

    team.project.start_job(source.event(main), team.monkeypatch)
    inputs = {"store": team.store.address, "github_token": token("write"), "threshold": "0.5%"}
    said = action("report", 1, **inputs)
    assert "\n::error::x" not in said.out
    body = github.comments[0]["body"]
    assert f"/blob/{event.sha}/a%20b/%5Bx%5D%28y%29.cc#L7)" in body
    assert "<img" not in body and " @everyone" not in body
    (annotation,) = github.checks[0]["output"]["annotations"]
    assert (annotation["path"], annotation["start_line"]) == (cause.file, 7)

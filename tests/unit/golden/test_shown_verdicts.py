"""Each verdict on benchmarks, as the terminal, the log, the summary and the comment show it."""

import pytest

from benchyard.model.measurement import Problem
from support.data import write_results
from support.stories import STORE, Benchmarks, judge, open_pull_request, regression


@pytest.fixture
def benchmarks(project):
    return Benchmarks(project)


def test_regressed(transcript, golden):
    regression(transcript)
    golden(transcript.text, "regressed.txt")


@pytest.mark.parametrize(
    ("name", "history", "factors"),
    [
        ("improved", 12, {"sort/random/65536": 0.5}),
        ("unchanged", 12, {}),
        ("inconclusive", 12, {"regex/compile": 1.09}),
        ("new-and-missing", 12, {"regex/compile": None, "regex/match": 1}),
        ("short-history", 2, {}),
    ],
)
def test_against_history(name, history, factors, benchmarks, project, transcript, golden):
    benchmarks.merge(history)
    pull = open_pull_request(project)
    judge(transcript, pull, benchmarks.write_run("../run.jsonl", pull, factors))
    golden(transcript.text, f"{name}.txt")


def test_no_history(benchmarks, project, transcript, golden):
    project.push()
    pull = open_pull_request(project)
    judge(transcript, pull, benchmarks.write_run("../run.jsonl", pull))
    golden(transcript.text, "no-history.txt")


def test_one_benchmark_crashed(benchmarks, project, transcript, golden):
    benchmarks.merge(12)
    pull = open_pull_request(project)
    crash = Problem("signal", "hash/crc32", "it was killed by SIGSEGV")
    fields = {"outcome": "partial", "problems": (crash,)}
    path = benchmarks.write_run("../run.jsonl", pull, {"hash/crc32": None}, **fields)
    judge(transcript, pull, path)
    golden(transcript.text, "crashed.txt")


def test_broken_build(benchmarks, project, transcript, golden):
    benchmarks.merge(6)
    pull = open_pull_request(project)
    failure = Problem("build", "the build", "it exited with code 2")
    fields = {"outcome": "broken", "problems": (failure,), "measurements": ()}
    judge(transcript, pull, benchmarks.write_run("../run.jsonl", pull, **fields))
    golden(transcript.text, "broken.txt")


@pytest.mark.parametrize(
    ("name", "factors"), [("rounds-regressed", {"startup": 1.12}), ("rounds-unchanged", {})]
)
def test_paired_rounds(name, factors, benchmarks, project, transcript, golden):
    base = project.push().sha
    pull = open_pull_request(project)
    fields = {"against": base, "rounds": benchmarks.rounds(10, factors), "turn_seconds": 42.0}
    fields["repeat"] = f"benchyard run --command 'make bench' --against {base[:12]}"
    judge(transcript, pull, benchmarks.write_run("../run.jsonl", pull, factors, **fields))
    golden(transcript.text, f"{name}.txt")


def test_accepted_by_a_label(benchmarks, project, github, transcript, golden):
    benchmarks.merge(12)
    pull = open_pull_request(project)
    github.pulls[1]["labels"].append("accept-regression")
    path = benchmarks.write_run("../run.jsonl", pull, {"startup": 2})
    transcript.action(pull, "compare", results=path, store=STORE)
    golden(transcript.text, "accepted.txt")


def test_several_matrix_legs(benchmarks, project, transcript, golden):
    legs = {"linux-arm64": {}, "linux-x64": {"startup": 2}, "macos-arm64": {"hash/crc32": 0.5}}
    benchmarks.merge(12, machines=legs)
    pull = open_pull_request(project)
    paths = [
        benchmarks.write_run(f"../{machine}.jsonl", pull, factors, machine=machine)
        for machine, factors in legs.items()
    ]
    judge(transcript, pull, *paths)
    golden(transcript.text, "matrix.txt")


def test_two_files(transcript, golden):
    base = write_results({"parse": 1.2, "dump": 0.4, "load": 0.03, "old": 1}, "base.json")
    head = write_results({"parse": 2.9, "dump": 0.41, "load": 0.01, "added": 1}, "head.json")
    transcript.command("compare", base, head)
    golden(transcript.text, "two-files.txt")


def test_the_root_action_on_a_push(benchmarks, project, transcript, golden):
    benchmarks.merge(12)
    push = project.push()
    path = benchmarks.write_run("../run.jsonl", push, {"startup": 2})
    transcript.action(push, "root", results=path, store=STORE)
    golden(transcript.text, "push.txt")

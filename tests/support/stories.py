"""A made-up project's benchmarks and tests, for the golden files. It is the same in every run."""

import random
from pathlib import Path

from benchyard.model import runfile
from benchyard.model.measurement import Measurement
from benchyard.model.run import Hardware, Ref, Round
from benchyard.store import open_store
from support.cli import benchyard
from support.data import make_run

STORE = "../store"
"""Relative to the author's clone, so that it is outside the work tree."""
MACHINE = "linux-x64"
SECONDS = {
    "json/parse/1MB": 0.0042,
    "json/dump<pretty>": 0.0027,
    "sort/random/65536": 0.0031,
    "hash/crc32": 8.1e-7,
    "regex/compile": 5.4e-5,
    "startup": 0.18,
}


class Benchmarks:
    """Measures the project's commits. `factors` scale benchmarks by name; None leaves one out."""

    def __init__(self, project):
        self.project = project
        self.store = open_store(str(project.repo.path / STORE), None)
        self._dice = random.Random(1)
        self._runs_made = 0

    def measure(self, factors=None, noise=0.01):
        items = []
        for name, factor in {**dict.fromkeys(SECONDS, 1), **(factors or {})}.items():
            if factor is not None:
                middle = SECONDS.get(name, 0.05) * factor * self._dice.gauss(1, noise)
                samples = [middle * self._dice.gauss(1, 0.002) for _ in range(5)]
                items.append(Measurement.of(name, "time", "s", "lower", samples))
        return (*items, Measurement.of("startup", "memory", "B", "lower", [48e6]))

    def run_of(self, commit, factors=None, **fields):
        self._runs_made += 1
        usual = {
            "commit": commit,
            "commit_time": int(self.project.repo.git("log", "-1", "--format=%ct", commit)),
            "machine": MACHINE,
            "hardware": Hardware("EPYC 7763", 4),
            "job": f"job-{self._runs_made}",
            "measurements": self.measure(factors),
        }
        return make_run(self._runs_made, **{**usual, **fields})

    def merge(self, count, factors=None, machines=(MACHINE,)):
        """Adds measured commits to main, and returns them."""
        commits = [self.project.repo.commit() for _ in range(count)]
        for machine in machines:
            self.store.add_all(self.run_of(commit, factors, machine=machine) for commit in commits)
        return commits

    def rounds(self, count, factors):
        return tuple(Round(self.measure(), self.measure(factors)) for _ in range(count))

    def write_run(self, path, event, factors=None, **fields):
        """Writes the run file of the commit that the event's job measures, and returns its path."""
        ref = Ref("pull", "1") if event.name == "pull_request" else Ref()
        run = self.run_of(event.sha, factors, ref=ref, **fields)
        Path(path).write_bytes(runfile.encode(run))
        return path


def open_pull_request(project, files=None):
    """Opens pull request 1, and checks out its merge commit in the author's clone."""
    event = project.propose(files)
    project.repo.git("checkout", "--quiet", "--detach", event.sha)
    return event


def judge(transcript, pull, *results):
    """Shows the verdict on run files, first on a laptop and then in the pull request's job."""
    transcript.command("compare", *results, "--store", STORE)
    transcript.action(pull, "compare", results="\n".join(results), store=STORE, comment="always")


def regression(transcript):
    """A pull request that makes two benchmarks slower and one faster."""
    benchmarks = Benchmarks(transcript.project)
    benchmarks.merge(12)
    pull = open_pull_request(transcript.project)
    factors = {"json/parse/1MB": 1.8, "json/dump<pretty>": 1.5, "hash/crc32": 0.6}
    judge(transcript, pull, benchmarks.write_run("../run.jsonl", pull, factors))


def junit_report(**changes):
    """Six tests. A change is a failure's message, a pass's seconds, or None to remove a test."""
    usual = dict.fromkeys(("login", "logout", "retry", "migrate", "upload", "legacy"), 0.2)
    cases = ['<testcase classname="tests.test_api" name="test_ipv6"><skipped/></testcase>']
    for name, what in {**usual, **changes}.items():
        start = f'<testcase classname="tests.test_api" name="test_{name}"'
        if isinstance(what, float):
            cases.append(f'{start} time="{what}"/>')
        elif what is not None:
            failure = f'<failure message="{what}">{what}\ntests/test_api.py:7: Error</failure>'
            cases.append(f'{start} time="0.2">{failure}</testcase>')
    return f"<testsuite>{''.join(cases)}</testsuite>"


def record_test_runs(project):
    """Six test runs on main: test_retry fails now and then, and test_upload from the fifth on."""
    flaky = {"retry": "Timed out after 30 s"}
    broken = {"upload": "403 Forbidden"}
    for changes in ({}, flaky, {}, flaky, broken, broken):
        project.repo.commit({"tests/test_api.py": ""})
        Path("../report.xml").write_text(junit_report(**changes))
        benchyard("tests", "../report.xml", "--store", STORE, code=1 if changes else 0)


def failing_tests(transcript):
    """A pull request with a new, an old and a known flaky failure, and a much slower test."""
    record_test_runs(transcript.project)
    pull = open_pull_request(transcript.project)
    report = junit_report(
        login="assert 401 == 200",
        upload="403 Forbidden",
        retry="Timed out after 30 s",
        migrate=9.5,
        legacy=None,
        signup=0.1,
    )
    Path("../report.xml").write_text(report)
    transcript.command("tests", "../report.xml", "--store", STORE, "--record", "never")
    transcript.action(pull, "tests", paths="../report.xml", store=STORE)


def branch_with_changes(project):
    """Forty commits, of which every third is measured. One benchmark slows, another speeds up."""
    benchmarks = Benchmarks(project)
    commits = [project.repo.commit() for _ in range(40)]
    for number in range(0, 40, 3):
        factors = {
            "json/parse/1MB": 1.3 if number >= 17 else 1,
            "hash/crc32": 0.7 if number >= 26 else 1,
        }
        benchmarks.store.add(benchmarks.run_of(commits[number], factors))
    return benchmarks, commits

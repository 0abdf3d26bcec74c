"""How often the root action is right with its defaults, on real harnesses and a loaded machine.

A project of twenty benchmarks gets a history on main. Each trial is then a pull request, which
either makes one benchmark slower or changes a comment in the same file. The peer is
github-action-benchmark's rule on the same head run: a fixed ratio to the last stored result.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchyard.model import runfile

HERE = Path(__file__).resolve().parent
REPOSITORY = "benchmark/twenty"
COUNT = 20
USUAL_STEPS = 100
PEER_RATIOS = (1.03, 2.0)  # our threshold, and its default
# bash reads this before each command. The turns, which run in work trees, are left as they are.
QUICK = """[ -n "$BENCHYARD_TREE" ] ||
  export GOFLAGS=-benchtime=100ms PYTEST_ADDOPTS=--benchmark-max-time=0.1
"""


@dataclass(frozen=True)
class Harness:
    files: dict
    steps_file: str
    steps_text: str
    percent: int
    inputs: dict
    victim: str


HARNESSES = {
    "google-benchmark": Harness(
        {"twenty.cc": "twenty.cc"},
        "steps.h",
        "// {remark}\n{steps}\n",
        5,
        {
            "build": "c++ -O2 $CPPFLAGS *.cc -o benchmark_twenty $LDFLAGS -lbenchmark -pthread",
            "directory": ".",
        },
        "benchmark_twenty/BM_{}",
    ),
    "pytest-benchmark": Harness(
        {"twenty.py": "test_twenty.py"},
        "steps.py",
        "# {remark}\nSTEPS = [{steps}]\n",
        10,
        {"command": "python -m pytest --benchmark-json=results.json", "results": "results.json"},
        "test_twenty.py::test_work[{}]",
    ),
    "go": Harness(
        {"twenty_test.go": "twenty_test.go", "twenty.mod": "go.mod"},
        "steps.go",
        "package twenty\n\n// {remark}\nvar steps = []int{{{steps}}}\n",
        10,
        {"command": "go test -run '^$' -bench . ./..."},
        "twenty.BenchmarkWork/n={}",
    ),
}


def churn(seed, start):
    """On and off for 0.1 to 2 s each. Workers with one seed keep in step."""
    dice, memory, until = random.Random(seed), bytearray(32 << 20), start
    while True:
        until += dice.uniform(0.1, 2)
        while time.monotonic() < until:
            bytes(memory[: 8 << 20])
            sum(range(50_000))
        until += dice.uniform(0.1, 2)
        time.sleep(max(until - time.monotonic(), 0))


@contextmanager
def load():
    """A worker for each core."""
    shared = (random.random(), time.monotonic())
    workers = [multiprocessing.Process(target=churn, args=shared) for _ in range(os.cpu_count())]
    try:
        for worker in workers:
            worker.start()
        yield
    finally:
        for worker in workers:
            worker.kill()


def git(folder, *arguments):
    who = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    return subprocess.check_output(["git", *who, *arguments], cwd=folder, text=True).strip()


def commit(folder, harness, slow=None):
    steps = (USUAL_STEPS + (harness.percent if n == slow else 0) for n in range(COUNT))
    text = harness.steps_text.format(remark=random.random(), steps=", ".join(map(str, steps)))
    (folder / harness.steps_file).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Change")
    return git(folder, "rev-parse", "HEAD")


def job(folder, harness, store, budget, base=None):
    """Runs the root entrypoint for a push, or for a pull request on `base`."""
    head, scratch = git(folder, "rev-parse", "HEAD"), Path(tempfile.mkdtemp(dir=store.parent))
    event = {"repository": {"default_branch": "main"}}
    if base:
        sides = {
            "head": {"sha": head, "repo": {"full_name": REPOSITORY}},
            "base": {"sha": base, "ref": "main"},
        }
        event |= {"number": 1, "pull_request": {"number": 1, **sides}}
    (scratch / "event").write_text(json.dumps(event))
    inputs = {**harness.inputs, "store": store, "budget": budget, "output": scratch / "run"}
    inputs |= {"count": "never", "explain": "never"}  # counts.py measures those
    env = {
        **os.environ,
        **{f"INPUT_{name.upper()}": str(value) for name, value in inputs.items()},
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": "pull_request" if base else "push",
        "GITHUB_EVENT_PATH": str(scratch / "event"),
        "GITHUB_REF": "refs/pull/1/merge" if base else "refs/heads/main",
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_RUN_ID": str(time.time_ns() // 1000),
        "GITHUB_SERVER_URL": "http://127.0.0.1",
        "GITHUB_SHA": head,
        "GITHUB_WORKSPACE": str(folder),
    }
    entrypoint = [sys.executable, HERE.parent / "entrypoints" / "root.py"]
    done = subprocess.run(entrypoint, cwd=folder, env=env, capture_output=True, text=True)
    run = runfile.decode((scratch / "run").read_text(), strict=False)
    assert done.returncode in (0, 1) and not (run.failed or run.doubt), done.stdout + done.stderr
    return done, run, scratch / "run"


def times(run):
    return {item.name: item.value for item in reversed(run.measurements)}


class Project:
    def __init__(self, harness, folder, history, budget):
        self.harness, self.budget = harness, budget
        self.main, self.store = folder / "main", folder / "store"
        self.main.mkdir()
        git(self.main, "init", "--quiet", "--initial-branch=main")
        for source, target in harness.files.items():
            shutil.copy(HERE / source, self.main / target)
        (self.main / ".gitignore").write_text("benchmark_twenty\nresults.json\n__pycache__\n")
        for _ in range(history):
            self.base = commit(self.main, harness)
            self.last = times(job(self.main, harness, self.store, budget)[1])

    def trial(self, slow):
        """What was red for us and for the peer, and how many benchmarks were cleared."""
        folder = Path(tempfile.mkdtemp(dir=self.main.parent))
        git(folder, "clone", "--quiet", str(self.main), ".")
        git(folder, "checkout", "--quiet", "--detach")
        commit(folder, self.harness, slow)
        done, run, path = job(folder, self.harness, self.store, self.budget, self.base)
        again = ["-m", "benchyard", "compare", path, "--store", self.store, "--json"]
        said = subprocess.run([sys.executable, *again], cwd=folder, capture_output=True).stdout
        lines = [json.loads(line) for line in said.splitlines()]
        red = {line["name"] for line in lines if line["verdict"] == "regressed"}
        assert bool(red) == bool(done.returncode) and run.rounds, done.stdout + done.stderr
        victim = None if slow is None else self.harness.victim.format(slow)
        assert victim is None or victim in self.last
        still_open = {x["name"] for x in lines if x["basis"] != "none" and not x["cleared"]}
        odd = [x for x in lines if x["name"] == victim or x["verdict"] == "regressed"]
        brief = [(x["name"], x["verdict"], f"{x['change']:+.3f}", x["rounds"]) for x in odd]
        print(victim, len(run.rounds), brief, file=sys.stderr, flush=True)
        peers = [
            {name for name, value in times(run).items() if value > self.last[name] * ratio}
            for ratio in PEER_RATIOS
        ]
        is_red = [victim in names if victim else bool(names) for names in (red, *peers)]
        is_unsure = any(line["verdict"] == "inconclusive" for line in lines)
        return is_red, is_unsure, COUNT - len(still_open), len(run.rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harnesses", nargs="*", default=list(HARNESSES), metavar="HARNESS")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--history", type=int, default=6, help="measured commits on main")
    parser.add_argument("--budget", default="30s")
    parser.add_argument("--at-once", type=int, default=1, help="trials, which load each other")
    parser.add_argument("--only", choices=("slower", "same"), help="one kind of pull request")
    parser.add_argument("--quick", action="store_true", help="shorten the runs outside the turns")
    given = parser.parse_args()
    peers = " | ".join(f"Peer at {ratio:.0%}" for ratio in PEER_RATIOS)
    print(f"| Harness | Head | Red | Inconclusive | Cleared | Rounds | {peers} |", flush=True)
    for name in given.harnesses:
        with tempfile.TemporaryDirectory() as folder, load():
            if given.quick:
                Path(folder, "quick").write_text(QUICK)
                os.environ["BASH_ENV"] = str(Path(folder, "quick"))
            measure(name, Path(folder), given)


def measure(name, folder, given):
    harness = HARNESSES[name]
    project = Project(harness, folder, given.history, given.budget)
    heads = {}
    if given.only != "same":
        slowed = [random.randrange(COUNT) for _ in range(given.trials)]
        heads[f"one {harness.percent}% slower"] = slowed
    if given.only != "slower":
        heads["the same"] = [None] * given.trials
    for title, victims in heads.items():
        with ThreadPoolExecutor(given.at_once) as pool:
            reds, unsure, cleared, rounds = zip(*pool.map(project.trial, victims), strict=True)
        ours, *theirs = map(sum, zip(*reds, strict=True))
        cells = (name, title, ours, sum(unsure), median(cleared), median(rounds), *theirs)
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()

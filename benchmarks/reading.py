"""Reading a long history from S3 with and without packs, the dashboard, and many test cases."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from benchyard.model.cases import FLAKY, PASSED, Counts, TestCase, TestRun
from benchyard.model.measurement import Measurement
from benchyard.model.run import Run
from benchyard.store import open_store
from benchyard.store.testruns import TestStore

OURS = (sys.executable, "-m", "benchyard")
WHOLE = """import sys
from benchyard.flows.stores import is_packed
from benchyard.flows.changes.timeline import read_timeline
from benchyard.store import open_store, tables
store = open_store(sys.argv[1], None)
runs = store.listing()
read_timeline(tables.Tables(store) if is_packed(store, runs) else store, runs, [], None)"""
FLAKIEST = """SELECT group_name, name, count(*) AS runs FROM test_cases WHERE status = 'flaky'
GROUP BY ALL ORDER BY runs DESC LIMIT 20"""
# A child starts with its parent's peak memory, so a small parent comes between.
COST = """import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
assert os.waitstatus_to_exitcode(status) in (0, 1)
print(f"{used.ru_utime + used.ru_stime:.1f} s | {used.ru_maxrss >> 10} MiB", end="")"""


def cost(title, *command, proxy=None):
    started, before = time.monotonic(), len(proxy.requests) if proxy else 0
    cells = subprocess.check_output([sys.executable, "-S", "-c", COST, *command], text=True)
    requests = len(proxy.requests) - before if proxy else ""
    print(f"| {title} | {time.monotonic() - started:.1f} s | {cells} | {requests} |", flush=True)


def made_up(commits, dice):
    """Three samples each, 2% noise, and a step of 10% in each series about every 1,000 commits."""
    levels = [1.0] * 500
    for number in range(commits):
        levels = [x * dice.choice((1.1, 1 / 1.1)) if dice.random() < 0.001 else x for x in levels]
        items = tuple(
            Measurement.of(f"b{n}", "time", "s", "lower", [x * dice.gauss(1, 0.02) for _ in "abc"])
            for n, x in enumerate(levels)
        )
        yield Run(
            "id", "suite", "box", "ok", items, f"{number:040}"[::-1], 1_700_000_000 + 3600 * number
        )


def history(folder, commits):
    from support.front import Proxy
    from support.s3 import Minio

    with Minio(folder) as minio, Proxy(minio.environment["AWS_ENDPOINT_URL"]) as proxy:
        os.environ.update(minio.environment)
        store = minio.bucket("history")
        open_store(store, None).add_all(made_up(commits, random.Random()))
        os.environ["AWS_ENDPOINT_URL"] = proxy.url
        at = ("--store", store)
        site = ("dashboard", *at, "--out", "site", "--cache-size", "0")
        cost("whole history, no packs", sys.executable, "-c", WHOLE, store, proxy=proxy)
        cost("dashboard, no packs", *OURS, *site, proxy=proxy)
        cost("pack", *OURS, "pack", *at, proxy=proxy)
        cost("whole history", sys.executable, "-c", WHOLE, store, proxy=proxy)
        cost(
            "query",
            *OURS,
            "query",
            "SELECT name, avg(value) FROM measurements GROUP BY 1",
            *at,
            proxy=proxy,
        )
        cost("dashboard", *OURS, *site, proxy=proxy)
    fixed = [p for p in Path("site").glob("*/*.*") if "plotly" not in p.name]
    first = [*fixed, Path("site/index.html"), Path("site/benchyard/data/home.js")]
    one = [
        next(Path("site/benchyard/data", kind).iterdir())
        for kind in ("benchmarks", "commits", "runs")
    ]
    for title, paths in (
        ("first page", first),
        ("a benchmark", one),
        ("site", Path("site").rglob("*.*")),
    ):
        print(f"{title}: {sum(path.stat().st_size for path in paths):,} bytes")


def cases(runs):
    store, dice = TestStore(open_store("store", None).backend), random.Random()
    names = [(f"package{n // 5000}.Class{n // 25}", f"test_case_{n}") for n in range(250_000)]
    for number in range(runs):
        flaky = {n for n in range(0, len(names), 500) if dice.random() < n / len(names) / 2}
        rows = [
            (*name, FLAKY if n in flaky else PASSED, round(dice.expovariate(10), 3), 1, None)
            for n, name in enumerate(names)
        ]
        counts = Counts(len(rows), len(rows) - len(flaky), 0, len(flaky))
        run = TestRun(
            "1", "default", "ok", counts, tuple(TestCase("", *rows[n][:5]) for n in flaky)
        )
        run = replace(run, commit=f"{number:040}", commit_time=3600 * number, has_cases=True)
        store.add(run, [("", "job", rows)])
    at = ("--store", "store")
    cost("tests --history", *OURS, "tests", "--history", "--last", str(runs), *at)
    cost("pack", *OURS, "pack", *at)
    cost("query", *OURS, "query", FLAKIEST, *at)
    cost("tests --history, packed", *OURS, "tests", "--history", "--last", str(runs), *at)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["history", "cases"])
parser.add_argument("--tenth", action="store_true")
given = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ["BENCHYARD_STORE_CACHE"] = str(Path(scratch, "cache"))
    print("| Job | Time | CPU | Memory | Requests |")
    scale = 1 if given.tenth else 10
    history(Path(scratch), 500 * scale) if given.job == "history" else cases(20 * scale)

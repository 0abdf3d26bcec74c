"""How evenly a real suite is split after one stored run, beside its runner's own sharding.

Run it in the suite's checkout, on a quiet machine:

    real_shards.py --plain report.json --peer 'npx jest --shard={number}/{count}' 'npx jest'

The shards run one after another. The split from the stored run and the peer's take turns for
`--repeats` times, and a shard's time is its median. With `--plain`, a report of the same command
run as usual, it also counts the tests that differ from that.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import mean, median

from benchyard import api

COUNT = 4
MOST_SHOWN = 5
COMMIT = ("--commit", "1" * 40, "--commit-time", "2026-01-01T00:00:00Z")


def sharded(command, store, out):
    """Runs all shards, and returns their seconds and their tests."""
    flags = ["--local", "--jobs", "1", "--shards", str(COUNT), "--show", "failed", "--json"]
    call = [sys.executable, "-m", "benchyard", "shard", *flags, *COMMIT]
    call += ["--store", store, "--output", out, "--command", command]
    answer = json.loads(subprocess.run(call, stdout=subprocess.PIPE).stdout)
    reports = Path(out, answer["plan"][:12]).glob("*/reports")
    return [shard["seconds"] for shard in answer["shards"]], outcomes(*reports)


def outcomes(*reports):
    with api.read_tests(*reports, allow_problems=True) as tests:
        return Counter((test.group, test.name, test.status) for test in tests)


def by_peer(template):
    seconds = []
    for index in range(COUNT):
        command = template.format(index=index, number=index + 1, count=COUNT)
        began = time.monotonic()
        subprocess.run(["bash", "-c", command], capture_output=True, check=True)
        seconds.append(time.monotonic() - began)
    return seconds


def excess(seconds):
    return f"{max(seconds) / mean(seconds) - 1:+.1%}"


def show(name, runs):
    seconds = [median(of_a_shard) for of_a_shard in zip(*runs, strict=True)]
    each = ", ".join(f"{one:.1f}" for one in seconds)
    print(f"| {name} | {excess(seconds)} | {each} | {', '.join(map(excess, runs))} |", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("command")
parser.add_argument("--plain", help="A report of the command run as usual.")
parser.add_argument("--peer", help="One shard's command, with {index} or {number}, and {count}.")
parser.add_argument("--repeats", type=int, default=3)
given = parser.parse_args()
print("| Split | Slowest over mean | Seconds | In single runs |")
ours, peers = [], []
with tempfile.TemporaryDirectory() as scratch:
    seconds, tests = sharded(given.command, f"{scratch}/store", f"{scratch}/out")
    show("no stored run", [seconds])
    all_tests = [tests]
    for turn in range(given.repeats):
        store = shutil.copytree(f"{scratch}/store", f"{scratch}/store-{turn}")
        seconds, tests = sharded(given.command, store, f"{scratch}/out-{turn}")
        ours.append(seconds)
        all_tests.append(tests)
        if given.peer:
            peers.append(by_peer(given.peer))
show("one stored run", ours)
if peers:
    show("the runner's own", peers)
if given.plain:
    plain = outcomes(given.plain)
    differing = {test for tests in all_tests for test in (tests - plain) + (plain - tests)}
    print(f"{len(differing)} of {plain.total():,} tests differ", *sorted(differing)[:MOST_SHOWN])

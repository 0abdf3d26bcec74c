"""How evenly a real suite is split after one stored run, beside its runner's own sharding.

Run it in the suite's checkout, on a quiet machine:

    real_shards.py --plain report.json --peer 'npx jest --shard={number}/{count}' 'npx jest'

The shards run one after another. With `--plain`, a report of the same command run as usual, it
also counts the tests that differ from that.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import mean

from benchyard import api

COUNT = 4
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


def show(name, seconds, remark=""):
    each = ", ".join(f"{one:.1f}" for one in seconds)
    print(f"| {name} | {max(seconds) / mean(seconds) - 1:+.1%} | {each} | {remark} |", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("command")
parser.add_argument("--plain", help="A report of the command run as usual.")
parser.add_argument("--peer", help="One shard's command, with {index} or {number}, and {count}.")
given = parser.parse_args()
plain = outcomes(given.plain) if given.plain else None
print("| Split | Slowest over mean | Seconds | Tests |")
with tempfile.TemporaryDirectory() as scratch:
    for name in ("no stored run", "one stored run"):
        seconds, tests = sharded(given.command, f"{scratch}/store", f"{scratch}/out")
        remark = f"{tests.total():,}"
        if plain is not None:
            differing = (tests - plain) + (plain - tests)
            remark += f", {differing.total()} differ {list(differing)[:4] or ''}"
        show(name, seconds, remark)
if given.peer:
    show("the runner's own", by_peer(given.peer))

"""How evenly tests are split, beside GoogleTest and pytest-split; and what packing uploads.

`balance` needs pytest-split installed.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from benchyard.analysis.shards.balancing import balance

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

TESTS, SHARDS, SUITES = 5000, 16, 50


class Item(SimpleNamespace):
    __hash__ = object.__hash__


def splits(stored):
    from pytest_split.algorithms import Algorithms

    names = list(stored)
    places = balance(names, {name: round(x * 1e6) + 1 for name, x in stored.items()}, 1, SHARDS)
    yield "benchyard", [[name for name in names if places[name] == n] for n in range(SHARDS)]
    yield "GoogleTest", [names[n::SHARDS] for n in range(SHARDS)]
    for kind in ("duration_based_chunks", "least_duration"):
        groups = Algorithms[kind].value(SHARDS, [Item(nodeid=name) for name in names], stored)
        yield f"pytest-split, {kind}", [[item.nodeid for item in g.selected] for g in groups]


def evenness(seed):
    dice, excess = random.Random(seed), {}
    for _ in range(SUITES):
        true = {f"t::{n}": dice.lognormvariate(-3, 2) for n in range(TESTS)}
        bound = max(sum(true.values()) / SHARDS, *true.values())
        for column, noise in enumerate((0, 0.1)):
            stored = {name: x * dice.lognormvariate(0, noise) for name, x in true.items()}
            for name, groups in splits(stored):
                slowest = max(sum(map(true.get, group)) for group in groups)
                excess.setdefault(name, ([], []))[column].append(slowest / bound - 1)
    print(f"Seed {seed}\n\n| Split | Exact durations | Durations 10% off |")
    for name, columns in excess.items():
        print(f"| {name} | {' | '.join(f'{median(x):.2%} ({max(x):.2%})' for x in columns)} |")


def packing(folder):
    from support.s3 import Minio

    sizes = [256 << 20] * 2 + [3 << 20] * 150 + [12_700] * 5120
    for number, size in enumerate(sizes):
        path = folder / "files" / str(number % 64) / str(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:  # in pieces: a child inherits our peak memory
            file.writelines(os.urandom(min(size - at, 1 << 20)) for at in range(0, size, 1 << 20))
    with Minio(folder) as minio:
        os.environ.update(minio.environment)
        store = minio.bucket("bundles")
        ours = [sys.executable, "-m", "benchyard", "shard", "--store", store, "--files", "files"]
        for step, command in (
            ("first", [*ours, "--", "true"]),
            ("unchanged", [*ours, "--", "true"]),
            ("one file changed", [*ours, "--", "true"]),
            ("peer: tar and gzip -1", ["sh", "-c", "tar c files | gzip -1 | wc -c >&2"]),
        ):
            if step == "one file changed":
                path.write_bytes(os.urandom(sizes[-1]))
            child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=-1)
            said, usage = child.stderr.read().decode(), os.wait4(child.pid, 0)[2]
            cost = f"{usage.ru_utime + usage.ru_stime:.1f} s | {usage.ru_maxrss >> 10} MiB"
            print(f"| {step} | {said.rpartition(': ')[2].strip()} | {cost} |", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["balance", "bundle"])
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
given = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    evenness(given.seed) if given.job == "balance" else packing(Path(scratch))

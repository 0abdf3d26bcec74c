"""`detect` on the yardstick beside its peers, and its cost on a large store.

BENCHYARD_SHARED=FOLDER python benchmarks/changes.py accuracy|cost [--seed N]
"""

import argparse
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchyard.model.measurement import Measurement
from benchyard.model.run import Run
from benchyard.store import Store
from benchyard.store.folder import FolderBackend

DETECT = [sys.executable, "-m", "benchyard", "detect", "--json"]
PEER = ["uv", "run", "--quiet", "--isolated", "--no-project", "--with"]
PEER += ["apache-otava,asv,ruptures,scipy", "python", "-B", "peers.py"]
FIGURES = ("f1", "false_alarms_per_1000", "recall_large")


def accuracy(folder, seed):
    yardstick = Path(os.environ["BENCHYARD_SHARED"], "yardstick")
    truth, found = folder / "truth", folder / "found"

    def call(*command):
        return subprocess.check_output(command, cwd=yardstick)

    print(f"Seed {seed}\n\n| Noise | Detector | {' | '.join(FIGURES)} | F1 of spikes, wander |")
    for noise, more in (("synthetic", []), ("real", ["--noise", "real-noise.jsonl"])):
        call(sys.executable, "-B", "make.py", truth, "--seed", str(seed), "--series", "2560", *more)
        for name in ("benchyard", "otava:1e-5:70", "pelt:5"):
            if name == "benchyard":
                found.write_bytes(call(*DETECT, "--series", truth))
            else:
                call(*PEER, name, truth, found)
            score = json.loads(call(sys.executable, "-B", "score.py", truth, found))
            hard = [
                part["f1"]
                for key, part in score["by_family"].items()
                if key in ("spikes", "wander")
            ]
            print(
                f"| {noise} | {name} | {' | '.join(str(score[key]) for key in FIGURES)} | {hard} |"
            )


def made_up(series, commits, dice):
    """2% noise and 2% spikes, and a step of 10% in each series about every 1,000 commits."""
    levels = [1.0] * series
    for number in range(commits):
        levels = [x * dice.choice((1.1, 1 / 1.1)) if dice.random() < 0.001 else x for x in levels]
        values = (x * dice.gauss(1, 0.02) * (1.3 if dice.random() < 0.02 else 1) for x in levels)
        items = tuple(
            Measurement(f"b{n}", "time", "s", "lower", x, (x,)) for n, x in enumerate(values)
        )
        commit = hashlib.sha1(str(number).encode()).hexdigest()
        yield Run("id", "suite", "machine", "ok", items, commit, 1_700_000_000 + 3600 * number)


def cost(folder, seed):
    print("| Series | Commits | CPU | Memory | Findings |")
    for series, commits in ((500, 5000), (250, 5000), (500, 2500)):
        path = folder / f"{series}-{commits}"
        Store(FolderBackend(path)).add_all(made_up(series, commits, random.Random(seed)))
        with (folder / "out").open("w+") as out:
            child = subprocess.Popen(
                [*DETECT, "--store", path, "--cache-size", "0"],
                cwd=folder,
                stdout=out,
                stderr=subprocess.DEVNULL,
            )
            usage = os.wait4(child.pid, 0)[2]
            out.seek(0)
            cells = f"{usage.ru_utime + usage.ru_stime:.1f} s | {usage.ru_maxrss >> 10} MiB"
            print(f"| {series} | {commits} | {cells} | {len(out.readlines())} |", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["accuracy", "cost"])
parser.add_argument("--seed", type=int, default=random.randrange(1000, 10**6))
given = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    (accuracy if given.job == "accuracy" else cost)(Path(scratch), given.seed)

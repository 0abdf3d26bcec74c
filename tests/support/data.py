"""Made-up runs and result files."""

import hashlib
import json
import random
from pathlib import Path

from benchyard.model.measurement import Measurement
from benchyard.model.run import Run

START = 1_767_225_600  # 2026-01-01


def sha(seed):
    return hashlib.sha1(str(seed).encode()).hexdigest()


def measurements(values, better="lower"):
    return tuple(
        Measurement.of(name, "time", "s", better, [float(v)]) for name, v in values.items()
    )


def make_run(number=0, values=None, **fields):
    usual = {
        "id": f"run-{number}",
        "suite": "default",
        "machine": "box",
        "outcome": "ok",
        "commit": sha(number),
        "commit_time": START + 3600 * number,
        "measurements": measurements(values or {"parse": 1 + number}),
    }
    return Run(**{**usual, **fields})


def results_text(values):
    return json.dumps([{"name": name, "unit": "s", "value": v} for name, v in values.items()])


def write_results(values, path="results.json"):
    Path(path).write_text(results_text(values))
    return str(path)


class Suite:
    """Benchmarks b0, b1, ... that take 1, 2, ... seconds, give or take `noise`."""

    def __init__(self, count=10, noise=0.01, seed=0):
        self.count, self.noise, self.random = count, noise, random.Random(seed)

    def measure(self, runner=1.0, **factors):
        return {
            f"b{n}": (n + 1)
            * runner
            * factors.get(f"b{n}", 1)
            * self.random.lognormvariate(0, self.noise)
            for n in range(self.count)
        }

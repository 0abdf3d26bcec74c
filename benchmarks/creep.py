"""How often `detect` finds a slow creep, and how often the intervals of `since` hold.

BENCHYARD_SHARED=FOLDER python benchmarks/creep.py drifts|since [--seed N] [--series N]
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from benchyard.analysis.changes.detecting import find_changes
from benchyard.analysis.changes.since import differences
from benchyard.model.config import Config
from support.simulation import timeline_of

NOISE = 0.03
DRIFTS = (  # the slowdown of each commit, and the number of commits
    (0.02, 20),
    (0.01, 20),
    (0.005, 40),
    (0.005, 80),
    (0.002, 80),
    (0.001, 80),
    (0.001, 200),
    (0, 80),
)
MOST_LEVEL_COMMITS = 160
STEP = 0.1


def quiet_series(seed, count):
    """The yardstick's series that have noise and no step, as logarithms, by their kind of noise."""
    yardstick = Path(os.environ["BENCHYARD_SHARED"], "yardstick")
    found = {}
    for kind, more in (("synthetic", []), ("real", ["--noise", "real-noise.jsonl"])):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "series")
            make = ["make.py", path, "--seed", str(seed), "--series", str(4 * count), *more]
            subprocess.run([sys.executable, "-B", *make], cwd=yardstick, check=True)
            rows = map(json.loads, path.read_text().splitlines())
        quiet = (row for row in rows if not row["changes"])
        logs = ([math.log(median(point)) for point in row["points"]] for row in quiet)
        found[kind] = [values for values in logs if sigma_of(values)][:count]
    return found


def sigma_of(values):
    """As the yardstick has it: half the range from the 16th to the 84th percentile."""
    cuts = quantiles(values, n=100)
    return (cuts[83] - cuts[15]) / 2


def changes_in(logs):
    timeline = timeline_of([(n, {"a": math.exp(x)}) for n, x in enumerate(logs)], len(logs))
    return timeline, find_changes(timeline, Config()).changes


def with_a_drift(noise, per_commit, length, dice):
    """The ending, and the size that was found. Noise that is too short goes on backwards."""
    count = length + 1 + dice.randint(0, MOST_LEVEL_COMMITS)
    start = dice.randrange(count - length)
    level, scale = median(noise), NOISE / sigma_of(noise)
    while len(noise) < count:
        noise = noise + noise[::-1]
    rises = (math.log1p(per_commit) * min(max(n - start, 0), length) for n in range(count))
    _, changes = changes_in(
        [(x - level) * scale + rise for x, rise in zip(noise[:count], rises, strict=True)]
    )
    worse = [change for change in changes if change.direction == "regressed"]
    inside = [change for change in worse if change.good < start + length and start < change.bad]
    if not inside:
        return "missed", None
    if len(inside) == 1 and inside[0].is_gradual:
        return "found", inside[0].shifts[0].change
    return "other", None


def drifts(series, dice):
    count = len(series["real"])
    longest = max(length for _, length in DRIFTS) + MOST_LEVEL_COMMITS + 1
    normal = [[dice.gauss(0, 1) for _ in range(longest)] for _ in range(count)]
    series = {"normal": normal, **series}
    print(f"Of {count} each: one gradual finding / steps or several findings / nothing\n")
    print(f"| Each commit | Commits | In all | {' | '.join(series)} | Size found, 5% to 95% |")
    for per_commit, length in DRIFTS:
        cells, sizes = [], []
        for noises in series.values():
            endings = [with_a_drift(noise, per_commit, length, dice) for noise in noises]
            counted = Counter(ending for ending, _ in endings)
            cells.append(" / ".join(str(counted[each]) for each in ("found", "other", "missed")))
            sizes += [size for _, size in endings if size]
        cuts = quantiles(sizes, n=20, method="inclusive") if len(sizes) > 1 else None
        spread = f"{cuts[0]:.0%} to {cuts[-1]:.0%}" if cuts else ""
        whole = (1 + per_commit) ** length - 1
        print(f"| {per_commit:.1%} | {length} | {whole:.0%} | {' | '.join(cells)} | {spread} |")


def since(series, dice):
    print("| Noise | Since the release | Interval holds | Worse | Better | Not clear | No worse |")
    for kind, noises in series.items():
        for size in (0, STEP):
            held, verdicts = 0, Counter()
            for noise in noises:
                release = dice.randint(20, len(noise) - 8)
                guilty = dice.randint(release + 1, len(noise) - 3)
                logs = [x + math.log1p(size) * (n >= guilty) for n, x in enumerate(noise)]
                timeline, changes = changes_in(logs)
                [[row]] = differences(timeline, changes, Config(), [release], len(noise) - 1)
                held += row.low is not None and row.low - 1e-9 <= size <= row.high + 1e-9
                verdicts[row.verdict] += 1
            shown = ("regressed", "improved", "inconclusive", "unchanged")
            shares = [
                f"{count / len(noises):.1%}" for count in (held, *map(verdicts.__getitem__, shown))
            ]
            print(f"| {kind} | {size:.0%} slower | {' | '.join(shares)} |")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["drifts", "since"])
parser.add_argument("--seed", type=int, default=random.randrange(1000, 10**6))
parser.add_argument("--series", type=int, default=500)
given = parser.parse_args()
print(f"Seed {given.seed}\n")
job = drifts if given.job == "drifts" else since
job(quiet_series(given.seed, given.series), random.Random(given.seed))

"""How often the loop names the right commit, beside plain bisection with one run per commit."""

import argparse
import random
import sys
from collections import Counter
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.simulation import History

ENDINGS = ("right", "behind a broken commit", "range", "missed", "wrong")


def plain(history):
    """It is even told the two levels, and the two anchors between which they change."""
    working = sorted({history.numbers[commit] for commit in history.anchors} - history.broken)
    good = max(number for number in working if number < history.culprit)
    bad = min(number for number in working if number >= history.culprit)
    commits, tried = list(history.numbers), set()
    while left := [number for number in range(good + 1, bad) if number not in tried]:
        tried.add(middle := left[len(left) // 2])
        history.measure(commits[middle])
        if middle not in history.broken:
            is_bad = history.runs[-1][1]["a"] > 1 + history.size / 2
            good, bad = (good, middle) if is_bad else (middle, bad)
    if not good < history.culprit <= bad:
        return "wrong", history.spent
    return "right" if bad - good == 1 else "behind a broken commit", history.spent


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--histories", type=int, default=1000)
given = parser.parse_args()
print(f"Seed {given.seed}\n\n| Setting | Search | {' | '.join(ENDINGS)} | Runs |")
for setting in ({}, {"samples": 1}, {"hides": True}, {"spikes": 0.05}, {"noise": 0.04}):
    for name, search in (("benchyard", History.play), ("plain", plain)):
        games = [search(History(given.seed + n, **setting)) for n in range(given.histories)]
        count = Counter(ending for ending, _ in games)
        shares = " | ".join(f"{count[ending] / len(games):.1%}" for ending in ENDINGS)
        print(f"| {setting} | {name} | {shares} | {mean(runs for _, runs in games):.1f} |")

"""False alarms and power of `compare --series` on the pull request yardstick, beside a peer.

BENCHYARD_SHARED=FOLDER python benchmarks/verdicts.py [--seed N] [--pulls N]
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev

PEER_PACKAGES = "apache-otava,asv,ruptures,scipy"


def wilson(hits: int, count: int) -> str:
    share, z2 = hits / count, 1.96**2
    centre = (share + z2 / (2 * count)) / (1 + z2 / count)
    reach = 1.96 * math.sqrt(share * (1 - share) / count + z2 / (4 * count**2)) / (1 + z2 / count)
    return f"{share:.1%} ({max(centre - reach, 0):.1%} to {centre + reach:.1%})"


def by_pull(shares: list[float]) -> str:
    """Benchmarks of one pull request share a runner, so the pull request is the unit."""
    reach = 1.96 * stdev(shares) / math.sqrt(len(shares))
    return f"{mean(shares):.2f} ({max(mean(shares) - reach, 0):.2f} to {mean(shares) + reach:.2f})"


def score(truth: Path, answers: Path) -> list[str]:
    flags: dict[int, dict[float, list[bool]]] = defaultdict(lambda: defaultdict(list))
    cleared: list[bool] = []
    with truth.open() as rows, answers.open() as found:
        for row, answer in zip(map(json.loads, rows), map(json.loads, found), strict=True):
            assert row["id"] == answer["id"]
            flags[row["pull"]][row["effect"]].append(answer["regressed"])
            if row["effect"] == 0.1 and "cleared" in answer:
                cleared.append(answer["cleared"])
    clean = [any(pull[0]) for pull in flags.values() if len(pull) == 1]
    powers = (
        by_pull([mean(pull[effect]) for pull in flags.values() if effect in pull])
        for effect in (0.05, 0.1)
    )
    return [wilson(sum(clean), len(clean)), *powers, f"{mean(cleared):.1%}" if cleared else ""]


def rewrite(source: Path, target: Path, *, runs: int, rerun: bool) -> None:
    """The same pull requests without their answers, and with less evidence if asked."""
    with source.open() as rows, target.open("w") as out:
        for row in map(json.loads, rows):
            kept = {name: row[name] for name in ("id", "pull", "better", "head")}
            kept.update(base=row["base"][-runs:], rerun=row["rerun"] if rerun else None)
            out.write(json.dumps(kept) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(1000, 10**6))
    parser.add_argument("--pulls", type=int, default=1000)
    parser.add_argument("--no-peer", action="store_true", help="the peer needs uv and an index")
    options = parser.parse_args()
    if not os.environ.get("BENCHYARD_SHARED"):
        parser.error("set BENCHYARD_SHARED to the folder that holds yardstick/")
    yardstick = Path(os.environ["BENCHYARD_SHARED"], "yardstick")
    settings = {
        "benchyard, head in two jobs": (40, True),
        "benchyard, head in one job": (40, False),
        "benchyard, one job, 5 runs of history": (5, False),
    }

    print(f"Seed {options.seed}, {options.pulls} pull requests; 95% intervals in brackets\n")
    print("| Noise | Rule | Clean ones flagged | Power at 5% | Power at 10% | 10% cleared |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        truth, given, found = (Path(folder, name) for name in ("truth", "given", "found"))
        for noise, more in (("synthetic", []), ("real", ["--noise", "real-noise.jsonl"])):
            size = ["--seed", str(options.seed), "--pulls", str(options.pulls)]
            subprocess.run(
                [sys.executable, "make.py", truth, *size, *more], cwd=yardstick, check=True
            )
            for label, (runs, rerun) in settings.items():
                rewrite(truth, given, runs=runs, rerun=rerun)
                with found.open("w") as out:
                    ours = ["-m", "benchyard", "compare", "--series", given, "--json"]
                    subprocess.run([sys.executable, *ours], cwd=folder, stdout=out, check=True)
                print(f"| {' | '.join([noise, label, *score(truth, found)])} |", flush=True)
            if not options.no_peer:
                uv = ["uv", "run", "--quiet", "--isolated", "--no-project", "--with", PEER_PACKAGES]
                peer = ["python", yardstick / "peers.py", "bencher", truth, found]
                subprocess.run([*uv, *peer], cwd=folder, stdout=subprocess.DEVNULL, check=True)
                print(f"| {' | '.join([noise, 'Bencher’s rule', *score(truth, found)])} |")


if __name__ == "__main__":
    main()

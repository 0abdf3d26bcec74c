"""How often `run --against` is wrong, on real executables beside a load that comes and goes.

`live` runs whole trials. `record` keeps long runs of identical code, and `replay` judges those
again with slowdowns multiplied in, beside one base run, one head run and a fixed threshold.
"""

import argparse
import json
import math
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

from benchyard.analysis.paired import Tally
from benchyard.model import runfile
from benchyard.model.config import Config
from benchyard.model.run import Round

BUDGET = 15
NAMES = [f"benchmark_twenty/BM_{number}" for number in range(20)]
BUILD = "c++ -O2 $CPPFLAGS twenty.cc -o benchmark_twenty $LDFLAGS -lbenchmark -lpthread"


def churn(seed, start):
    """On and off for 0.1 to 2 s each. Workers with one seed keep in step."""
    dice, memory, until = random.Random(seed), bytearray(32 << 20), start
    while True:
        until += dice.uniform(0.1, 2)
        while time.monotonic() < until:
            bytes(memory[: 8 << 20]), sum(range(50_000))
        until += dice.uniform(0.1, 2)
        time.sleep(max(until - time.monotonic(), 0))


@contextmanager
def loaded_project():
    """A repository to measure, while a worker for each core loads the machine."""
    shared = (random.random(), time.monotonic())
    workers = [multiprocessing.Process(target=churn, args=shared) for _ in range(os.cpu_count())]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(Path(__file__).with_name("twenty.cc"), folder)
        write_steps(folder, None)
        who = "-c user.name=benchmark -c user.email=benchmark@example.invalid"
        subprocess.run(
            f"git init -qb main && git add . && git {who} commit -qm base",
            shell=True,
            cwd=folder,
            check=True,
        )
        try:
            for worker in workers:
                worker.start()
            yield folder
        finally:
            for worker in workers:
                worker.kill()


def write_steps(folder, slow):
    Path(folder, "steps.h").write_text(",".join("105" if n == slow else "100" for n in range(20)))


def against(folder, output, *flags):
    """The lines that it printed, and the seconds from its first round to its end."""
    command = [sys.executable, "-m", "benchyard", "run", ".", "--build", BUILD, "--json"]
    command += ["--against", "main", "--output", output, *flags]
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen(command, cwd=folder, stdout=out, stderr=subprocess.PIPE)
        began, ended = (
            time.monotonic() for line in child.stderr if line.startswith((b"Round 1,", b"Wrote"))
        )
        assert child.wait() in (0, 1)
        out.seek(0)
        return [json.loads(line) for line in out], ended - began


def live(trials):
    with loaded_project() as folder, tempfile.NamedTemporaryFile() as output:
        for title in ("identical", "5% slower"):
            red = caught = unsure = 0
            seconds = []
            for _ in range(trials):
                slow = None if title == "identical" else random.randrange(20)
                write_steps(folder, slow)
                lines, spent = against(folder, output.name, "--budget", f"{BUDGET}s")
                victim = None if slow is None else NAMES[slow]
                flagged = {line["name"] for line in lines if line["verdict"] == "regressed"}
                red += bool(flagged - {victim})
                caught += victim in flagged
                unsure += any(line["verdict"] == "inconclusive" for line in lines)
                seconds.append(spent)
                odd = [x for x in lines if x["name"] == victim or x["verdict"] != "unchanged"]
                brief = [(x["name"], x["verdict"], f"{x['change']:+.3f}", x["rounds"]) for x in odd]
                print(f"{spent:.1f} s", brief, file=sys.stderr, flush=True)
            print(
                f"{title}: {trials} trials, {red} wrongly red, {caught} caught, {unsure} with an "
                f"inconclusive row; median {median(seconds):.1f} s, longest {max(seconds):.1f} s",
                flush=True,
            )


def record(path, count, rounds=200):
    path.mkdir(parents=True, exist_ok=True)
    with loaded_project() as folder, tempfile.NamedTemporaryFile() as output:
        costs = []
        for number in range(count):
            target = path.absolute() / f"{number}.jsonl"
            _, whole = against(folder, target, "--rounds", str(rounds))
            _, one = against(folder, output.name, "--rounds", "100", "--filter", "^BM_7$")
            costs.append((one / 100, whole / rounds))
    (path / "costs.json").write_text(json.dumps(list(map(fmean, zip(*costs, strict=True)))))


def seen(turn, names, victim, factor):
    base, head = ([m for m in side if m.name in names] for side in (turn.base, turn.head))
    head = (replace(m, value=m.value * factor) if m.name == victim else m for m in head)
    return Round(tuple(base), tuple(head))


def in_turns(rounds, costs, config, victim, factor):
    """What is red, had these been the rounds. It stops when they or the budget run out."""
    tally, names, spent = Tally(config), set(NAMES), 0.0
    for number, turn in enumerate(rounds):
        names = tally.wanted() if number and number % 2 == 0 else names
        spent += costs[0] + (costs[1] - costs[0]) * (len(names) - 1) / 19
        if not names or spent > BUDGET:
            break
        tally.add(seen(turn, names, victim, factor))
    return {f.name for f in tally.findings(rounds[0].head).values() if f.verdict == "regressed"}


def one_after_the_other(rounds, costs, config, victim, factor):
    """The same time, spent on the base first and on the head after."""
    count = int(BUDGET / costs[1] / 2)  # the rounds that pass while one side runs

    def times(sides):
        rows = [m for side in sides for m in side if m.metric == "real_time"]
        return {name: fmean(m.value for m in rows if m.name == name) for name in NAMES}

    base = times(side for turn in rounds[:count] for side in (turn.base, turn.head))
    head = times(side for turn in rounds[count : 2 * count] for side in (turn.base, turn.head))
    head[victim] *= factor
    return {name for name in NAMES if head[name] > base[name] * (1 + config.threshold)}


def replay(path, trials):
    costs = json.loads((path / "costs.json").read_text())
    runs = [runfile.decode(p.read_text(), strict=False).rounds for p in path.glob("*.jsonl")]
    cases = []
    for _ in range(trials):
        rounds = random.choice(runs)
        start = 2 * random.randrange(len(rounds) // 2)
        cases.append((rounds[start:] + rounds[:start], random.choice(NAMES)))

    rules = [(in_turns, 0.03), (in_turns, 0.01)]
    rules += [(one_after_the_other, threshold) for threshold in (0.03, 0.1, 0.25, 0.5, 1)]
    print("| Rule | Threshold | Identical code red | 5% caught | Caught four times in five |")
    for rule, threshold in rules:

        def share(percent, rule=rule, config=Config(threshold)):  # noqa: B008
            found = ((v, rule(rounds, costs, config, v, 1 + percent / 100)) for rounds, v in cases)
            return fmean(victim in red if percent else bool(red) for victim, red in found)

        low, high = 0.5, 256.0
        while high / low > 1.05:
            middle = math.sqrt(low * high)
            low, high = (low, middle) if share(middle) >= 0.8 else (middle, high)
        cells = (rule.__name__, f"{threshold:.0%}", f"{share(0):.0%}", f"{share(5):.0%}")
        print(f"| {' | '.join(cells)} | {high:.1f}% |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["live", "record", "replay"])
    parser.add_argument("--folder", type=Path, default=Path("recorded-rounds"))
    parser.add_argument("--count", type=int, help="40 live trials, 4 recordings or 200 replays")
    given = parser.parse_args()
    if given.job == "live":
        live(given.count or 40)
    elif given.job == "record":
        record(given.folder, given.count or 4)
    else:
        replay(given.folder, given.count or 200)

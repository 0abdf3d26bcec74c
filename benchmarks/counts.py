"""How often instruction counts are right, what they cost, and how often the cause ranks first.

Each trial is one `benchyard run --against` on a suite of staged.py. It has three rounds, too few
for time to say much, so the count decides. The languages run side by side, and load each other.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from default_workflow import git
from staged import CALLS, COUNT, LANGUAGES, WAYS, Change

SLOWED_AT_ONCE = 4
REWORDED = 3
CPU_TRIALS = 3


def compare(language, change, *flags):
    """The lines that benchyard prints for this change, in a repository of its own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        git(folder, "init", "--quiet", "--initial-branch=main")
        for path, text in {**language.files, language.source: language.text(Change())}.items():
            (folder / path).write_text(text)
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--message", "Base")
        (folder / language.source).write_text(language.text(change))
        command = [sys.executable, "-m", "benchyard", "run", *language.flags, *flags, "--json"]
        command += [
            "--against",
            "main",
            "--rounds",
            "3",
            "--threshold",
            f"{language.threshold:.1%}",
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1) and " not counted" not in done.stderr, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def unrelated_edit(dice):
    reworded = {(dice.randrange(COUNT), dice.randrange(len(CALLS))) for _ in range(REWORDED)}
    return Change(reworded=reworded, padding=dice.randint(1, 9))


def counts_in(lines):
    counts = {line["name"]: line for line in lines if line["metric"] == "instructions"}
    assert len(counts) == COUNT
    return counts


def same_work(language, seed):
    """Whether a count is red, whether anything else is, and the largest move of a count."""
    change = unrelated_edit(random.Random(seed)) if seed % 2 else Change()
    lines = compare(language, change, "--explain", "never")
    counts = counts_in(lines).values()
    red = {line["metric"] for line in lines if line["verdict"] == "regressed"}
    result = (
        "instructions" in red,
        bool(red - {"instructions"}),
        max(abs(c["change"]) for c in counts),
    )
    print(language.source, seed, result, file=sys.stderr, flush=True)
    return result


def more_work(language, seed):
    """For each slowed benchmark, whether it is red and its function first; and the others' reds."""
    dice = random.Random(seed)
    change = unrelated_edit(dice)
    added = round(2 * language.threshold * sum(CALLS))
    for number in dice.sample(range(COUNT), SLOWED_AT_ONCE):
        change.slowed[number] = dice.randrange(len(CALLS)), dice.choice(WAYS), added
    counts = counts_in(compare(language, change))
    results = []
    for number, (stage, way, _) in change.slowed.items():
        line = counts.pop(language.benchmark.format(number))
        names = [cause["function"] for cause in line.get("causes", ())]
        is_first = bool(names) and names[0].endswith(f"stage_{number}_{stage}")
        results.append((line["verdict"] == "regressed", is_first, bool(names) and not is_first))
        said = (
            language.source,
            seed,
            number,
            stage,
            way,
            line["verdict"],
            f"{line['change']:+.2%}",
            is_first,
        )
        print(*said, line.get("causes", line["reason"]), file=sys.stderr, flush=True)
    return results, sum(line["verdict"] == "regressed" for line in counts.values())


def cpu_of_one_side(language):
    """Half of the CPU time that counting adds to a comparison."""

    def seconds(count):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        compare(language, Change(padding=1), "--count", count, "--explain", "never")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return median((seconds("always") - seconds("never")) / 2 for _ in range(CPU_TRIALS))


def measure(name, given):
    language = LANGUAGES[name]
    seeds = range(given.seed, given.seed + max(given.same, given.slower))
    same = [same_work(language, seed) for seed in seeds[: given.same]]
    slower = [more_work(language, seed) for seed in seeds[: given.slower]]
    if same:
        by_count, by_time, moves = zip(*same, strict=True)
        print(
            f"{name}: of {len(same)} with the same work, red by count in {sum(by_count)} and by "
            f"time in {sum(by_time)}; a count moved by at most {max(moves):.2%}"
        )
    if slower:
        red, first, wrong = map(
            sum, zip(*(r for results, _ in slower for r in results), strict=True)
        )
        print(
            f"{name}: of {len(slower) * SLOWED_AT_ONCE} with {2 * language.threshold:.0%} more "
            f"work, {red} red; the slowed function first in {first}, and another in {wrong}; "
            f"{sum(others for _, others in slower)} other benchmarks red"
        )
    sys.stdout.flush()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=list(LANGUAGES), metavar="LANGUAGE")
    parser.add_argument("--same", type=int, default=100, help="trials with no more work")
    parser.add_argument("--slower", type=int, default=25, help="trials with four slowdowns each")
    parser.add_argument("--cpu", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with ThreadPoolExecutor(len(given.languages)) as pool:
        list(pool.map(partial(measure, given=given), given.languages))
    for name in given.languages if given.cpu else ():
        print(f"{name}: {cpu_of_one_side(LANGUAGES[name]):.1f} s of CPU to count one side")


if __name__ == "__main__":
    main()

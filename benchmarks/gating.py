"""How often the gate is red for innocent and for guilty pull requests, beside two simpler rules.

python benchmarks/gating.py [--projects N] [--seed N]

A project has 2,000 tests, of which 20 are flaky. Now and then a commit breaks a test on main, until
another mends it. A failed test is tried once more. After each commit come pull requests on it.
"""

import argparse
import math
import random
from collections import Counter
from dataclasses import dataclass

from benchyard.analysis.testruns.gate import Gate, decide
from benchyard.analysis.testruns.triage import triage
from benchyard.model.cases import FAILED, FLAKY, Counts, TestCase, TestRun

TESTS = 2000
FLAKY_TESTS = 20
LOWEST_RATE, HIGHEST_RATE = 0.01, 0.3
TRIES = 2
CHANCE_TO_BREAK = 0.05  # for each commit on main
CHANCE_TO_MEND = 0.2
HISTORY = 30  # the default of `last`
COMMITS = 50  # that get pull requests, after the first `HISTORY`
GATE = Gate(fail_on="new", fail_on_flaky=False)

FLAKES = ("TimeoutError: no answer after {} ms", "ConnectionResetError: port {} closed early")
BUGS = ("assert {} == 200", "KeyError: 'user' in row {}", "TypeError: expected {} arguments")


@dataclass(frozen=True)
class World:
    title: str
    are_rates_even: bool = True
    """Otherwise their logarithms are, so that most flakes are rare."""
    second_cause: float = 0.0
    """The share of a test's flakes that have another message."""
    keeps_messages: bool = True
    """Whether a report has the message of a try that was followed by a pass."""


WORLDS = (
    World("Rates spread evenly"),
    World("Most rates low", are_rates_even=False),
    World("One flake in ten has a second message", second_cause=0.1),
    World("A passed retry leaves no message", keeps_messages=False),
)


class Project:
    def __init__(self, world, seed):
        self.world = world
        self.random = random.Random(seed)
        flaky = self.random.sample(range(TESTS), FLAKY_TESTS)
        self.rates = {test: self._rate() for test in flaky}
        self.broken = {}
        self.history = []

    def _rate(self):
        if self.world.are_rates_even:
            return self.random.uniform(LOWEST_RATE, HIGHEST_RATE)
        return math.exp(self.random.uniform(math.log(LOWEST_RATE), math.log(HIGHEST_RATE)))

    def commit(self):
        still = (test for test in self.broken if self.random.random() > CHANCE_TO_MEND)
        self.broken = {test: self.broken[test] for test in still}
        if self.random.random() < CHANCE_TO_BREAK:
            self.broken[self.random.randrange(TESTS)] = self.random.choice(BUGS)
        self.history.append(self.run({}))

    def run(self, breaks):
        """A run of main's tests, with those in `breaks` broken as well."""
        broken = {**self.broken, **breaks}
        cases = [self._case(test, FAILED, message) for test, message in broken.items()]
        for test, rate in self.rates.items():
            if test not in broken and self.random.random() < rate:
                status = FAILED if self.random.random() < rate else FLAKY
                message = FLAKES[self.random.random() < self.world.second_cause]
                has_message = status == FAILED or self.world.keeps_messages
                cases.append(self._case(test, status, message if has_message else ""))
        statuses = Counter(case.status for case in cases)
        counts = Counts(passed=TESTS - len(cases), flaky=statuses[FLAKY], failed=statuses[FAILED])
        return TestRun("", "", "ok", counts, tuple(cases), commit=str(len(self.history)))

    def _case(self, test, status, message):
        said = message.format(self.random.randrange(1000))
        return TestCase("", "tests", f"test_{test}", status, 0.1, TRIES, said)

    def pull_requests(self):
        """One run of each kind, by its heading in the table."""
        sound = self.random.choice([test for test in range(TESTS) if test not in self.broken])
        flaky = self.random.choice([test for test in self.rates if test not in self.broken])
        return {
            "Innocent": self.run({}),
            "Breaks any test": self.run({sound: self.random.choice(BUGS)}),
            "Breaks a flaky test": self.run({flaky: self.random.choice(BUGS)}),
            "The same, with the flake's message": self.run({flaky: FLAKES[0]}),
        }


def by_name(history):
    """The tests that fail on the base, and those that a rule which goes by names takes as flaky."""
    failed = [{case.key for case in run.having(FAILED)} for run in history]
    lone = Counter(
        key
        for before, now, after in zip(failed, failed[1:], failed[2:], strict=False)
        for key in now - before - after
    )
    flaky = {case.key for run in history for case in run.having(FLAKY)}
    flaky |= {key for key, count in lone.items() if count > 1}
    return failed[-1], flaky - set.intersection(*failed[-3:])


def verdicts(run, history, on_the_base, flaky):
    failed = {case.key for case in run.having(FAILED)}
    return {
        "benchyard": decide(triage(run, history), GATE).is_red,
        "flaky by name": bool(failed - flaky),
        "flaky or old by name": bool(failed - flaky - on_the_base),
    }


def measure(world, projects, seed):
    """The share of red pull requests, by rule and kind."""
    red = {}
    for number in range(projects):
        project = Project(world, f"{seed} {number}")
        for _ in range(HISTORY):
            project.commit()
        for _ in range(COMMITS):
            project.commit()
            history = project.history[-HISTORY:]
            known = by_name(history)
            for kind, run in project.pull_requests().items():
                for rule, is_red in verdicts(run, history, *known).items():
                    red.setdefault(rule, Counter())[kind] += is_red
    total = projects * COMMITS
    return {rule: {kind: n / total for kind, n in own.items()} for rule, own in red.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(f"Red, of {options.projects * COMMITS:,} pull requests of each kind")
    for number, world in enumerate(WORLDS):
        shares = measure(world, options.projects, options.seed)
        if number == 0:
            print(f"| World | Rule | {' | '.join(shares['benchyard'])} |")
        for rule, own in shares.items():
            cells = " | ".join(f"{share:.2%}" for share in own.values())
            print(f"| {world.title} | {rule} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

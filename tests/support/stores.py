"""A made-up project's history, with one of everything that a dashboard or a query can show."""

import json
import random
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from benchyard.model.cases import FAILED, FLAKY, PASSED, Counts, Group, TestCase, TestRun
from benchyard.model.measurement import Measurement, Problem
from benchyard.model.run import Hardware, Ref
from benchyard.store import open_store
from benchyard.store.testruns import TestStore
from support.cli import benchyard
from support.data import START, make_run, sha

NASTY = """<img src=x onerror=alert(1)></script><a href="//x">'%{x}' é\\"""
URL = "https://github.example/acme/widgets"
LEVELS = {
    "json/parse/1MB": lambda n: 0.0042 * (1.24 if n >= 88 else 1),
    "sort/random/65536": lambda n: 0.0031 * (1.09 if n >= 104 else 1),
    "hash/crc32": lambda n: 8.1e-7 * (0.7 if n >= 40 else 1),
    "regex/compile": lambda n: 5.4e-5 * (1.3 if 20 <= n < 33 else 1),
    "startup": lambda n: 0.18,
}


def benchmark_run(number, machine, dice, levels=LEVELS):
    cpu = "EPYC 7763"
    if machine == "linux-arm64":
        cpu = "Neoverse N1" if number < 60 else "Neoverse V2"
    speed = {"Neoverse N1": 1.6, "Neoverse V2": 1.35}.get(cpu, 1)
    items = []
    for name, level in levels.items():
        middle = level(number) * speed * dice.gauss(1, 0.008) * (1.2 if number == 70 else 1)
        samples = [middle * dice.gauss(1, 0.012) for _ in range(5)]
        item = Measurement.of(name, "time", "s", "lower", samples)
        items.append(replace(item, disturbed=number == 70))
    items.append(Measurement.of("startup", "memory", "B", "lower", [48e6]))
    fields = {"outcome": "disturbed" if number == 70 else "ok", "measurements": tuple(items)}
    if number == 50:
        fields = {"outcome": "broken", "measurements": ()}
        fields["problems"] = (Problem("build", "the build", "it exited with code 2"),)
    return make_run(
        number,
        machine=machine,
        commit_time=START + 43200 * number,
        hardware=Hardware(cpu, 4),
        url=f"{URL}/actions/runs/{number}",
        **fields,
    )


def add_test_run(store, number, name="test_retry", **fields):
    broken = ("It timed out.", "", "", 0)
    rows = [
        ("test_api", "test_login", FAILED if number >= 9 else PASSED, 0.4, 1, broken),
        ("test_net", name, FLAKY if number % 3 == 0 else PASSED, 1.5, 1, broken),
        ("test_db", "test_migrate", PASSED, 30.0 + number + number % 3, 1, None),
    ]
    rows = [(*row[:5], row[5] if row[2] else None) for row in rows]
    run = TestRun(
        f"{number}-1",
        "unit",
        "ok",
        Counts(3, *(sum(row[2] == status for row in rows) for status in range(4)), 1),
        tuple(TestCase("", *row[:5], *(row[5] or ())) for row in rows),
        tuple(Group("", row[0], 1, row[3]) for row in rows),
        commit=sha(number),
        commit_time=START + 43200 * number,
        url=f"{URL}/actions/runs/{number}",
        has_cases=True,
    )
    TestStore(store.backend).add(replace(run, **fields), [("", "job", rows)])


def fill(address, *, nasty=True):
    store, dice = open_store(str(address), None), random.Random(3)
    levels = {**LEVELS, NASTY: lambda n: 2 if n >= 95 else 1} if nasty else LEVELS
    store.add_all(benchmark_run(n, "linux-x64", dice, levels) for n in range(120))
    store.add_all(benchmark_run(n, "linux-arm64", dice, levels) for n in range(0, 120, 3))
    store.add(make_run(500, {"only in a pull request": 1}, ref=Ref("pull", "7")))
    for number in range(12):
        add_test_run(store, number, NASTY if nasty else "test_retry")
    return store


LONG = 200  # commits in the imported history
FAMILY = [f"family/{number}" for number in range(10)]
FILLERS = 1100  # benchmarks of another suite, which are more than the overview loads at first


def _long_history_run(number, dice):
    """The values of one commit, in nanoseconds, each with its usual noise."""

    def since(commit, factor):
        return factor if number >= commit else 1

    def noisy(share):
        return dice.gauss(1, share)

    def flickering(is_so):
        return 1.2 if is_so and number % 2 else 1

    factors = {
        "worst": since(60, 4) * since(130, 0.8),
        "won back": since(40, 2) * since(120, 0.65),
        "piled up": since(70, 1.5) * since(150, 1.4),
        "creep": 1.005 ** min(max(number - 80, 0), 80),
        "calmed": flickering(number < 100) * since(180, 1.1),
        "unsettled": flickering(number >= 100) * since(20, 1.1),
        "wide": since(110, 1e-4),
        **{name: since(90, 1.25 - 0.01 * place) for place, name in enumerate(FAMILY)},
        **{f"steady/{place:02}": 1 for place in range(40)},
    }
    if number < 80:
        factors["removed"] = since(30, 9)
    values = {name: 1e6 * factor * noisy(0.003) for name, factor in factors.items()}
    return {**values, "sometimes zero": 0 if number % 10 == 5 else 1e6, "zero": 0}


def import_history(address, runs):
    """Imports a data.js of github-action-benchmark. `runs` has each commit's values by name."""
    entries = []
    for number, values in enumerate(runs):
        when = datetime.fromtimestamp(START + 43200 * number, timezone.utc)
        benches = [
            {"name": name, "value": each, "unit": "ns/iter"} for name, each in values.items()
        ]
        commit = {"id": sha(number), "timestamp": when.isoformat()}
        date = int(when.timestamp() * 1000)
        entries.append({"commit": commit, "date": date, "tool": "cargo", "benches": benches})
    document = {"lastUpdate": 1, "entries": {"long": entries}}
    Path("data.js").write_text(f"window.BENCHMARK_DATA = {json.dumps(document)}")
    benchyard("import", "data.js", "--store", address, "--machine", "box")


def fill_long(address):
    """An imported history with a benchmark for each fate of a change, and very many others."""
    dice = random.Random(5)
    import_history(address, [_long_history_run(number, dice) for number in range(LONG)])
    fillers = {f"zz/{number:04}": 1 for number in range(FILLERS)}
    open_store(str(address), None).add(make_run(LONG, fillers, suite="many"))

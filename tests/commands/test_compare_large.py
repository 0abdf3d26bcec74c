"""What keeps `compare` quick and small for a suite of many benchmarks changes no answer."""

import json
import math
import random
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import pytest

from benchyard.analysis.verdict import levels
from benchyard.model import runfile
from benchyard.store import open_store
from support.cli import benchyard
from support.data import Suite, make_run, measurements, sha


def test_history_is_read_as_values_and_the_head_is_checked_once_for_each_shape(monkeypatch):
    suite = Suite(count=200)
    open_store("store", None).add_all(make_run(n, suite.measure()) for n in range(20))
    Path("head.jsonl").write_bytes(runfile.encode(make_run(20, suite.measure(b7=5))))
    parsed, checked = [], []
    parse_row, violation = runfile.parse_row, runfile.violation
    monkeypatch.setattr(runfile, "parse_row", lambda *a: parsed.append(a) or parse_row(*a))
    monkeypatch.setattr(runfile, "violation", lambda *a: checked.append(a) or violation(*a))
    call = ("compare", "head.jsonl", "--store", "store", "--base", sha(19), "--json")
    verdicts = benchyard(*call, code=1).verdicts
    assert [name for name, verdict in verdicts.items() if verdict == "regressed"] == ["b7"]
    assert len(parsed) == 201 + 20  # the head's rows, and a header for each stored run
    assert len(checked) <= 2


@pytest.mark.parametrize("name", ["", 7, None])
def test_a_wrong_name_is_found_among_rows_of_one_shape(name):
    *rows, last = runfile.encode(make_run(0, {"a": 1, "b": 1})).decode().splitlines()
    text = "\n".join([*rows, json.dumps({**json.loads(last), "name": name})])
    with pytest.raises(runfile.RunFileError, match="line 3: name"):
        runfile.decode(text, strict=True)


def test_values_are_read_whatever_the_names():
    names = ['a","metric":"b', "ends with \\", '\\"', "measurement", "é\n", "plain"]
    *calm, last = measurements({name: number for number, name in enumerate(names)})
    run = make_run(measurements=(*calm, replace(last, disturbed=True)))
    _, series, values = runfile.ValueReader().read(runfile.encode(run))
    assert [item.name for item in series] == names
    assert values[:-1] == [0, 1, 2, 3, 4] and math.isnan(values[-1])


def test_the_search_for_levels_is_skipped_only_where_it_would_find_none(monkeypatch):
    dice = random.Random(0)
    searched = []
    cuts = levels._cuts
    monkeypatch.setattr(levels, "_cuts", lambda *a: searched.append(a) or cuts(*a))
    skipped = 0
    for _ in range(500):
        step = dice.uniform(0, 3)
        points = [dice.gauss(step * (n >= 20), 1) for n in range(40)]
        searched.clear()
        levels.level_starts(points, least_shift=0)
        if not searched and max(points) - min(points) > 3 * levels._sigma(points):
            skipped += 1
            sums = [0.0, *accumulate(levels._smoothed(points))]
            assert cuts(sums, 0, len(points), levels._sigma(points)) == []
    assert skipped

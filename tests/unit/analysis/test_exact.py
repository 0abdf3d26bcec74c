"""Numbers that are declared exact, and hard limits."""

from dataclasses import replace

import pytest

from benchyard.analysis.verdict.judge import judge_files, judge_run, unused_limits, values_of
from benchyard.errors import InputError
from benchyard.formats.config import read_config
from benchyard.model.config import Config
from benchyard.model.measurement import Measurement
from benchyard.model.run import Round
from support.data import Suite, make_run, measurements

MIB = 1 << 20


def one(value, metric="size", unit="B", better="lower"):
    return Measurement.of("app", metric, unit, better, [float(value)])


def run_of(*items, **fields):
    return make_run(measurements=items, **fields)


def rule(settings, pattern="app"):
    return read_config(f'[[benchmark]]\npattern = "{pattern}"\n{settings}'.encode(), "settings")


def judged(head, past=(), config=None):
    history = [values_of(run_of(replace(head, value=float(value)))) for value in past]
    (found,) = judge_run(run_of(head), config or Config(), history, base_is_measured=True)
    return found


@pytest.mark.parametrize(
    "past",
    [[1000], [984] * 9 + [1000], [1000, 1016, 1000, 1016, 984, 1000], [500, 900, 2000, 1000]],
    ids=["one run", "one step", "flickering", "wild"],
)
def test_a_size_is_judged_by_its_newest_run_alone(past):
    worse, same, better = (judged(one(value), past) for value in (1040, 1016, 900))
    assert (worse.verdict, same.verdict, better.verdict) == ("regressed", "unchanged", "improved")
    assert same.cleared and worse.base == 1000
    assert worse.low == worse.high == pytest.approx(0.04)


def test_a_rule_declares_any_metric_exact_or_not():
    steps = one(10.4, "steps", "kilosteps")
    assert judged(steps, [10]).verdict == "inconclusive"
    assert judged(steps, [10], rule("exact = true")).verdict == "regressed"
    assert judged(one(1040), [1000], rule("exact = false")).verdict == "inconclusive"
    allocations = one(104, "allocs/op", "allocs/op")
    assert judged(allocations, [100] * 6).reason.startswith("it does not vary")
    assert not judged(allocations, [100] * 6, rule("exact = false")).is_exact


def test_a_size_shares_no_runners_shift():
    suite = Suite(count=20)
    past = [values_of(run_of(*measurements(suite.measure()), one(1000))) for _ in range(20)]
    head = run_of(*measurements(suite.measure(runner=1.2)), one(1050))
    found = {item.name: item.verdict for item in judge_run(head, Config(), past)}
    assert [name for name, verdict in found.items() if verdict == "regressed"] == ["app"]


def test_one_round_or_two_files_decide():
    paired = run_of(one(1040), rounds=(Round((one(1000),), (one(1040),)),))
    assert judge_run(paired, Config())[0].verdict == "regressed"
    assert judge_files(run_of(one(1000)), run_of(one(1040)), Config())[0].verdict == "regressed"


def test_the_base_built_here_overrules_one_that_another_toolchain_built():
    paired = run_of(one(1040), rounds=(Round((one(1040),), (one(1040),)),))
    (found,) = judge_run(paired, Config(), [values_of(run_of(one(1000)))], base_is_measured=True)
    assert found.cleared


@pytest.mark.parametrize("past", [[], [6 * MIB], [9 * MIB] * 9], ids=["new", "same", "better"])
def test_a_limit_is_red_whatever_the_base_was(past):
    config = rule('limit = "5 MiB"')
    found = judged(one(6 * MIB), past, config)
    assert (found.verdict, found.reason) == ("regressed", "above its limit of 5,242,880 B")
    assert judged(one(5 * MIB), past, config).verdict != "regressed"
    assert judge_files(run_of(one(9 * MIB)), run_of(one(6 * MIB)), config)[0].basis == "limit"


@pytest.mark.parametrize(
    ("limit", "within", "past"),
    [
        ('"5MB"', one(5_000_000), one(5_000_001)),
        ('"20 ms"', one(0.02, "time", "s"), one(0.021, "time", "s")),
        ("100", one(100, "calls", ""), one(101, "calls", "")),
        ('"2 GB/s"', one(2000, "rate", "MB/s", "higher"), one(1999, "rate", "MB/s", "higher")),
    ],
)
def test_a_limit_is_converted_and_follows_the_direction(limit, within, past):
    config = rule(f"limit = {limit}")
    assert (judged(within, config=config).basis, judged(past, config=config).basis) == (
        "none",
        "limit",
    )


def test_a_limit_holds_only_metrics_of_its_unit():
    config = rule('limit = "1 KiB"')
    slow = one(5000, "time", "s")
    assert judged(slow, config=config).verdict == "new"
    assert unused_limits(config, [slow]) and not unused_limits(config, [slow, one(1)])


@pytest.mark.parametrize("limit", ['"big"', '"5,5 MiB"', '"1e3"x', "true", "nan", "inf", '""'])
def test_a_wrong_limit_is_refused(limit):
    with pytest.raises(InputError, match="settings"):
        rule(f"limit = {limit}")

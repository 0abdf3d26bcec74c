"""What stays together, what a start costs, and what runs first."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from benchyard.analysis.shards.balancing import balance, leaders_of, urgent_among
from benchyard.analysis.shards.packages import package_weights, to_split
from benchyard.analysis.shards.sizing import Times, sized, spans_of, weighed
from benchyard.model.cases import Span
from benchyard.model.shards import ShardResult, Task

SECOND = 10**6
TIES = st.dictionaries(
    st.text("abcdefg", max_size=2), st.lists(st.sampled_from("tuvwxyz"), max_size=2)
)


@given(TIES, st.integers(1, 5), st.randoms())
def test_tied_tests_share_a_shard_in_any_order(ties, count, dice):
    places = balance(ties, {}, 1, count, leaders_of(ties))
    shuffled = dict(dice.sample(list(ties.items()), len(ties)))
    assert places == balance(shuffled, {}, 1, count, leaders_of(shuffled))
    for tie in "tuvwxyz":
        assert len({places[key] for key, own in ties.items() if tie in own}) <= 1


def test_a_shard_pays_a_packages_start_once():
    weights = {"other::": 10, **{f"big::{n}": 1 for n in range(12)}}
    places = balance(weights, weights, 1, 2, starts={"big": 6})
    assert Counter(places.values()) == {0: 1 + 1, 1: 11}  # 10 + 6 + 1 against 6 + 11


def test_failed_and_new_tests_are_urgent_with_their_companions():
    keys = ["a::old", "a::failed", "a::tied", "a::new", "b::new"]
    known = dict.fromkeys(["a::", "a::old", "a::failed", "a::tied"], 1)
    leaders = {"a::tied": "a::failed"}
    assert urgent_among(keys, leaders, {"a::failed"}, known, True) == set(keys[1:])
    assert urgent_among(keys, {}, (), known, False) == {"b::new"}
    assert urgent_among(keys, {}, (), {}, False) == set()


def test_a_start_counts_against_the_duration():
    def plan(start, target):
        tests = {("g", str(n)): 1.0 for n in range(120)}
        run = Times(tests, {"g": (120.0, 120)}, spans=[Span("t", "", 0, start)])
        task = sized(weighed(Task("t", "x"), [run]), None, target)
        return task.count, task.expected_seconds

    assert plan(0, 40) == (3, 40)
    assert plan(10, 40) == (4, 40)
    assert plan(60, 40) == (2, 120)  # more shards would mostly be starting


def test_a_groups_unlisted_tests_do_not_share_its_slow_ones_time():
    run = Times({("g", "slow"): 90.0}, {"g": (100.0, 11)})
    assert weighed(Task("t", "x"), [run]).weights == {"g::": SECOND, "g::slow": 90 * SECOND}


def test_only_a_long_package_is_split_and_its_parallel_tests_are_scaled():
    shards = [
        ShardResult("p", "1", 1, "passed", spans={"long": 6, "short": 1}, starts={"long": 1}),
        ShardResult(
            "p", "2", 1, "passed", spans={"long": 6, "built": 5}, starts={"long": 1, "built": 9}
        ),
    ]
    tests = {("long", "TestA"): 0.0, ("long", "TestA/x"): 18.0, ("long", "TestB"): 6.0}
    run = Times(tests, {"long": (24.0, 3)}, spans=spans_of(("t", each) for each in shards))
    task = sized(weighed(Task("t", "x"), [run]), 2, None)
    assert to_split(["long", "short", "built", "new"], task) == ["long"]
    weights = package_weights(task, {"long": ["TestA", "TestB"]})
    assert [weights[key] // SECOND for key in ("long::TestA", "long::TestB", "built::")] == [
        9,
        3,
        14,
    ]

"""Splits tests over shards by time. Every shard that asks with the same tests gets the same answer.

The pytest plugin loads a copy into the user's Python, so it imports nothing of benchyard's.
"""

from __future__ import annotations

import hashlib
import heapq
from collections.abc import Container, Iterable, Mapping, Sequence


def key_of(group: str, name: str) -> str:
    """A test's key. With no name, it stands for the group's tests that have no weight."""
    return f"{group}::{name}"


def group_of(key: str) -> str:
    """A key's start, which is its group unless that has `::` in it too."""
    group, _, _ = key.partition("::")
    return group


def leaders_of(ties: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """Gives the tests that share a tie, also by way of others, one of them as their leader."""
    above: dict[str, str] = {}

    def leader(key: str) -> str:
        while above.setdefault(key, key) != key:
            above[key] = above[above[key]]
            key = above[key]
        return key

    first_with: dict[str, str] = {}
    for key, own in ties.items():
        for tie in own:
            least, other = sorted((leader(key), leader(first_with.setdefault(tie, key))))
            above[other] = least
    return {key: leader(key) for key in list(above)}


def balance(
    keys: Iterable[str],
    weights: Mapping[str, int],
    usual: int,
    count: int,
    leaders: Mapping[str, str] | None = None,
    starts: Mapping[str, int] | None = None,
) -> dict[str, int]:
    """Gives each test one of `count` shards: the longest first, each to where it ends soonest.

    A test with no weight has its group's, or else `usual`. Tests with one leader stay together.
    `starts` is what a shard pays once for having any of a group. Integers keep the sums exact.
    """
    leaders = leaders or {}
    starts = starts or {}
    leader_of = {key: leaders.get(key, key) for key in keys}
    totals: dict[str, int] = {}
    for key, leader in leader_of.items():
        weight = weights.get(key) or weights.get(key_of(group_of(key), "")) or usual
        totals[leader] = totals.get(leader, 0) + weight

    loads = [(0, shard) for shard in range(count)]  # a heap
    started: set[tuple[str, int]] = set()
    shard_of = {}
    for leader in sorted(totals, key=lambda key: (-totals[key], key)):
        group = group_of(leader)
        if start := starts.get(group):
            load, shard = min(
                (load if (group, shard) in started else load + start, shard)
                for load, shard in loads
            )
            started.add((group, shard))
            others = [(its_load, other) for its_load, other in loads if other != shard]
            loads = sorted([*others, (load + totals[leader], shard)])
        else:
            load, shard = loads[0]
            heapq.heapreplace(loads, (load + totals[leader], shard))
        shard_of[leader] = shard
    return {key: shard_of[leader] for key, leader in leader_of.items()}


def urgent_among(
    keys: Sequence[str],
    leaders: Mapping[str, str],
    failed_lately: Container[str],
    known: Mapping[str, int],
    knows_all: bool,
) -> set[str]:
    """The tests that run first: those that failed lately or are new, and all that stay with them.

    Unless `known` has all stored tests, only those of an unknown group are surely new.
    """

    def is_new(key: str) -> bool:
        if not known or key in known:
            return False
        return knows_all or key_of(group_of(key), "") not in known

    leading = {leaders.get(key, key) for key in keys if key in failed_lately or is_new(key)}
    return {key for key in keys if leaders.get(key, key) in leading}


def listing_of(keys: Iterable[str]) -> str:
    """A hash of a list of tests. Shards that differ in it have split different lists."""
    return hashlib.sha256(ascii(sorted(set(keys))).encode()).hexdigest()[:16]

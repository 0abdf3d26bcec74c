"""Splits tests over shards by time. Every shard that asks with the same tests gets the same answer.

The pytest plugin loads a copy into the user's Python, so it imports nothing of benchyard's.
"""

from __future__ import annotations

import hashlib
import heapq
from collections.abc import Iterable, Mapping


def key_of(group: str, name: str) -> str:
    """A test's key. With no name, it stands for the group's tests that have no weight."""
    return f"{group}::{name}"


def balance(
    keys: Iterable[str], weights: Mapping[str, int], usual: int, count: int
) -> dict[str, int]:
    """Gives each test one of `count` shards: the longest test first, each to the least loaded.

    A test with no weight has its group's, or else `usual`. Integers keep the sums exact.
    """

    def weight(key: str) -> int:
        group, _, _ = key.partition("::")
        return weights.get(key) or weights.get(key_of(group, "")) or usual

    loads = [(0, shard) for shard in range(count)]  # a heap
    shard_of = {}
    for key in sorted(set(keys), key=lambda key: (-weight(key), key)):
        load, shard = loads[0]
        shard_of[key] = shard
        heapq.heapreplace(loads, (load + weight(key), shard))
    return shard_of


def listing_of(keys: Iterable[str]) -> str:
    """A hash of a list of tests. Shards that differ in it have split different lists."""
    return hashlib.sha256(ascii(sorted(set(keys))).encode()).hexdigest()[:16]

"""Splits tests over shards by time. Every shard that asks with the same tests gets the same answer.

The pytest plugin loads a copy into the user's Python, so it imports nothing of benchyard's.
"""

from __future__ import annotations

import hashlib
import heapq
from collections.abc import Iterable, Mapping


def key_of(group: str, name: str) -> str:
    """With no name, it stands for each test of the group that has no weight of its own."""
    return f"{group}::{name}"


def balance(
    keys: Iterable[str], weights: Mapping[str, int], usual: int, count: int
) -> dict[str, int]:
    """Each test's shard: the longest first, each to the least loaded. Integers keep it exact."""

    def weight(key: str) -> int:
        return weights.get(key) or weights.get(key_of(key.partition("::")[0], "")) or usual

    loads, places = [(0, index) for index in range(count)], {}
    for key in sorted(set(keys), key=lambda key: (-weight(key), key)):
        load, places[key] = loads[0]
        heapq.heapreplace(loads, (load + weight(key), places[key]))
    return places


def listing_of(keys: Iterable[str]) -> str:
    """Shards that differ in it have split different lists."""
    return hashlib.sha256(ascii(sorted(set(keys))).encode()).hexdigest()[:16]

"""The tests that fall to one shard, and which of them run first."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from benchyard.analysis.shards.balancing import balance, group_of, key_of, leaders_of, urgent_among
from benchyard.model.shards import Shard


@dataclass(frozen=True)
class Share:
    keys: list[str]
    """In the order in which they were given."""
    urgent: Collection[str]
    leaders: Mapping[str, str]

    def with_companions(self, keys: Collection[str]) -> set[str]:
        """These tests and all that stay together with them."""
        leaders = {self.leaders.get(key, key) for key in keys}
        return {*keys, *(key for key, leader in self.leaders.items() if leader in leaders)}


def share_of(
    shard: Shard,
    keys: Sequence[str],
    ties: Mapping[str, Iterable[str]],
    weights: Mapping[str, int] | None,
    starts: Mapping[str, int] | None,
) -> Share:
    """A shard's share of all the keys. Those with one of their `ties` in common stay together.

    Where keys stand for whole files or packages, their `weights` replace those of the task.
    """
    task = shard.task
    usual = task.usual
    failed = set(task.failed_lately)
    if weights is None:
        weights = task.weights
    else:
        failed |= {key_of(group_of(key), "") for key in failed}
        usual = sum(weights.values()) // len(weights) if weights else usual
    leaders = leaders_of(ties)
    places = balance(keys, weights, usual, task.count, leaders, starts)
    mine = [key for key in keys if places[key] == shard.index]
    known = {**task.weights, **weights}
    return Share(mine, urgent_among(mine, leaders, failed, known, task.knows_all), leaders)

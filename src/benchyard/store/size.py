"""Estimates how large a store is, from its listing and a few of its objects."""

import io
import math
from collections.abc import Iterable

from benchyard.store import keys
from benchyard.store.backend import Backend

_SAMPLES = 8
"""So many objects are read of each kind, suite and machine. Their runs are much alike."""


def size_of(backend: Backend, wanted: Iterable[str]) -> int:
    """About how many bytes these objects take."""
    shelves: dict[tuple[str, ...], list[str]] = {}
    for key in sorted(filter(keys.is_object, wanted)):
        shelf = key.replace(keys.FOLD, "").split("/")[:3]
        shelves.setdefault(tuple(shelf), []).append(key)
    weights: dict[str, float] = {}
    for own in shelves.values():
        step = math.ceil(len(own) / _SAMPLES)
        samples = own[step // 2 :: step]
        weights.update(dict.fromkeys(samples, len(own) / len(samples)))
    sampled = backend.get(list(weights))
    return round(sum(weights[key] * stream.seek(0, io.SEEK_END) for key, stream in sampled))

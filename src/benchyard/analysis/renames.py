"""Finds today's benchmarks in an imported history, which has shorter names for some of them.

github-action-benchmark drops Go's package, Catch2's test case and BenchmarkDotNet's job, and knows
nothing of the executable's name that `run DIR` adds.
"""

import re
from collections.abc import Collection, Iterator

from benchyard.model.measurement import Values

_PREFIX_END = re.compile(r"/|\.(?=Benchmark)")


def _shorter(name: str) -> Iterator[str]:
    """The names that an imported history may have for this benchmark."""
    yield from (name[found.end() :] for found in _PREFIX_END.finditer(name))
    if name.endswith("]"):
        yield name.rpartition(" [")[0]


def successors(old: Collection[str], current: Collection[str]) -> dict[str, str]:
    """Maps each old name that is not current to the current one, if just one can be meant."""
    heirs: dict[str, list[str]] = {}
    for name in current:
        if name not in old and (found := [short for short in _shorter(name) if short in old]):
            heirs.setdefault(max(found, key=len), []).append(name)
    return {was: now[0] for was, now in heirs.items() if len(now) == 1 and was not in current}


def continued(values: Values, current: Collection[str]) -> Values:
    """An imported run's values under the current names."""
    names = successors({name for (name, _), _ in values}, current)
    return {
        ((names.get(name, name), metric), unit): value
        for ((name, metric), unit), value in values.items()
    }

"""What Julia's BenchmarkTools and PkgBenchmark save."""

from collections.abc import Iterator
from typing import Any

from benchyard.formats.reader import (
    FormatError,
    Source,
    at,
    gathered,
    items_of,
    list_of,
    measured,
    numbers,
    text_at,
)
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "julia"
HINT = "BenchmarkTools.save(FILE, run(suite))"

_KINDS = ("BenchmarkGroup", "Trial", "TrialEstimate")
_DEEPEST = 100


def read(source: Source) -> Iterator[Results]:
    for document in source.json.values:
        if wrapped := text_at(document, "benchmarkgroup"):
            document = next(iter(Source(wrapped).json.values), None)
        parts = list_of(document)
        has_header = len(parts) == 2 and at(parts[0], "Julia") is not None
        nodes = list_of(parts[1]) if has_header else [document] if _is_node(document) else parts
        if has_header or (nodes and all(map(_is_node, nodes))):
            paths = [[]] if len(nodes) == 1 else [[str(n + 1)] for n in range(len(nodes))]
            found = [x for node, path in zip(nodes, paths, strict=True) for x in _walk(node, path)]
            if not found and '"Parameters"' in source.text:
                raise FormatError("it holds tuned parameters and no results; save what run() gives")
            yield gathered(found)


def _is_node(value: Any) -> bool:
    return len(list_of(value)) == 2 and value[0] in _KINDS and isinstance(value[1], dict)


def _walk(node: Any, path: list[str]) -> Iterator[Measurement | Problem]:
    if not _is_node(node):
        return
    kind, body = node
    name = "/".join(path) or "benchmark"
    if len(path) > _DEEPEST:
        raise FormatError(f"its groups are nested more than {_DEEPEST} deep")
    if kind == "BenchmarkGroup":
        for key, child in items_of(body.get("data")):
            yield from _walk(child, [*path, key])
    else:
        yield from measurements_of(name, body)


def measurements_of(name: str, body: dict[str, Any]) -> Iterator[Measurement | Problem]:
    if not (times := numbers(body.get("times", body.get("time")), f"the time of {name}")):
        yield Problem("error", name, "it has no finite time")
        return
    yield measured(name, "ns", times)
    for key, unit in (("memory", "bytes"), ("allocs", "allocs")):
        if values := numbers(body.get(key), f"{key} of {name}"):
            yield measured(name, unit, values, metric=key)
    if collecting := numbers(body.get("gctimes", body.get("gctime")), name):
        yield measured(name, "ns", collecting, metric="gctime", better=None)  # mostly 0, then not

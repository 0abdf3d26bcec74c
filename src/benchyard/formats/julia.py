"""What Julia's BenchmarkTools and PkgBenchmark save."""

from collections.abc import Iterator
from typing import Any

from benchyard.formats.reader import (
    FormatError,
    Source,
    at,
    first_of,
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
            document = first_of(Source(wrapped).json.values)
        nodes = _top_nodes(document)
        if nodes is None:
            continue
        found: list[Measurement | Problem] = []
        for position, node in enumerate(nodes, 1):
            found += _walk(node, [str(position)] if len(nodes) > 1 else [])
        if not found and '"Parameters"' in source.text:
            raise FormatError("it holds tuned parameters and no results; save what run() gives")
        yield gathered(found)


def _top_nodes(document: Any) -> list[Any] | None:
    """The groups and trials that were saved, or None if the document is not BenchmarkTools'."""
    match document:
        case [header, nodes] if at(header, "Julia") is not None:
            return list_of(nodes)
    if _is_node(document):
        return [document]
    nodes = list_of(document)
    return nodes if nodes and all(map(_is_node, nodes)) else None


def _is_node(value: Any) -> bool:
    match value:
        case [kind, dict()]:
            return kind in _KINDS
    return False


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
    """The measurements of one trial or estimate."""
    times = numbers(body.get("times", body.get("time")), f"the time of {name}")
    if not times:
        yield Problem("error", name, "it has no finite time")
        return
    yield measured(name, "ns", times)
    for key, unit in (("memory", "bytes"), ("allocs", "allocs")):
        if values := numbers(body.get(key), f"{key} of {name}"):
            yield measured(name, unit, values, metric=key)
    if collecting := numbers(body.get("gctimes", body.get("gctime")), name):
        yield measured(name, "ns", collecting, metric="gctime", better=None)  # mostly 0, then not

"""The output of Luau's bench.py."""

import re
from collections.abc import Iterator

from benchyard.formats.reader import (
    NUMBER,
    Source,
    gathered,
    measured,
    printed,
)
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "luau"
HINT = "python bench.py"

_SUCCESS = re.compile(
    rf"\s*SUCCESS: +(\S.*?) *: +({NUMBER})ms \+/- +\S+% on (.+?)(?: \([-+ ].*\))?"
)
_FAILURE = re.compile(r"\s*FAILED: +'?([^']+?)'? on .+")


def read(source: Source) -> Iterator[Results]:
    lines = source.lines("SUCCESS:")
    machines: dict[str, list[Measurement]] = {}
    for line in lines:
        if found := _SUCCESS.fullmatch(" ".join(line.split())):
            item = measured(found[1], "ms", [printed(found[2])])
            machines.setdefault(re.split(r"[/\\]", found[3])[-1], []).append(item)
    for machine, items in machines.items():
        yield gathered(items, machine)
    failures = (_FAILURE.fullmatch(" ".join(line.split())) for line in lines)
    if machines and (names := [found[1] for found in failures if found]):
        yield gathered(Problem("error", name, "it failed") for name in names)

"""What pyperf prints, for scripts that call `pyperf timeit` and keep no file."""

import re
from collections.abc import Iterator

from benchyard.formats.reader import NUMBER, Source, gathered, measured, printed
from benchyard.model.measurement import Results

NAME = "pyperf-text"
HINT = "python -m pyperf timeit --name NAME STATEMENT"

_MARK = "Mean +- std dev: "
_RESULT = re.compile(rf"(?:(\S.*): )?{re.escape(_MARK)}({NUMBER}) (\w+) \+- {NUMBER} \w+\s*")


def read(source: Source) -> Iterator[Results]:
    found = []
    nameless = 0
    for line in source.lines(_MARK):
        if result := _RESULT.fullmatch(line):
            name, value, unit = result.groups()
            if not name:
                nameless += 1
                name = f"timeit {nameless}"
            metric = "memory" if unit.endswith(("B", "byte", "bytes")) else None
            found.append(measured(name, unit, [printed(value)], metric=metric))
    if found:
        yield gathered(found)

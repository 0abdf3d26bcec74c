"""The lines that benchmark.js prints for `String(event.target)`."""

import re
from collections.abc import Iterator

from benchyard.formats.reader import (
    NUMBER,
    Source,
    cut_off,
    gathered,
    measured,
    printed,
)
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "benchmarkjs"
HINT = "console.log(String(event.target)) on each cycle"

_RESULT = re.compile(rf" x ({NUMBER}) ops/sec(?:,? \S{{1,20}}%)? \((\d+) runs? sampled\)[^\"]*$")
_ERROR = re.compile(r"(?P<name>\S.{0,300}?): (?P<message>\w*Error\b.*|errno: .*)")


def read(source: Source) -> Iterator[Results]:
    lines = source.lines(" ops/sec")
    found: list[Measurement | Problem | str] = []
    for line in lines:
        result = _RESULT.search(line)
        name = line[: result.start()].strip() if result else ""
        if result and name:
            found.append(measured(name, "ops/sec", [printed(result[1])]))
        elif error := _ERROR.fullmatch(line):
            found.append(Problem("error", error["name"], error["message"]))
        elif found and re.fullmatch(r"\S.*: ", line):  # all that a plain Error prints, or a heading
            found.append(f"{line.removesuffix(': ')} has no result, so it may have thrown an error")
    if any(isinstance(item, Measurement) for item in found):
        if re.search(r" x \d[\d,.]*( ops?(/[^)]*)?)?$", lines[-1]):
            found.append(cut_off(lines[-1].rpartition(" x ")[0]))
        yield gathered(found)

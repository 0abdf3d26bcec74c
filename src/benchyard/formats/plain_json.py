"""A JSON list of {"name", "unit", "value"}, with optional "samples", "better" and "metric"."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from benchyard.formats.reader import (
    FormatError,
    Source,
    gathered,
    measured,
    number,
    numbers,
    text_at,
)
from benchyard.model.measurement import Better, Measurement, Problem, Results
from benchyard.model.units import direction

NAME = "json"
HINT = 'a list of {"name", "unit", "value"}'

_DIRECTIONS: dict[str, Better] = {
    "lower": "lower",
    "smaller": "lower",
    "higher": "higher",
    "bigger": "higher",
}


def read(source: Source) -> Iterator[Results]:
    documents = source.json.values
    # Entries may also stand alone, one to a line, as `benchyard read --json` prints them.
    entries = [document for document in documents if _is_entry(document)]
    for document in documents:
        if isinstance(document, list) and any(map(_is_entry, document)):
            entries += document
    if entries or documents == ([],):
        yield gathered(entry_of(entry, index) for index, entry in enumerate(entries, 1))


def _is_entry(value: Any) -> bool:
    return isinstance(value, dict) and "name" in value and ("value" in value or "samples" in value)


def entry_of(entry: Any, index: int) -> Measurement | Problem:
    """What one entry says. `index` is its place, for messages."""
    if not _is_entry(entry) or type(entry["name"]) not in (str, int) or entry["name"] == "":
        raise FormatError(f'entry {index} needs a "name", and a "value" or "samples"')
    name = str(entry["name"])
    unit = (text_at(entry, "unit") or "").strip()
    listed = entry.get("samples") or []
    if not isinstance(listed, list):
        raise FormatError(f'"samples" of {name} must be a list of numbers')
    samples = numbers(listed, f"a sample of {name}")
    value = number(entry.get("value"), f"the value of {name}")
    if value is None:
        if not samples or entry.get("value") is not None:
            return Problem("error", name, "its value is not a finite number")
        value = median(samples)
    samples = samples or [value]

    better = direction(unit)
    if "better" in entry:
        better = _DIRECTIONS.get(str(entry["better"]).strip().lower())
        if better is None and entry["better"] is not None:
            raise FormatError(f'"better" of {name} must be "lower", "higher" or null')
    metric = text_at(entry, "metric")
    return measured(name, unit, samples, metric=metric, better=better, value=value)

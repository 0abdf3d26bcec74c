"""benchyard.toml."""

import json
import math
import re
from datetime import date
from typing import Any

from benchyard.errors import InputError
from benchyard.formats.reader import FormatError
from benchyard.formats.text import decode
from benchyard.model.config import DEFAULT_THRESHOLD, Config, Limit, Rule, percent
from benchyard.model.quarantine import Quarantine
from benchyard.model.schema import violation
from benchyard.model.toml import tomllib

_MAX_BYTES = 16 << 20


def read_toml(data: bytes, label: str, *, or_json: bool = False) -> dict[str, Any]:
    kind = "TOML"
    try:
        text = decode(data, _MAX_BYTES)
        if or_json and text.lstrip().startswith("{"):
            kind = "JSON"
        return dict(json.loads(text) if kind == "JSON" else tomllib.loads(text))
    except (ValueError, RecursionError, FormatError) as error:
        raise InputError(f"{label} is not valid {kind}: {error}") from None


def read_config(data: bytes, label: str) -> Config:
    table = json.loads(json.dumps(read_toml(data, label), default=str))  # JSON has no dates
    if fault := violation("config", table):
        raise InputError(f"{label}: {fault}")
    for part in (table, *table.get("benchmark", ())):
        if "threshold" in part:
            part["threshold"] = percent(part["threshold"])
        if "limit" in part:
            part["limit"] = _limit(part["limit"], label)
    return Config(
        threshold=table.get("threshold", DEFAULT_THRESHOLD),
        branches=tuple(table.get("branches", ())),
        dashboard=table.get("dashboard"),
        rules=tuple(Rule(**rule) for rule in table.get("benchmark", ())),
        quarantine=tuple(_quarantine(entry, label) for entry in table.get("quarantine", ())),
    )


def _quarantine(entry: dict[str, str], label: str) -> Quarantine:
    """Reads an entry that holds to the schema. A time of day is left out."""
    test = entry["test"].strip()
    try:
        until = date.fromisoformat(entry["until"][: len("2027-03-31")])
    except ValueError as error:
        raise InputError(f"{label}: `until` of {test} is no date ({error})") from None
    return Quarantine(test, until, entry["reason"], entry.get("suite", "*"))


def _limit(given: float | str, label: str) -> Limit:
    """Reads a limit that holds to the schema."""
    if isinstance(given, str):
        _, number, unit = re.split(r"(-?[\d.]+)", given, maxsplit=1)
        return Limit(float(number), unit.strip())
    if math.isnan(given):
        raise InputError(f'{label}: a limit is nan; write a number, or one such as "5 MiB"')
    return Limit(given)

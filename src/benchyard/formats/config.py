"""benchyard.toml."""

import json
from typing import Any

from benchyard.errors import InputError
from benchyard.formats.reader import FormatError
from benchyard.formats.text import decode
from benchyard.model.config import DEFAULT_THRESHOLD, Config, Rule, percent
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
    table = read_toml(data, label)
    if fault := violation("config", table):
        raise InputError(f"{label}: {fault}")
    for part in (table, *table.get("benchmark", ())):
        if "threshold" in part:
            part["threshold"] = percent(part["threshold"])
    return Config(
        threshold=table.get("threshold", DEFAULT_THRESHOLD),
        branches=tuple(table.get("branches", ())),
        dashboard=table.get("dashboard"),
        rules=tuple(Rule(**rule) for rule in table.get("benchmark", ())),
    )

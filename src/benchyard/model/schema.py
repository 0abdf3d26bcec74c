"""Checks a value against one of the JSON Schemas in schemas/."""

import json
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator

_LONGEST_MESSAGE = 200
_LONGEST_VALUE = 80


@cache
def _validator(name: str) -> "Draft202012Validator":
    from jsonschema import Draft202012Validator

    path = files("benchyard.model") / "schemas" / f"{name}.schema.json"
    return Draft202012Validator(json.loads(path.read_text(encoding="utf-8")))


def violation(name: str, value: object) -> str | None:
    """Where and how `value` breaks the schema, or None if it holds."""
    error = next(_validator(name).iter_errors(value), None)
    if error is None:
        return None
    place = " ".join(f"#{p + 1}" if isinstance(p, int) else p for p in error.absolute_path)
    schema = error.schema if isinstance(error.schema, dict) else {}
    message = error.message[:_LONGEST_MESSAGE]
    if error.validator == "additionalProperties":
        message += f"; the known keys are {', '.join(schema['properties'])}"
    elif "description" in schema and error.validator in ("pattern", "type"):
        message = f"{repr(error.instance)[:_LONGEST_VALUE]} is not {schema['description']}"
    return f"{place}: {message}" if place else message

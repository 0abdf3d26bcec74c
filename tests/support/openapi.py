"""GitHub's own description of its API, as a judge of requests and replies."""

import json
import os
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator

from support.programs import missing


@cache
def description():
    path = Path(os.environ.get("BENCHYARD_OPENAPI", ""))
    if not path.is_file():
        missing("GitHub's OpenAPI description is not installed; run scripts/test")
    return json.loads(path.read_text())


def _follow(node):
    """What a node refers to, or the node itself."""
    while "$ref" in node:
        parts = node["$ref"].removeprefix("#/").split("/")
        node = description()
        for part in parts:
            node = node[part]
    return node


def _plain(node):
    """An OpenAPI schema as JSON Schema, which has no `nullable`."""
    if isinstance(node, list):
        return [_plain(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _plain(value) for key, value in _follow(node).items() if key != "example"}
    return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node


def _least(schema):
    """The smallest value that fits a schema."""
    schema = _follow(schema)
    if schema.get("nullable"):
        return None
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return _least(choices[0])
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: _least(schema["properties"][name]) for name in schema.get("required", ())}
    if schema.get("format") == "date-time":
        return "2026-01-01T00:00:00Z"
    return {"array": [], "integer": 1, "number": 1, "boolean": False}.get(schema.get("type"), "x")


def instance(schema_name, /, **fields):
    """An object of a named schema: every required field, and the given ones."""
    schema = dict(description()["components"]["schemas"][schema_name], nullable=False)
    return _merged(_least(schema), fields)


def _merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return {**base, **{key: _merged(base.get(key), value) for key, value in changes.items()}}


def _errors(holder, value):
    schema = _plain(_follow(holder)["content"]["application/json"]["schema"])
    return [error.message[:300] for error in Draft4Validator(schema).iter_errors(value)]


@cache
def _pattern_of(template):
    """A path's regex. There are more than `re` keeps, so it would compile each for each request."""
    return re.compile(re.sub(r"\{\w+\}", "[^/]+", template))


def violations(method, path, query, body, status, reply):
    """What is wrong with one exchange. Failures that any route may give are not described."""
    paths = description()["paths"]
    fitting = [
        template
        for template in paths
        if _pattern_of(template).fullmatch(path) and method.lower() in paths[template]
    ]
    if not fitting:
        return [f"{method} {path} is not in GitHub's API"]
    closest = min(fitting, key=lambda template: template.count("{"))
    operation = paths[closest][method.lower()]
    known = {_follow(parameter)["name"] for parameter in operation.get("parameters", ())}
    found = [f"unknown parameter {name}" for name in query if name not in known]
    if "requestBody" in operation:
        found += _errors(operation["requestBody"], body)
    if status < 300:
        response = operation["responses"].get(str(status))
        if not response:
            found.append(f"it never answers {status}")
        elif status != 204:
            found += _errors(response, reply)
    return [f"{method} {path}: {problem}" for problem in found]

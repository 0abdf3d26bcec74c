"""Finds JSON documents among log lines, and saves what it can of one that was cut off."""

import json
import re
from dataclasses import dataclass
from typing import Any

_START = re.compile(
    r'^[ \t]*(?=\{\s*"|\[\s*[{\]]|[\[\s]{1,40}"(?:BenchmarkGroup|Trial))', re.MULTILINE
)
_NEXT = re.compile(r'[ \t]*(?=\{\s*"|\[\s*\{)')
_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
_BRACKET = re.compile(rf"{_STRING}|[][{{}}]")
# C's printf spells these in ways that even Python's lenient parser refuses.
_NOT_FINITE = re.compile(rf"{_STRING}|(-?\b(?:nan(?:\(ind\))?|inf(?:inity)?)(?!\w))", re.I)
_CLOSER = {"[": "]", "{": "}"}
_MOST_LOG_LINES = 200  # that begin like JSON and are not; each costs a pass over the text
_DEEPEST_LIST = 9  # no harness nests its list of results deeper

_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Documents:
    """The JSON in a text. `fault` says where it broke, and nothing after that is read."""

    values: tuple[Any, ...]
    fault: str | None = None


def find_documents(text: str) -> Documents:
    found = _scan(text)
    if found.fault:
        mended = _NOT_FINITE.sub(lambda match: "NaN" if match[1] else match[0], text)
        if mended != text:
            return _scan(mended)
    return found


def _scan(text: str) -> Documents:
    values: list[Any] = []
    position = skipped = 0
    while match := _NEXT.match(text, position) or _START.search(text, position):
        start = match.end()
        try:
            value, position = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if _is_log_line(text, start, error.pos) and skipped < _MOST_LOG_LINES:
                skipped += 1
                position = text.index("\n", start)
                continue
            saved, is_open = _salvage(text, start, error.pos)
            fault = (
                f"the JSON is cut off at line {error.lineno}"
                if is_open
                else f"the JSON is broken at line {error.lineno}, column {error.colno} "
                f"({error.msg})"
            )
            return Documents((*values, *saved), fault)
        except (RecursionError, ValueError):
            return Documents(tuple(values), "the JSON is nested too deeply or has a huge number")
        values.append(value)
    return Documents(tuple(values))


def _is_log_line(text: str, start: int, fault: int) -> bool:
    """Whether the fault lies in a first line that does not look like the start of results."""
    end = text.find("\n", start)
    line = text[start : max(end, start)]
    has_open_string = line.replace('\\"', "").count('"') % 2 == 1
    return (fault < end or has_open_string) and not re.search(r'"(benchmarks|context|name)"', line)


def _salvage(text: str, start: int, fault: int) -> tuple[list[Any], bool]:
    """The document up to the last whole item of its outermost list, and whether it never ends."""
    closers: list[str] = []
    open_lists = 0
    end = start
    tail = ""  # what closes the document at `end`
    for match in _BRACKET.finditer(text, start):
        token = match[0]
        if token in _CLOSER:
            closers.append(_CLOSER[token])
            if token == "[":
                open_lists += 1
        elif token in ("]", "}"):
            if closers.pop() == "]":
                open_lists -= 1
            if not closers:
                break
            is_outermost = open_lists == 1 and closers[-1] == "]" and len(closers) <= _DEEPEST_LIST
            if is_outermost and match.end() <= fault:
                end = match.end()
                tail = "".join(reversed(closers))
    try:
        return [_DECODER.decode(text[start:end] + tail)], bool(closers)
    except (RecursionError, ValueError):
        return [], bool(closers)

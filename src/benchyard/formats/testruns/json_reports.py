"""CTRF and GoogleTest's JSON, read one test at a time."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from benchyard.formats.reader import at, first_of, list_of, text_at
from benchyard.formats.testruns.fields import detail, seconds_in
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,]+")
_STRING = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?')
_LARGEST_TEST = 1 << 27
_LONGEST_OPENING = 300  # a list's key and bracket, which a chunk's end may split
_MOST_RETRIES = 10_000
_CTRF_STATUSES = {"passed": PASSED, "skipped": SKIPPED, "pending": SKIPPED, "other": SKIPPED}


def _items(stream: Stream, key: str, sink: Sink, *, only_first: bool) -> Iterator[Any]:
    """The items of the lists under `key`, wherever in the document those are."""
    opening = re.compile(rf'(?<!\\)"{key}"\s{{0,50}}:\s{{0,200}}\[')
    chunks = stream.chunks()
    text = ""
    position = 0
    is_inside = False
    wants_a_list = True
    around: list[str] = []  # all but the tests, whose braces show whether the document ends

    def read_on() -> bool:
        """Reads more text, and says whether there was any.

        It reads as much again as is waiting, so that a huge test is not parsed over and over.
        """
        nonlocal text, position
        parts = [text[position:]]
        wanted = len(text) - position
        for chunk in chunks:
            parts.append(chunk)
            wanted -= len(chunk)
            if wanted <= 0:
                break
        text = "".join(parts)
        position = 0
        return len(parts) > 1

    while True:
        if not is_inside:
            found = opening.search(text, position) if wants_a_list else None
            if found:
                around.append(text[position : found.end()])
                position = found.end()
                is_inside = True
                wants_a_list = not only_first
                continue
            around.append(text[position:-_LONGEST_OPENING])
            position += len(around[-1])
        else:
            if between := _BETWEEN.match(text, position):
                position = between.end()
            if text.startswith("]", position):
                position += 1
                is_inside = False
                continue
            try:
                item, position = _DECODER.raw_decode(text, position)
            except (ValueError, RecursionError):
                if len(text) - position > _LARGEST_TEST:
                    break
            else:
                yield item
                continue
        if not read_on():
            break
    bare = _STRING.sub("", "".join((*around, text[position:])))
    if is_inside or bare.count("{") > bare.count("}"):
        sink.problem("cut-off", "the JSON is cut off or broken; the tests before that are kept")


def _read(items: Iterator[Any], case_of: Callable[[dict[str, Any]], Case], sink: Sink) -> None:
    for item in items:
        if isinstance(item, dict):
            sink.rows.append(case_of(item))
            sink.flush()


def read_ctrf(stream: Stream, sink: Sink) -> None:
    _read(_items(stream, "tests", sink, only_first=True), _ctrf, sink)


def _ctrf(test: dict[str, Any]) -> Case:
    retries = test.get("retries")
    retries = min(max(retries, 0), _MOST_RETRIES) if type(retries) is int else 0
    status = _CTRF_STATUSES.get((text_at(test, "status") or "").lower(), FAILED)
    if status == PASSED and test.get("flaky", retries > 0) is True:
        status = FLAKY
    suite = text_at(test, "suite") or " > ".join(map(str, list_of(test.get("suite"))))
    group = suite or text_at(test, "filePath") or ""
    name = text_at(test, "name") or ""
    seconds = seconds_in(test.get("duration")) / 1000
    why = None
    if status != PASSED:
        why = detail(test.get("message"), test.get("trace"), test.get("filePath"), test.get("line"))
    return group, name, status, seconds, retries + 1, why


def read_google_test(stream: Stream, sink: Sink) -> None:
    _read(_items(stream, "testsuite", sink, only_first=False), _google_test, sink)


def _google_test(test: dict[str, Any]) -> Case:
    group = text_at(test, "classname") or ""
    name = text_at(test, "name") or ""
    seconds = seconds_in(test.get("time"))
    failures = [text_at(each, "failure") or "" for each in list_of(test.get("failures"))]
    if failures:
        status = FAILED
    elif test.get("status") == "NOTRUN" or test.get("result") in ("SKIPPED", "SUPPRESSED"):
        status = SKIPPED
    else:
        return group, name, PASSED, seconds, 1, None
    message = first_of(failures) or at(first_of(list_of(test.get("skipped"))), "message")
    why = detail(message, "\n".join(failures), test.get("file"), test.get("line"))
    return group, name, status, seconds, 1, why

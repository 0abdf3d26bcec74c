"""CTRF and GoogleTest's JSON, read one test at a time."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from benchyard.formats.reader import at, list_of, text_at
from benchyard.formats.testruns.source import Sink, Stream, detail, seconds_in
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED, Case

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,]*")
_STRING = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?')
_LARGEST_TEST = 1 << 27


def _items(stream: Stream, key: str, sink: Sink, *, lists: int) -> Iterator[Any]:
    """Of the first `lists` lists under `key`, wherever they are."""
    opening, chunks = re.compile(rf'(?<!\\)"{key}"\s{{0,50}}:\s{{0,200}}\['), stream.chunks()
    text, position, is_inside = "", 0, False
    around: list[str] = []  # all but the tests, whose braces show whether the document ends

    def read_on() -> bool:
        """As much again as is waiting, so that a huge test is not parsed over and over."""
        nonlocal text, position
        parts, wanted = [text[position:]], len(text) - position
        while wanted >= 0 and (chunk := next(chunks, None)) is not None:
            parts.append(chunk)
            wanted -= len(chunk) + 1
        text, position = "".join(parts), 0
        return len(parts) > 1

    while True:
        if not is_inside:
            if lists and (found := opening.search(text, position)):
                around.append(text[position : found.end()])
                position, is_inside, lists = found.end(), True, lists - 1
                continue
            around.append(text[position:-300])
            position += len(around[-1])
        else:
            position += len((_BETWEEN.match(text, position) or [""])[0])
            if text.startswith("]", position):
                position, is_inside = position + 1, False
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
    _read(_items(stream, "tests", sink, lists=1), _ctrf, sink)


def _ctrf(test: dict[str, Any]) -> Case:
    word, retries = (text_at(test, "status") or "").lower(), test.get("retries")
    retries = min(max(retries, 0), 10_000) if type(retries) is int else 0
    status = {"passed": PASSED, "skipped": SKIPPED, "pending": SKIPPED, "other": SKIPPED}.get(
        word, FAILED
    )
    if status == PASSED and test.get("flaky", retries > 0) is True:
        status = FLAKY
    suite = text_at(test, "suite") or " > ".join(map(str, list_of(test.get("suite"))))
    found = detail(test.get("message"), test.get("trace"), test.get("filePath"), test.get("line"))
    group, seconds = (
        suite or text_at(test, "filePath") or "",
        seconds_in(test.get("duration")) / 1000,
    )
    return (
        group,
        text_at(test, "name") or "",
        status,
        seconds,
        retries + 1,
        found if status else None,
    )


def read_google_test(stream: Stream, sink: Sink) -> None:
    _read(_items(stream, "testsuite", sink, lists=-1), _google_test, sink)


def _google_test(test: dict[str, Any]) -> Case:
    failures = [text_at(each, "failure") or "" for each in list_of(test.get("failures"))]
    is_skipped = test.get("status") == "NOTRUN" or test.get("result") in ("SKIPPED", "SUPPRESSED")
    status = FAILED if failures else SKIPPED if is_skipped else PASSED
    message = next(iter(failures), None) or at(
        next(iter(list_of(test.get("skipped"))), None), "message"
    )
    found = detail(message, "\n".join(failures), test.get("file"), test.get("line"))
    group, name = text_at(test, "classname") or "", text_at(test, "name") or ""
    return group, name, status, seconds_in(test.get("time")), 1, found if status else None

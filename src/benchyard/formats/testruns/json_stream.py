"""Reads JSON reports of any size, one item of their long list at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from benchyard.formats.reader import FormatError
from benchyard.formats.testruns.source import OtherFormat, Sink, Stream
from benchyard.formats.testruns.xml_stream import DEEPEST
from benchyard.formats.text import plain_lines

EACH = "*"
"""In a path, each item of a list."""

_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r'\{\s*"')
_BETWEEN = re.compile(r"[\s,:]*")
_LARGEST_ITEM = 1 << 28
_LONGEST_TOKEN = 300  # a number, an escape or an opening, which a chunk's end may split
_UNUSED = ("coverageMap",)  # jest's, which can be far larger than its tests


class _Broken(Exception):
    """The JSON does not go on as it must."""


@dataclass
class Document:
    """One report in a file. `items` is to be gone through once, before the next report."""

    items: Iterator[dict[str, Any]]
    head: dict[str, Any] = field(default_factory=dict)
    """All that has been read so far outside the lists."""
    has_list: bool = False
    is_broken: bool = False
    """It is cut off or damaged. The item that comes once this is set is not whole."""


def documents(
    stream: Stream, path: Sequence[str], own_keys: Sequence[str], sink: Sink
) -> Iterator[Document]:
    """Yields the file's JSON objects, with the items at `path`, and reports a cut or a break.

    Logs around them are passed over. An object that breaks before its list is a report if it has
    one of `own_keys`. Raises `OtherFormat` if there is no report.
    """
    text = _Text(stream)
    has_report = False
    while text.find_object():
        document = Document(iter(()))
        document.items = _items(text, path, document)
        yield document
        is_ours = document.has_list or any(key in document.head for key in (path[0], *own_keys))
        ends_in_first_key = text.has_run_out and not document.head
        if document.is_broken and (is_ours or ends_in_first_key):
            sink.problem("cut-off", "the JSON is cut off or broken; the tests before that are kept")
            return
        has_report = has_report or document.has_list
    if not has_report:
        raise OtherFormat


def _items(text: "_Text", path: Sequence[str], document: Document) -> Iterator[dict[str, Any]]:
    try:
        yield from _in_object(text, path, document, document.head)
    except _Broken:
        document.is_broken = True


def _in_object(
    text: "_Text", path: Sequence[str], document: Document, head: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    """Yields the items at `path` in the object that comes next, and puts the rest in `head`."""
    for key in text.members():
        head[key] = None
        if key == path[0] and path[1] == EACH and text.peek() == "[":
            yield from _in_list(text, path[2:], document)
        elif key == path[0] and path[1] != EACH and text.peek() == "{":
            head[key] = {}
            yield from _in_object(text, path[1:], document, head[key])
        elif key in _UNUSED and text.peek() == "{":
            for _ in text.members():
                text.value()
        else:
            head[key] = text.value()


def _in_list(text: "_Text", path: Sequence[str], document: Document) -> Iterator[dict[str, Any]]:
    document.has_list = True
    for _ in text.places():
        if path and text.peek() == "{":
            yield from _in_object(text, path, document, {})
            continue
        try:
            item = text.value()
        except _Broken:
            document.is_broken = True
            yield text.remains()
            raise
        if isinstance(item, dict):
            yield item


class _Text:
    """A position in a stream of JSON. Its methods raise `_Broken` where the JSON is."""

    def __init__(self, stream: Stream) -> None:
        self._chunks = _without_stamps(stream.chunks())
        self._text = ""
        self._position = 0
        self.has_run_out = False
        """Something was left open at the end of the file."""

    def _read_on(self) -> bool:
        """Reads more text, and says whether there was any.

        It reads as much again as is waiting, so that a huge item is not parsed over and over.
        """
        parts = []
        wanted = len(self._text) - self._position
        if wanted > _LARGEST_ITEM:
            raise FormatError(f"one test or test file in it has over {_LARGEST_ITEM >> 20} MiB")
        for chunk in self._chunks:
            parts.append(chunk)
            wanted -= len(chunk)
            if wanted <= 0:
                break
        if parts:
            self._text = "".join((self._text[self._position :], *parts))
            self._position = 0
        return bool(parts)

    def find_object(self) -> bool:
        """Goes to the next object, and says whether there is one."""
        while not (found := _OPENING.search(self._text, self._position)):
            self._position = max(self._position, len(self._text) - _LONGEST_TOKEN)
            if not self._read_on():
                return False
        self._position = found.start()
        return True

    def peek(self) -> str:
        """Goes to the next key, value or closing bracket, and returns its first character."""
        while True:
            if between := _BETWEEN.match(self._text, self._position):
                self._position = between.end()
            if self._position < len(self._text):
                return self._text[self._position]
            if not self._read_on():
                self.has_run_out = True
                raise _Broken

    def value(self) -> Any:
        self.peek()
        while True:
            near_the_end = len(self._text) - _LONGEST_TOKEN
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                if error.pos < near_the_end and not error.msg.startswith("Unterminated"):
                    raise _Broken from None
                if not self._read_on():
                    self.has_run_out = "\n" not in self._text[error.pos :].rstrip()
                    raise _Broken from None
            except (ValueError, RecursionError):
                raise _Broken from None
            else:
                if end < near_the_end or not self._read_on():  # a number may go on
                    self._position = end
                    return value

    def members(self) -> Iterator[str]:
        """Yields the keys of the object that comes next. The caller reads each one's value."""
        self._position += 1
        while (first := self.peek()) != "}":
            if first != '"':
                raise _Broken
            yield self.value()
        self._position += 1

    def places(self) -> Iterator[None]:
        """Stops before each item of the list that comes next, for the caller to read it."""
        self._position += 1
        while self.peek() != "]":
            yield
        self._position += 1

    def remains(self) -> dict[str, Any]:
        """What a broken object holds up to its break."""
        found = self._up_to_break(0)
        return found if isinstance(found, dict) else {}

    def _up_to_break(self, depth: int) -> dict[str, Any] | list[Any] | None:
        first = self._text[self._position : self._position + 1]
        if depth > DEEPEST or first not in ("{", "["):
            return None
        members: dict[Any, Any] = {}
        with suppress(_Broken):
            for number, key in enumerate(self.members() if first == "{" else self.places()):
                slot = number if key is None else key
                try:
                    members[slot] = self.value()
                except _Broken:
                    members[slot] = self._up_to_break(depth + 1)
                    break
        return members if first == "{" else list(members.values())


def _without_stamps(chunks: Iterator[str]) -> Iterator[str]:
    """The text without a log's time stamps and colours, if its start has any."""
    rest = next(chunks, "")
    start = rest[: 1 << 16]
    if plain_lines(start) == start:
        yield rest
        yield from chunks
        return
    for chunk in chunks:
        cut = rest.rfind("\n", -_LONGEST_TOKEN) + 1 or len(rest)
        yield plain_lines(rest[:cut])
        rest = rest[cut:] + chunk
    yield plain_lines(rest)

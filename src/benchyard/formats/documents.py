"""Any JSON documents, read as a stream and written as JSON Lines."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Iterator
from functools import partial
from io import BufferedReader
from typing import Any

from benchyard.formats.encoding import decode_chunks
from benchyard.formats.reader import FormatError
from benchyard.formats.text import GZIP_MARK, plain_lines
from benchyard.log import strip_colours

_CHUNK = 1 << 20
_LARGEST_DOCUMENT = 1 << 30
_LONGEST_TOKEN = 1000  # a number, an escape or a log's time stamp, which a chunk's end may split
_QUOTED = 20  # characters at a fault, in its message
_NOT_SPACE = re.compile(r"\S")


def _finite(text: str) -> float | None:
    number = float(text)
    return number if math.isfinite(number) else None


DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
"""It reads NaN and the infinities as null, since JSON has neither."""
_ENCODER = json.JSONEncoder(allow_nan=False)


def as_line(document: object) -> bytes:
    """A document as a line of JSON, with null for NaN and the infinities.

    Raises `TypeError` or `ValueError` for what JSON cannot hold.
    """
    try:
        text = _ENCODER.encode(document)
    except ValueError:
        text = _ENCODER.encode(DECODER.decode(json.dumps(document)))
    return text.encode() + b"\n"


def read_documents(file: BufferedReader) -> Iterator[Any]:
    """Yields the JSON values in a file, gzipped or not. A list at the top stands for its items."""
    text = _Text(_plain(decode_chunks(_unzipped(file))))
    while first := text.peek():
        if first == "[":
            yield from text.items()
        else:
            yield text.value()


def _unzipped(file: BufferedReader) -> Iterator[bytes]:
    is_zipped = file.peek().startswith(GZIP_MARK)
    read = gzip.GzipFile(fileobj=file).read if is_zipped else file.read
    try:
        yield from iter(partial(read, _CHUNK), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(f"its gzip data is damaged: {error}") from None


def _plain(chunks: Iterator[str]) -> Iterator[str]:
    """The text without colours and a log's time stamps, with a line break before its first line."""
    rest = "\n"
    for chunk in chunks:
        text = (rest + chunk).replace("\r\n", "\n")
        cut = text.rfind("\n", -_LONGEST_TOKEN)
        if cut < 0:
            cut = len(text)
        yield _plain_piece(text[:cut])
        rest = text[cut:]
    yield _plain_piece(rest)


def _plain_piece(text: str) -> str:
    """Cleans text that begins within a line, where what looks like a time stamp is data."""
    end_of_line, line_break, lines = text.partition("\n")
    return strip_colours(end_of_line) + line_break + plain_lines(lines)


class _Text:
    """A position in a stream of JSON. Only the text from there to a value's end is held."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._text = ""
        self._position = 0
        self._dropped_lines = 0

    def peek(self) -> str:
        """Goes to the next character that is no space and returns it, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_on():
                return ""
        self._position = found.start()
        return found[0]

    def value(self) -> Any:
        """Reads the value that comes next."""
        self.peek()
        while True:
            near_the_end = len(self._text) - _LONGEST_TOKEN
            try:
                value, end = DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                may_go_on = error.pos >= near_the_end or error.msg.startswith("Unterminated")
                if not (may_go_on and self._read_on()):
                    raise self._fault(error.msg.removesuffix(" at"), error.pos) from None
            except (ValueError, RecursionError):
                why = "A number is too long, or the nesting too deep"
                raise self._fault(why, self._position) from None
            else:
                if end < near_the_end or not self._read_on():  # a number may go on
                    self._position = end
                    return value

    def items(self) -> Iterator[Any]:
        """Yields the items of the list that begins here."""
        self._position += 1
        if self.peek() != "]":
            yield self.value()
            while self.peek() == ",":
                self._position += 1
                yield self.value()
        if self.peek() != "]":
            raise self._fault("Expecting ',' or ']'", self._position)
        self._position += 1

    def _read_on(self) -> bool:
        """Reads more text, and says whether there was any.

        It reads as much again as is waiting, so that a huge value is not parsed over and over.
        """
        wanted = len(self._text) - self._position
        if wanted > _LARGEST_DOCUMENT:
            why = f"One document has over {_LARGEST_DOCUMENT >> 20:,} MiB"
            raise self._fault(why, self._position)
        parts = []
        for chunk in self._chunks:
            parts.append(chunk)
            wanted -= len(chunk)
            if wanted <= 0:
                break
        if not parts:
            return False
        self._dropped_lines += self._text.count("\n", 0, self._position)
        self._text = "".join((self._text[self._position :], *parts))
        self._position = 0
        return True

    def _fault(self, why: str, position: int) -> FormatError:
        line = self._dropped_lines + self._text.count("\n", 0, position)
        if position >= len(self._text):
            return FormatError(f"line {line}: It is cut off")
        found, _, _ = self._text[position : position + _QUOTED].partition("\n")
        return FormatError(f"line {line}: {why}, at {found!r}")

"""Parses XML as tools really write it, as a stream."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from xml.parsers import expat

from benchyard.formats.reader import FormatError
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.text import plain_lines

DEEPEST = 200

_FORBIDDEN = bytes(byte for byte in range(32) if byte not in b"\t\n\r")
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}m")
_PROLOGUE = re.compile(r"<\?xml\s[^>]{0,200}>|<!DOCTYPE[^>\[]{0,300}>|[\ufffe\uffff]")
_REFERENCE = re.compile(
    r"<!\[CDATA\[|\]\]>"
    r"|&(?:(?P<named>amp|lt|gt|quot|apos);|#(?P<decimal>\d{1,7});|#x(?P<hex>[0-9a-fA-F]{1,6});)?"
)
_ROOT = re.compile(r"<(?:\w+:)?([A-Za-z][\w.-]*)[\s/>]")
_COMMENT = re.compile(r"<!--.{0,20000}?-->", re.DOTALL)
_MOST_COMMENTS = 100  # each one that never ends costs a long search
_CUT_WITHIN = 1000  # of a chunk's end


class Malformed(Exception):
    """The XML is broken. Reading it again with `mend` may get further."""


class Root(NamedTuple):
    name: str
    offset: int


@dataclass(slots=True)
class Depth:
    """How many elements are open. A reader's handlers keep the count."""

    open: int = 0


class XmlReader(ABC):
    """Reads one report through expat's handlers, which keep `_depth` and fill `_sink`."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._parser = new_parser()
        self._depth = Depth()

    def read(self, stream: Stream, offset: int, *, mend: bool) -> None:
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        try:
            parse(self._parser, self._depth, stream, offset, self._sink, mend=mend)
        finally:  # the cycle through them would keep the parser's buffers until a collection
            self._parser.StartElementHandler = None
            self._parser.EndElementHandler = None

    @abstractmethod
    def _start(self, tag: str, fields: dict[str, str], /) -> None: ...

    @abstractmethod
    def _end(self, tag: str, /) -> None: ...


def root_in(start: str, known: frozenset[str]) -> Root | None:
    """The first element; after a log's lines, the first that is known."""
    if start.count("<!--") < _MOST_COMMENTS:
        start = _COMMENT.sub(lambda comment: " " * len(comment[0]), start)
    is_document = start.lstrip().startswith("<")
    for found in _ROOT.finditer(start):
        if is_document or found[1] in known:
            if "<!ENTITY" in start[: found.start()]:
                raise FormatError("it declares DTD entities, which are not read; write it without")
            return Root(found[1], found.start())
    return None


def parse(
    parser: "expat.XMLParserType",
    depth: Depth,
    stream: Stream,
    offset: int,
    sink: Sink,
    *,
    mend: bool,
) -> None:
    """Feeds a parser from `new_parser` the text from `offset` on, and reports a cut or a break."""
    parser.buffer_text = True
    chunks = _chunks_from(stream, offset)
    chunk = ""
    try:
        for chunk in _mended(chunks) if mend else chunks:
            data = chunk.encode(errors="replace")
            if b"\x1b" in data:
                data = _COLOUR.sub(b"", data)
            parser.Parse(data.translate(None, _FORBIDDEN), False)
            if depth.open > DEEPEST:
                raise FormatError(f"it is nested more than {DEEPEST} deep")
            sink.flush()
    except expat.ExpatError as error:
        if not mend:
            raise Malformed from None
        _, _, after_last_case = (chunk + next(chunks, "")).rpartition("</test")
        if depth.open or "<test" in after_last_case:  # otherwise a log goes on after the report
            sink.problem("cut-off", f"the XML is broken ({error}); the cases before that are kept")
        return
    try:
        parser.Parse(b"</documents>", True)  # an expat may hold the last elements back until now
    except expat.ExpatError:
        _, _, after_last_tag = chunk.rpartition(">")
        is_open = depth.open > 0 or "<test" in after_last_tag
    else:
        is_open = False
    if is_open:
        sink.problem("cut-off", "it is cut off; the cases before that are kept")


def new_parser() -> "expat.XMLParserType":
    """A parser inside a root of our own, so that several documents may follow each other."""
    parser = expat.ParserCreate("utf-8")
    parser.Parse(b"<documents>", False)
    return parser


def without_prefix(tag: str) -> str:
    """A tag without its namespace."""
    _, _, name = tag.rpartition(":")
    return name


def _chunks_from(stream: Stream, offset: int) -> Iterator[str]:
    for chunk in stream.chunks():
        yield chunk[offset:]
        offset = max(offset - len(chunk), 0)


def _mended(chunks: Iterator[str]) -> Iterator[str]:
    """The text without bare ampersands, forbidden references, prologues and time stamps."""
    in_cdata = False

    def fix(found: re.Match[str]) -> str:
        nonlocal in_cdata
        token = found[0]
        if token == "<![CDATA[":
            in_cdata = True
            return token
        if token == "]]>":
            if not in_cdata:
                return "]]&gt;"
            in_cdata = False
            return token
        if in_cdata or found["named"]:
            return token
        if token == "&":
            return "&amp;"
        code = int(found["decimal"]) if found["decimal"] else int(found["hex"], 16)
        return token if _is_xml_character(code) else ""

    rest = ""
    for chunk in chunks:
        text = rest + chunk
        cut = _safe_cut(text)
        rest = text[cut:]
        yield _REFERENCE.sub(fix, _PROLOGUE.sub("", plain_lines(text[:cut])))
    yield _REFERENCE.sub(fix, rest)


def _is_xml_character(code: int) -> bool:
    """Whether XML 1.0 allows this code point."""
    return (
        code in (0x9, 0xA, 0xD)
        or 0x20 <= code <= 0xD7FF
        or 0xE000 <= code <= 0xFFFD
        or 0x10000 <= code <= 0x10FFFF
    )


def _safe_cut(text: str) -> int:
    """A place near the end that is inside no reference: after a tag or a line, or else a space."""
    last = max(text.rfind(">", -_CUT_WITHIN), text.rfind("\n", -_CUT_WITHIN))
    if last < 0:
        last = text.rfind(" ", -_CUT_WITHIN)
    return last + 1 if last >= 0 else len(text)

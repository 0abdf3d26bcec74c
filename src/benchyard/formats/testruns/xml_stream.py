"""Parses XML as tools really write it, as a stream."""

import re
from collections.abc import Callable, Iterator
from xml.parsers import expat

from benchyard.formats.reader import FormatError
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.text import plain_lines

DEEPEST = 200

_FORBIDDEN = bytes(byte for byte in range(32) if byte not in b"\t\n\r")
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}m")
_PROLOGUE = re.compile(r"<\?xml\s[^>]{0,200}>|<!DOCTYPE[^>\[]{0,300}>|[\ufffe\uffff]")
_REFERENCE = re.compile(
    r"<!\[CDATA\[|\]\]>|&(?:(amp|lt|gt|quot|apos);|#(\d{1,7});|#x([0-9a-fA-F]{1,6});)?"
)
_ROOT = re.compile(r"<(?:\w+:)?([A-Za-z][\w.-]*)[\s/>]")
_COMMENT = re.compile(r"<!--.{0,20000}?-->", re.DOTALL)


class Malformed(Exception):
    """Reading it again with `mend` may get further."""


def root_in(start: str, known: frozenset[str]) -> tuple[str, int] | None:
    """The first element and its place; after a log's lines, the first that is known."""
    blanked = (
        _COMMENT.sub(lambda found: " " * len(found[0]), start)
        if start.count("<!--") < 100
        else start
    )
    is_document = blanked.lstrip().startswith("<")
    for found in _ROOT.finditer(blanked):
        if is_document or found[1] in known:
            if "<!ENTITY" in blanked[: found.start()]:
                raise FormatError("it declares DTD entities, which are not read; write it without")
            return found[1], found.start()
    return None


def parse(
    parser: "expat.XMLParserType",
    depth: list[int],
    stream: Stream,
    offset: int,
    sink: Sink,
    *,
    mend: bool,
    prepare: Callable[[str], str] = str,
) -> None:
    """The handlers keep `depth[0]`. A root of our own lets several documents follow each other."""
    parser.buffer_text = True
    chunks, chunk = _from(stream, offset), ""
    try:
        for chunk in _mended(chunks) if mend else chunks:
            data = prepare(chunk).encode(errors="replace")
            data = _COLOUR.sub(b"", data) if b"\x1b" in data else data
            parser.Parse(data.translate(None, _FORBIDDEN), False)
            if depth[0] > DEEPEST:
                raise FormatError(f"it is nested more than {DEEPEST} deep")
            sink.flush()
    except expat.ExpatError as error:
        if not mend:
            raise Malformed from None
        rest = "".join((chunk, next(chunks, "")))
        if depth[0] or re.search(
            r"<test", rest.rpartition("</test")[2]
        ):  # else a log goes on after it
            sink.problem("cut-off", f"the XML is broken ({error}); the cases before that are kept")
        return
    try:
        parser.Parse(b"</documents>", True)  # an expat may hold the last elements back until now
    except expat.ExpatError:
        is_open = depth[0] > 0 or "<test" in chunk.rpartition(">")[2]
    else:
        is_open = False
    if is_open:
        sink.problem("cut-off", "it is cut off; the cases before that are kept")


def new_parser() -> "expat.XMLParserType":
    parser = expat.ParserCreate("utf-8")
    parser.Parse(b"<documents>", False)
    return parser


def _from(stream: Stream, offset: int) -> Iterator[str]:
    for chunk in stream.chunks():
        yield chunk[offset:]
        offset = max(offset - len(chunk), 0)


def _mended(chunks: Iterator[str]) -> Iterator[str]:
    """Without references to forbidden characters, bare ampersands, prologues and time stamps."""
    in_cdata, rest = False, ""

    def fix(found: re.Match[str]) -> str:
        nonlocal in_cdata
        if found[0][0] != "&":
            was_in, in_cdata = in_cdata, found[0][0] == "<"
            return found[0] if in_cdata or was_in else "]]&gt;"
        if in_cdata or found[1]:
            return found[0]
        if found[0] == "&":
            return "&amp;"
        code = int(found[2]) if found[2] else int(found[3], 16)
        is_legal = (
            code in (9, 10, 13)
            or 32 <= code < 0xD800
            or 0xE000 <= code < 0xFFFE
            or 0xFFFF < code < 0x110000
        )
        return found[0] if is_legal else ""

    for chunk in chunks:
        text = rest + chunk
        cut = (
            max(text.rfind(">", -1000), text.rfind("\n", -1000)) + 1
            or text.rfind(" ", -1000) + 1
            or len(text)
        )
        text, rest = text[:cut], text[cut:]
        yield _REFERENCE.sub(fix, _PROLOGUE.sub("", plain_lines(text)))
    yield _REFERENCE.sub(fix, rest)

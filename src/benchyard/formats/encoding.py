"""Bytes to text, for benchmark files and for test reports.

charset_normalizer says which encodings fit. It rules one out for a single byte that does not,
and files are cut off or hold whatever a test printed. So it is shown small samples, never a file.
"""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

_ENCODINGS = ("utf_8", "utf_16", "utf_32", "cp1252")
_WITHOUT_MARK = ("utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be")
_ANY_MESS = 10  # the library's measure of odd text, on which logs and tables score high

_WIDEST_CHARACTER = 4
_BYTE_ORDER_SAMPLE = 2048
_MOST_WORDS = 200  # of a chunk; each costs a call of the library

_NOT_ASCII = bytes(range(0x80, 0x100))
_WORD = re.compile(rb'[\x80-\xff][^\s<"]*')
_SURROGATE_BYTE = re.compile(rb"[\xd8-\xdf]")
_DECLARATION = re.compile(rb"<\?xml[^>]{0,100}encoding=[\"'](?!utf|us|asc)([\w-]+)", re.IGNORECASE)
_DECLARATION_WITHIN = 300


def decode_chunks(chunks: Iterable[bytes]) -> Iterator[str]:
    """The text of a file, a piece for each chunk. A character that is cut off is left out."""
    chunks = iter(chunks)
    opening = next(chunks, b"")
    chunks = chain([opening], chunks)
    if wide := _wide_encoding(opening):
        yield from map(codecs.getincrementaldecoder(wide)("replace").decode, chunks)
        return

    # Each chunk is judged alone, since the first byte that tells may come anywhere.
    declared = _declared_code_page(opening)
    encoding = "utf_8_sig"
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        piece = data.rstrip(_NOT_ASCII) or data  # so that it does not end inside a character
        rest = data[len(piece) :]
        if not piece.isascii():
            encoding = _narrow_encoding(piece, declared)
        yield piece.decode(encoding, "replace")
    if rest:
        yield codecs.getincrementaldecoder(encoding)("replace").decode(rest)


def _fitting(sample: bytes, encodings: Sequence[str] = _ENCODINGS) -> list[str]:
    """Those of the encodings that the sample can be in, the likeliest first."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        sample, cp_isolation=list(encodings), threshold=_ANY_MESS, preemptive_behaviour=False
    )
    return [match.encoding for match in matches]


def _wide_encoding(opening: bytes) -> str | None:
    """The kind of UTF-16 or UTF-32 that a file begins in, if any."""
    sample = opening[:_WIDEST_CHARACTER]
    encodings: Sequence[str] = _ENCODINGS
    if b"\0" in sample:  # only then, as the library takes a rule of `~` or `#` for UTF-16 too
        sample = opening[:_BYTE_ORDER_SAMPLE]
        encodings = (*_ENCODINGS, *_WITHOUT_MARK)
    # Half a surrogate pair or half a character would rule out the right answer.
    sample = _SURROGATE_BYTE.sub(b"?", sample) + bytes(-len(sample) % _WIDEST_CHARACTER)
    fitting = _fitting(sample, encodings)
    if fitting and fitting[0] not in ("utf_8", "cp1252"):
        return fitting[0]
    return None


def _narrow_encoding(piece: bytes, declared: str | None) -> str:
    """UTF-8 if one of the words beyond ASCII fits it, and otherwise the code page.

    The likeliest encoding is not taken, as for UTF-8's `±` or `✓` that is Windows-1252.
    """
    words: Iterable[bytes] = (found[0] for found in islice(_WORD.finditer(piece), _MOST_WORDS))
    if declared:  # in a Chinese or Korean code page, a short word often fits UTF-8 by chance
        words = [b" ".join(words)]
    if any("utf_8" in _fitting(word) for word in words):
        return "utf_8_sig"
    return declared or "cp1252"


def _declared_code_page(opening: bytes) -> str | None:
    """The code page that an XML declaration names, if the declaration itself can be in it."""
    found = _DECLARATION.search(opening, 0, _DECLARATION_WITHIN)
    if not found:
        return None
    fitting = _fitting(found[0], [found[1].decode()])
    if fitting and found[0].decode(fitting[0]).startswith("<?"):
        return fitting[0]
    return None

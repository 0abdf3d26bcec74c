"""Bytes to text, for benchmark files and test reports. charset_normalizer picks the encoding."""

import codecs
from collections.abc import Iterable, Iterator

_USUAL = ("utf_8", "utf_16", "utf_32", "cp1252")
_WITHOUT_MARK = ("utf_16_le", "utf_16_be", "utf_32")
"""Offered only for text with a zero byte at its start, since almost any bytes fit the first two."""
_ANY_MESS = 10  # the library's measure of odd text, on which logs and tables score high
_NOT_ASCII = bytes(range(0x80, 0x100))
_WIDEST_CHARACTER = 4


def decode_chunks(chunks: Iterable[bytes]) -> Iterator[str]:
    """Yields a file's text, chunk by chunk. The first that is not plain ASCII sets the encoding."""
    decoder = None
    for number, chunk in enumerate(chunks):
        is_wide = number == 0 and b"\0" in chunk[:2]
        if decoder is None and (is_wide or not chunk.isascii()):
            encoding = _encoding_of(chunk, _WITHOUT_MARK if is_wide else _USUAL)
            decoder = codecs.getincrementaldecoder(encoding)("replace")
        yield decoder.decode(chunk) if decoder else chunk.decode()


def _encoding_of(chunk: bytes, candidates: Iterable[str]) -> str:
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import any_specified_encoding

    # A chunk may end inside a character, for which the library would rule out the right encoding.
    sample = chunk.rstrip(_NOT_ASCII) or chunk
    sample += bytes(-len(sample) % _WIDEST_CHARACTER)
    declared = any_specified_encoding(sample)
    allowed = [*candidates, declared] if declared else list(candidates)
    matches = from_bytes(sample, cp_isolation=allowed, threshold=_ANY_MESS)
    fitting = [match.encoding for match in matches]
    # UTF-8 seldom fits by chance, yet for a lone `±` the library ranks Windows-1252 above it.
    if "utf_8" in fitting or not fitting:
        return "utf_8_sig"
    return declared if declared in fitting else fitting[0]

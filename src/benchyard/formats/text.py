"""Bytes as users have them (gzipped, UTF-16, coloured, saved from a CI log) to plain text."""

import codecs
import gzip
import io
import re
import zlib

from benchyard.formats.reader import FormatError
from benchyard.log import strip_colours

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DATE, _CLOCK = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_STAMP = rf"(?:{_DATE}[T ])?{_CLOCK}(?:Z|[-+]\d\d:?\d\d)?"
# As GitHub, GitLab and Jenkins save a log, and as `gh run view --log` prints one.
_LOG_TIME = re.compile(
    rf"^\ufeff?(?:{_STAMP}(?: \d\d[OE][ +]| |$)|\[{_STAMP}\](?: |$)"
    rf"|[^\t\n]{{1,200}}\t[^\t\n]{{1,200}}\t\ufeff?{_DATE}T{_CLOCK}Z(?: |$))|^\ufeff",
    re.MULTILINE,
)


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise FormatError(
            f"it is larger than the limit of {max_bytes / 2**20:g} MiB; "
            "raise max-file-size to read it"
        )


def decode(data: bytes, max_bytes: int) -> str:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(max_bytes + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise FormatError(f"its gzip data is damaged ({error}); copy it again") from None
    check_size(len(data), max_bytes)
    return plain_lines(_characters(data).replace("\r\n", "\n").replace("\r", "\n"))


def plain_lines(text: str) -> str:
    return _LOG_TIME.sub("", strip_colours(text))


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, if that is what it begins as."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    start = data[:200]
    for offset, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if start[offset::2].count(0) > len(start) / 4:
            return encoding
    return None


def _characters(data: bytes) -> str:
    if encoding := wide_encoding(data):
        return data.decode(encoding, errors="replace")
    try:
        # Incremental, so that a file cut off inside a character is still UTF-8.
        return codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")

"""Bytes as users have them (gzipped, UTF-16, coloured, saved from a CI log) to plain text."""

import gzip
import io
import re
import zlib

from benchyard.formats.encoding import decode_chunks
from benchyard.formats.reader import FormatError
from benchyard.log import strip_colours

GZIP_MARK = b"\x1f\x8b"

_DATE = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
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
    """A whole file as plain lines that end in LF. `max_bytes` bounds its unzipped size."""
    if data.startswith(GZIP_MARK):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(max_bytes + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise FormatError(f"its gzip data is damaged ({error}); copy it again") from None
    check_size(len(data), max_bytes)
    text = "".join(decode_chunks([data]))
    return plain_lines(text.replace("\r\n", "\n").replace("\r", "\n"))


def plain_lines(text: str) -> str:
    """The text without colours, byte order marks and a CI log's time stamps."""
    return _LOG_TIME.sub("", strip_colours(text))

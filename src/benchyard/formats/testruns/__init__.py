"""Test reports: a stream in, batches of cases out. The format is recognised from the content."""

import zipfile
import zlib
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

from benchyard.formats.reader import FormatError
from benchyard.formats.testruns.attempts import Repeats
from benchyard.formats.testruns.recognising import Format, formats_of, json_formats_of, xml_root_of
from benchyard.formats.testruns.source import OtherFormat, Sink, Stream
from benchyard.formats.testruns.unread import Unread, in_xml, unknown_dialect, unread_in
from benchyard.formats.testruns.xml_stream import Malformed
from benchyard.formats.text import plain_lines
from benchyard.model.cases import Case
from benchyard.model.measurement import Problem

_SNIFFED = 1 << 16
_SNIFFED_IN_A_LOG = 1 << 22  # tests may print a lot before their runner prints its JSON
_IN_EMPTY_JUNIT = {
    *("testsuites", "testsuite", "testrun"),
    *("properties", "property", "systemout", "systemerr"),
}


class Output(Protocol):
    """Where a report's cases go."""

    def add(self, rows: list[Case]) -> None: ...

    def restart(self) -> None:
        """Forgets what this report has given so far."""


@dataclass(frozen=True)
class Read:
    """What came of reading one file. `format` is None for a file that no reader takes."""

    format: str | None
    entries: int = 0
    problems: tuple[Problem, ...] = ()
    unread: Unread | None = None
    """It is a report all the same, as its one problem says."""


def read_report(stream: Stream, label: str, output: Output, repeats: Repeats | None = None) -> Read:
    """Streams a report's cases to `output`. A fault of the file is returned as a problem."""
    reading = _Reading(stream, label, output, repeats)
    unread = None
    try:
        unread = reading.run()
    except FormatError as error:
        reading.sink.problem("unreadable", str(error))
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        why = getattr(error, "strerror", None) or error
        reading.sink.problem("unreadable", f"it cannot be read: {why}")
    if unread:
        return Read(None, 0, (Problem("unreadable", label, unread.message),), unread)
    sink = reading.sink
    sink.flush(is_end=True)
    if reading.format and not sink.entries and not sink.problems:
        sink.problem("nothing", "it has no tests; if that is meant, set allow-empty")
    return Read(reading.format, sink.entries, tuple(sink.problems))


class _Reading:
    """Tries the readers on one file. What they have read outlasts an error."""

    def __init__(self, stream: Stream, label: str, output: Output, repeats: Repeats | None) -> None:
        self._stream = stream
        self._output = output
        self._repeats = repeats
        self.sink = Sink(label, output.add, repeats)
        self.format: str | None = None

    def run(self) -> Unread | None:
        """Reads the file. Returns what it is instead, if it is a report that no reader takes."""
        stream = self._stream
        start = self._start(_SNIFFED)
        if not start.strip("\0 \t\r\n"):
            raise FormatError("it is empty")
        text = plain_lines(start.replace("\r", ""))
        is_read = any(map(self._read, formats_of(start, text, stream)))
        if is_read and (self.sink.entries or self.sink.problems):
            return None
        if root := xml_root_of(start, text):
            if is_read and self._is_empty_xml():
                return None
            return unread_in(text, stream) or unknown_dialect(root.name, stream)
        if is_read:
            return None
        if not text.lstrip().startswith(("<", "{")):
            more = plain_lines(self._start(_SNIFFED_IN_A_LOG))
            if len(more) > len(start) and any(map(self._read, json_formats_of(more, stream))):
                return None
        return unread_in(text, stream)

    def _start(self, size: int) -> str:
        with closing(self._stream.chunks(size)) as chunks:
            return next(chunks, "")

    def _read(self, found: Format) -> bool:
        """Runs a reader, and says whether the file has its format."""
        self.format = found.name
        try:
            found.read(self.sink, False)
        except Malformed:
            self._restart()
            found.read(self.sink, True)
        except OtherFormat:
            self._restart()
            self.format = None
        return self.format is not None

    def _restart(self) -> None:
        self._output.restart()
        self.sink = Sink(self.sink.label, self._output.add, self._repeats)

    def _is_empty_xml(self) -> bool:
        """Whether XML that gave no case has none, rather than cases in another dialect."""
        survey = in_xml.survey(self._stream)
        if survey.has_tests or survey.has_outcome:
            return False
        return self.format != "junit" or survey.tags <= _IN_EMPTY_JUNIT

"""Test reports: a stream in, batches of cases out. The format is recognised from the content."""

import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from benchyard.formats.reader import FormatError
from benchyard.formats.testruns import dotnet, go_json, json_reports, junit, tap
from benchyard.formats.testruns.source import Repeats, Sink, Stream
from benchyard.formats.testruns.xml_stream import Malformed, root_in
from benchyard.formats.text import plain_lines
from benchyard.model.cases import Case
from benchyard.model.measurement import Problem

TRIED = "JUnit, TRX, NUnit, xUnit.net, go test -json, TAP, CTRF and GoogleTest's JSON"

_SNIFFED = 1 << 16
_ROOTS = frozenset((*junit.ROOTS, *dotnet.ROOTS))
_TAP = re.compile(r"^(TAP version \d+|1\.\.\d+\b.*|(not )?ok \d+\b(?!\.).*)$", re.MULTILINE)
_GO_EVENT = re.compile(r'^\{"(Time|Action|ImportPath|Package)".{0,2000}$', re.MULTILINE)
_GOOGLE_TEST_SUITES = re.compile(r'"testsuites"\s*:\s*\[')
_CTRF_RESULTS = re.compile(r'"results"\s*:\s*\{')
_CTRF_KEY = re.compile(r'"(tool|tests|reportFormat)"\s*:')


class _Format(NamedTuple):
    name: str
    read: Callable[[Sink, bool], None]
    """Reads the report into the sink. The flag says to mend broken XML."""


class Output(Protocol):
    """Where a report's cases go."""

    def add(self, rows: list[Case]) -> None: ...

    def restart(self) -> None:
        """Forgets what this report has given so far."""


@dataclass(frozen=True)
class Read:
    """What came of reading one file. `format` is None for a file that is no report."""

    format: str | None
    entries: int = 0
    problems: tuple[Problem, ...] = ()


def read_report(stream: Stream, label: str, output: Output, repeats: Repeats | None = None) -> Read:
    """Streams a report's cases to `output`. A fault of the file is returned as a problem."""
    kind = None
    sink = Sink(label, output.add, repeats)
    try:
        with closing(stream.chunks(_SNIFFED)) as chunks:
            start = next(chunks, "")
        if not start.strip("\0 \t\r\n"):
            return Read(None, 0, (Problem("unreadable", label, "it is empty"),))
        found = _recognise(start, stream)
        if not found:
            return Read(None)
        kind = found.name
        try:
            found.read(sink, False)
        except Malformed:
            output.restart()
            sink = Sink(label, output.add, repeats)
            found.read(sink, True)
    except FormatError as error:
        sink.problem("unreadable", str(error))
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        sink.problem(
            "unreadable", f"it cannot be read: {getattr(error, 'strerror', None) or error}"
        )
    sink.flush(is_end=True)
    if kind and not sink.entries and not sink.problems:
        sink.problem("nothing", "it has no tests; if that is meant, set allow-empty")
    return Read(kind, sink.entries, tuple(sink.problems))


def _recognise(start: str, stream: Stream) -> _Format | None:
    """The format of a file that begins with `start`, if it is a report."""
    text = plain_lines(start.replace("\r", ""))
    is_json = text.lstrip().startswith("{")
    if not text.lstrip().startswith("<"):
        if _GO_EVENT.search(text) and '"Action"' in text:
            return _Format("go-json", lambda sink, _: go_json.read(stream, sink))
        if _TAP.search(text) and not is_json:
            return _Format("tap", lambda sink, _: tap.read(stream, sink))
        if _GOOGLE_TEST_SUITES.search(text):
            return _Format(
                "gtest-json", lambda sink, _: json_reports.read_google_test(stream, sink)
            )
        if _CTRF_RESULTS.search(text) and _CTRF_KEY.search(text):
            return _Format("ctrf", lambda sink, _: json_reports.read_ctrf(stream, sink))
    return None if is_json else _recognise_xml(start, stream)


def _recognise_xml(start: str, stream: Stream) -> _Format | None:
    root = root_in(start, _ROOTS)
    if not root:
        return None
    if root.name in junit.ROOTS:
        return _Format("junit", lambda sink, mend: junit.read(stream, root.offset, sink, mend=mend))
    # Maven and .NET each have an `<assembly>` file of another kind.
    is_other = root.name == "assembly" and not re.search(r"<test\b| total=", start)
    if root.name in dotnet.ROOTS and not is_other:
        return _Format("dotnet", lambda sink, mend: dotnet.read(stream, root, sink, mend=mend))
    return None

"""Test reports: a stream in, batches of cases out. The format is recognised from the content."""

import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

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


class Output(Protocol):
    def add(self, rows: list[Case]) -> None: ...

    def restart(self) -> None:
        """Forgets what this report has given so far."""


@dataclass(frozen=True)
class Read:
    """`format` is None for a file that is no report."""

    format: str | None
    entries: int = 0
    problems: tuple[Problem, ...] = ()


def read_report(stream: Stream, label: str, output: Output, repeats: Repeats | None = None) -> Read:
    kind, sink = None, Sink(label, output.add, repeats)
    try:
        with closing(stream.chunks(_SNIFFED)) as chunks:
            start = next(chunks, "")
        if not start.strip("\0 \t\r\n"):
            return Read(None, 0, (Problem("unreadable", label, "it is empty"),))
        if not (found := _reader(start, stream)):
            return Read(None)
        kind, reader = found
        try:
            reader(sink, False)
        except Malformed:
            output.restart()
            sink = Sink(label, output.add, repeats)
            reader(sink, True)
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


def _reader(start: str, stream: Stream) -> tuple[str, Callable[[Sink, bool], None]] | None:
    text = plain_lines(start.replace("\r", ""))
    is_markup = text.lstrip().startswith("<")
    if not is_markup:
        if (
            re.search(r'^\{"(Time|Action|ImportPath|Package)".{0,2000}$', text, re.MULTILINE)
            and '"Action"' in text
        ):
            return "go-json", lambda sink, _: go_json.read(stream, sink)
        if _TAP.search(text) and not text.lstrip().startswith("{"):
            return "tap", lambda sink, _: tap.read(stream, sink)
        if re.search(r'"testsuites"\s*:\s*\[', text):
            return "gtest-json", lambda sink, _: json_reports.read_google_test(stream, sink)
        if re.search(r'"results"\s*:\s*\{', text) and re.search(
            r'"(tool|tests|reportFormat)"\s*:', text
        ):
            return "ctrf", lambda sink, _: json_reports.read_ctrf(stream, sink)
    if text.lstrip().startswith("{") or not (root := root_in(start, _ROOTS)):
        return None
    name, offset = root
    if name in junit.ROOTS:
        return "junit", lambda sink, mend: junit.read(stream, offset, sink, mend=mend)

    def read_dotnet(sink: Sink, mend: bool) -> None:
        classes = dotnet.classes_in(stream, offset, mend=mend) if name == dotnet.TRX_ROOT else {}
        dotnet.Reader(sink, classes).read(stream, offset, mend=mend)

    # Maven and .NET each have an `<assembly>` file of another kind.
    is_other = name == "assembly" and not re.search(r"<test\b| total=", start)
    return ("dotnet", read_dotnet) if name in dotnet.ROOTS and not is_other else None

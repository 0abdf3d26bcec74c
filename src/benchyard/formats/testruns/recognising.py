"""Tells from the start of a file which readers to try on it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from benchyard.formats.testruns import (
    cppunit,
    dotnet,
    go_json,
    jest,
    json_reports,
    junit,
    libtest,
    playwright,
    tap,
)
from benchyard.formats.testruns.source import Sink, Stream
from benchyard.formats.testruns.xml_stream import Root, root_in

TRIED = (
    "JUnit, TRX, NUnit, xUnit.net, CppUnit, TAP, CTRF, "
    "and the JSON of go test, GoogleTest, jest, vitest, Playwright, libtest and nextest"
)

_ROOTS = frozenset((*junit.ROOTS, *dotnet.ROOTS))
_TAP = re.compile(r"^(TAP version \d+|1\.\.\d+\b.*|(not )?ok \d+\b(?!\.).*)$", re.MULTILINE)


class Format(NamedTuple):
    name: str
    position: int
    """Where its first sign is."""
    read: Callable[[Sink, bool], None]
    """Reads the report into the sink. The flag says to mend broken XML."""


class _JsonFormat(NamedTuple):
    name: str
    read: Callable[[Stream, Sink], None]
    sign: str
    second_sign: str


_JSON_FORMATS = (
    _JsonFormat("go-json", go_json.read, r'(?m)^\{"(Time|Action|ImportPath|Package)"', '"Action"'),
    _JsonFormat("gtest-json", json_reports.read_google_test, r'"testsuites"\s*:\s*\[', ""),
    _JsonFormat(
        "ctrf", json_reports.read_ctrf, r'"results"\s*:\s*\{', r'"(tool|tests|reportFormat)"\s*:'
    ),
    _JsonFormat(
        "jest",
        jest.read,
        r'"(num(Failed|Passed|Total)Test(Suite)?s|testResults)"\s*:',
        r'"(num(Failed|Passed|Total)Test(Suite)?s|assertionResults)"\s*:',
    ),
    _JsonFormat(
        "playwright",
        playwright.read,
        r'"config"\s*:\s*\{|"suites"\s*:\s*\[',
        r'"(configFile|forbidOnly|expectedStatus|unexpected)"\s*:|(?s:"suites"\s*:\s*\[\s*\],\s*"errors")',
    ),
    # Megabytes of cargo's own lines may come before the first test.
    _JsonFormat(
        "libtest",
        libtest.read,
        r'"type"\s*:\s*"(suite|test)"|"reason"\s*:\s*"(compiler|build)-',
        r'"event"\s*:\s*"(started|ok|failed)"|"reason"\s*:\s*"(compiler|build)-',
    ),
)


def formats_of(start: str, text: str, stream: Stream) -> list[Format]:
    """The formats that a file may have. `text` is its `start` as plain lines.

    The one whose sign comes first is the likeliest, as a test's output may quote any other.
    """
    found = []
    first = text.lstrip()[:1]
    if first != "<":
        found += json_formats_of(text, stream)
    if first not in ("<", "{") and (point := _TAP.search(text)):
        found.append(Format("tap", point.start(), lambda sink, _: tap.read(stream, sink)))
    root = xml_root_of(start, text)
    if root and (xml := _xml_format_of(root, start, stream)):
        found.append(xml)
    return sorted(found, key=lambda each: each.position)


def json_formats_of(text: str, stream: Stream) -> list[Format]:
    def format_at(position: int, known: _JsonFormat) -> Format:
        return Format(known.name, position, lambda sink, _: known.read(stream, sink))

    return [
        format_at(sign.start(), known)
        for known in _JSON_FORMATS
        if (sign := re.search(known.sign, text)) and re.search(known.second_sign, text)
    ]


def xml_root_of(start: str, text: str) -> Root | None:
    """A file's root, if a format with a reader has such a root."""
    root = None if text.lstrip().startswith("{") else root_in(start, _ROOTS)
    if not root or root.name not in _ROOTS:
        return None
    # Maven and .NET each have an `<assembly>` file of another kind.
    if root.name == "assembly" and not re.search(r"<test\b| total=", start):
        return None
    return root


def _xml_format_of(root: Root, start: str, stream: Stream) -> Format | None:
    at = root.offset
    if root.name in junit.ROOTS:
        return Format("junit", at, lambda sink, mend: junit.read(stream, at, sink, mend=mend))
    if root.name == cppunit.ROOT and cppunit.SIGN.search(start):
        return Format("cppunit", at, lambda sink, mend: cppunit.read(stream, at, sink, mend=mend))
    if dotnet.is_known_dialect(root, start):
        return Format("dotnet", at, lambda sink, mend: dotnet.read(stream, root, sink, mend=mend))
    return None

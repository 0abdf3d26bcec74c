"""The table that `deno bench` prints."""

import re
from collections.abc import Iterator

from benchyard.formats import deno
from benchyard.formats.console.headless import above_the_header
from benchyard.formats.console.mitata_rows import ROW, row_of
from benchyard.formats.reader import Found, Source, gathered
from benchyard.formats.twins import apart
from benchyard.model.measurement import Problem, Results

NAME = deno.NAME
HINT = deno.HINT

_HEADER = re.compile(r"[\s|]*benchmark[\s|]+time(/iter)? \(avg\)")
_FILE = re.compile(r"\s*(?P<url>(?:file|https?)://\S+)\s*")
_UNCAUGHT = "This error was not caught from a benchmark"


def is_denos(source: Source) -> bool:
    """Whether a table is Deno's. Its first versions differ from mitata only in naming the file."""
    if "time/iter (avg)" in source.text:
        return True
    lines = source.lines("time (avg)")
    return any(
        _FILE.fullmatch(line) or ("time (avg)" in line and "iter/s" in line) for line in lines
    )


def read(source: Source) -> Iterator[Results]:
    if not is_denos(source):
        return
    files: dict[str, list[Found]] = {}
    url = ""
    group = None
    error = ""
    is_in_table = False
    lines = source.lines("(avg)")
    for number, line in enumerate(lines, 1):
        if file := _FILE.fullmatch(line):
            url = file["url"]
            group = None
        elif _HEADER.match(line):
            is_in_table = True
        elif line.startswith("error: "):
            error = line.removeprefix("error: ").strip()
        elif line.startswith(_UNCAUGHT):  # a file that does not load is not announced
            message = f"a file failed outside its benchmarks: {error}"
            files.setdefault(url, []).append(Problem("error", "deno bench", message))
        elif not is_in_table:
            continue
        elif row := row_of(line, number, deno.prefix_of(url, group)):
            files.setdefault(url, []).append(row)
        elif line.startswith("group "):
            group = line.removeprefix("group ").strip()
    if headless := above_the_header(lines, _HEADER, ROW):
        yield gathered(headless)
    for url, found in files.items():
        yield gathered(apart(found), deno.folder_of(url))

"""A test run as JSON Lines of flat rows. schemas/tests.schema.json defines them.

A run is two objects: its summary, which is all that history needs, and its cases.
"""

import json
import re
from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

from benchyard.model.cases import STATUSES, Case, Counts, Detail, Group, Span, TestCase, TestRun
from benchyard.model.measurement import Problem
from benchyard.model.run import Ref, from_iso, iso
from benchyard.model.runfile import FORMAT_VERSION, MARKER, RunFileError, parse_row

_COUNTS = tuple(vars(Counts()))
_FETCHED_ID = re.compile(r"\d+-\d+")


def _line(run: TestRun, **row: Any) -> str:
    shared = {
        "run_id": run.id,
        "suite": run.suite,
        "commit": run.commit,
        "commit_time": None if run.commit_time is None else iso(run.commit_time),
        "ref_kind": run.ref.kind,
        "ref": run.ref.name,
        "outcome": run.outcome,
    }
    return json.dumps({MARKER: FORMAT_VERSION, **row, **shared}, separators=(",", ":")) + "\n"


def _header(run: TestRun, rows: int) -> str:
    origin = {"owner": run.owner, "reporters": run.reporters, "uploads": run.uploads}
    return _line(
        run,
        row="tests",
        rows=rows + 1,
        url=run.url,
        has_cases=run.has_cases,
        **vars(run.counts),
        **{name: value for name, value in origin.items() if value},
    )


def _fields(case: TestCase) -> dict[str, Any]:
    return {**case._asdict(), "status": STATUSES[case.status]}


def encode_summary(run: TestRun) -> Iterator[str]:
    yield _header(run, len(run.notable) + len(run.groups) + len(run.spans) + len(run.problems))
    yield from (_line(run, row="notable", **_fields(case)) for case in run.notable)
    yield from (_line(run, row="group", **group._asdict()) for group in run.groups)
    yield from (_line(run, row="span", **span._asdict()) for span in run.spans)
    yield from (_line(run, row="problem", **vars(problem)) for problem in run.problems)


def encode_cases(run: TestRun, batches: Iterable[tuple[str, str, list[Case]]]) -> Iterator[str]:
    """The text of a run's cases. Each batch is a configuration, a source and its cases.

    The rows are put together by hand, as `json.dumps` is ten times slower.
    """
    yield _header(run, run.counts.tests)
    for config, source, rows in batches:
        start = _line(run, row="case", config=config, source=source).removesuffix("}\n")
        yield "".join(
            [
                f'{start},"group":{quoted(group)},"name":{quoted(name)},'
                f'"status":"{STATUSES[status]}","seconds":{seconds},"attempts":{attempts}'
                f"{_detail_fields(detail) if detail else ''}}}\n"
                for group, name, status, seconds, attempts, detail in rows
            ]
        )


def _detail_fields(detail: Detail) -> str:
    message, text, file, line = detail
    if file and not (message or text):
        return f',"file":{quoted(file)},"line":{line}'
    return f',"message":{quoted(message)},"text":{quoted(text)},"file":{quoted(file)},"line":{line}'


def cases_named(lines: Iterable[str], names: Iterable[str]) -> Iterator[TestCase]:
    """The cases with these names among the lines of `encode_cases`. No other line is parsed."""
    wanted = set(map(quoted, names))
    for number, line in enumerate(lines, 1):
        _, _, from_the_name = line.partition(',"name":')
        name, _, _ = from_the_name.partition(',"status":')
        if name in wanted:
            yield case_in(parse_row(line, number))


def rows_in(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """An object's rows, the header first. Raises `RunFileError` at the end if it is not whole."""
    count = 0
    header: dict[str, Any] = {}
    for count, line in enumerate(lines, 1):
        row = parse_row(line, count)
        if count == 1:
            header = row
        yield row
    if header.get("row") != "tests" or header.get("rows") != count:
        raise RunFileError(f"its header counts {header.get('rows')} rows but it has {count}")


def case_in(row: dict[str, Any]) -> TestCase:
    known = {name: row[name] for name in TestCase._fields if name in row}
    return TestCase(**{**known, "status": STATUSES.index(row["status"])})


def spooled(case: TestCase) -> Case:
    """A case as `encode_cases` takes it."""
    detail = (case.message, case.text, case.file, case.line)
    has_detail = any(detail)
    return (
        case.group,
        case.name,
        case.status,
        case.seconds,
        case.attempts,
        detail if has_detail else None,
    )


def decode_summary(rows: Iterable[dict[str, Any]]) -> TestRun:
    header, *body = rows
    notable = tuple(case_in(row) for row in body if row["row"] == "notable")
    # A fetched run that does not name its reporters has at least some as its cases' sources.
    sources = {case.source for case in notable} if _FETCHED_ID.fullmatch(header["run_id"]) else ()
    return TestRun(
        id=header["run_id"],
        suite=header["suite"],
        outcome=header["outcome"],
        counts=Counts(*(header[name] for name in _COUNTS)),
        notable=notable,
        groups=tuple(
            Group(row["config"], row["group"], row["tests"], row["seconds"])
            for row in body
            if row["row"] == "group"
        ),
        problems=tuple(
            Problem(r["kind"], r["subject"], r["message"]) for r in body if r["row"] == "problem"
        ),
        commit=header["commit"],
        commit_time=from_iso(header["commit_time"]),
        ref=Ref(header["ref_kind"], header["ref"]),
        url=header.get("url"),
        has_cases=header["has_cases"],
        owner=header.get("owner"),
        reporters=tuple(header.get("reporters") or sorted(sources)),
        uploads=header.get("uploads", len(sources)),
        spans=tuple(
            Span(row["config"], row["group"], row["seconds"], row["start_seconds"])
            for row in body
            if row["row"] == "span"
        ),
    )

"""The JSON of `vitest bench`."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from benchyard.formats.reader import (
    Source,
    at,
    gathered,
    items_of,
    list_of,
    measured,
    name_at,
    number,
    numbers,
    rows_of,
    text_at,
)
from benchyard.formats.twins import apart
from benchyard.model.measurement import Measurement, Problem, Results

NAME = "vitest"
HINT = "vitest bench --run --outputJson FILE; from version 5, --reporter=json --outputFile FILE"


class _Group(NamedTuple):
    title: str
    rows: Any


def read(source: Source) -> Iterator[Results]:
    for document in source.json.values:
        for file in rows_of(document, "files") or ():
            if any("benchmarks" in group for group in rows_of(file, "groups") or ()):
                yield _of_a_file(file)
        files = rows_of(document, "testResults") or []
        tests = [(file, test) for file in files for test in rows_of(file, "assertionResults") or ()]
        if any(test.get("benchmarks") for _, test in tests):
            yield from (_of_a_test(file, test) for file, test in tests)
            yield gathered(_failures_outside_tests(files))
        older = [_Group(title, rows) for title, rows in items_of(at(document, "testResults"))]
        if any(at(row, "hz") for group in older for row in list_of(group.rows)):
            yield gathered(apart(_measurements(older)))


def _of_a_file(file: dict[str, Any]) -> Results:
    """A file's benchmarks, with its project as their origin."""
    groups = [
        _Group(text_at(group, "fullName") or "", group.get("benchmarks"))
        for group in file["groups"]
    ]
    # A title begins with the file's path in its project, which two projects may share.
    path_in_project, _, _ = groups[0].title.partition(" > ")
    path = (text_at(file, "filepath") or "").replace("\\", "/")
    _, _, project = path.removesuffix(path_in_project).rstrip("/").rpartition("/")
    return gathered(apart(_measurements(groups)), project or None)


def _of_a_test(file: dict[str, Any], test: dict[str, Any]) -> Results:
    """A test's benchmarks, as version 5 reports them. It gives only full paths."""
    path = PureWindowsPath(text_at(file, "name") or "")
    if test.get("status") == "failed":
        return gathered(
            [Problem("error", f"{path.name} > {text_at(test, 'fullName')}", "it failed")]
        )
    groups = [
        _Group(
            " > ".join(filter(None, (path.name, text_at(group, "name")))),
            [
                {
                    "name": at(task, "name"),
                    "mean": at(task, "latency", "mean"),
                    "hz": at(task, "throughput", "mean"),
                }
                for task in list_of(at(group, "tasks"))
                if not at(task, "fromStore")  # an earlier run's result, shown by `bench.from`
            ],
        )
        for group in list_of(test.get("benchmarks"))
    ]
    return gathered(apart(_measurements(groups)), path.parent.name or None)


def _failures_outside_tests(files: list[dict[str, Any]]) -> Iterator[Problem]:
    """The files of version 5 that did not load, or in which a hook failed."""
    for file in files:
        statuses = [test.get("status") for test in rows_of(file, "assertionResults") or ()]
        if file.get("status") == "failed" and "failed" not in statuses:
            name = PureWindowsPath(text_at(file, "name") or "").name
            why, _, _ = (text_at(file, "message") or "a hook failed").partition("\n")
            yield Problem("error", name, f"it failed outside any test: {why}")


def _measurements(groups: list[_Group]) -> Iterator[Measurement | Problem]:
    for title, rows in groups:
        for row in list_of(rows):
            name = " > ".join(filter(None, (title, name_at(row, "name"))))
            # Not the median, which older versions lack and which is one tick for a quick function.
            mean = number(row.get("mean"), f"the mean of {name}")
            if mean is None:
                yield Problem("error", name, "it has no result")
                continue
            yield measured(name, "ms", numbers(row.get("samples"), name), value=mean)
            if rate := numbers(row.get("hz"), f"hz of {name}"):
                yield measured(name, "hz", rate)

"""Writes cases as a CTRF report, from which they are read back unchanged."""

from collections.abc import Iterable
from typing import Any

from benchyard.model.cases import FLAKY, STATUSES, Case

_MILLISECONDS_PER_SECOND = 1000


def as_ctrf(cases: Iterable[Case]) -> dict[str, Any]:
    return {"results": {"tool": {"name": "benchyard"}, "tests": list(map(_test, cases))}}


def _test(case: Case) -> dict[str, Any]:
    group, name, status, seconds, attempts, detail = case
    message, text, file, line = detail or ("", "", "", 0)
    test = {
        "suite": group,
        "name": name,
        "status": "passed" if status == FLAKY else STATUSES[status],
        "duration": seconds * _MILLISECONDS_PER_SECOND,
        "flaky": status == FLAKY,
        "retries": attempts - 1,
    }
    known = {"message": message, "trace": text, "filePath": file, "line": line}
    return test | {key: value for key, value in known.items() if value}

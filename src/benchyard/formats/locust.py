"""What `locust --json` prints, and what Locust's other forms share with it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from benchyard.formats.reader import Found, Source, gathered, list_of, measured, number, text_at
from benchyard.model.measurement import Problem, Results

NAME = "locust"
HINT = "locust --headless --csv NAME, then NAME_stats.csv"

ALL_REQUESTS = "Aggregated"


class Stats(NamedTuple):
    """The figures of one kind of request. Times are in milliseconds, and None is unknown."""

    requests: float | None
    failures: float | None
    mean: float | None
    requests_per_second: float | None = None
    failures_per_second: float | None = None
    percentiles: Mapping[str, float | None] = {}


def read(source: Source) -> Iterator[Results]:
    for document in source.json.values:
        rows = [row for row in list_of(document) if isinstance(row, dict)]
        if any({"num_requests", "total_response_time"} <= row.keys() for row in rows):
            seconds = _duration(rows)
            yield gathered(item for row in rows for item in _row(row, seconds))


def _duration(rows: list[dict[str, Any]]) -> float:
    """The seconds of the whole run, over which Locust takes each row's rates."""
    keys = ("start_time", "last_request_timestamp")
    times = [time for row in rows for key in keys if (time := number(row.get(key), key))]
    return max(times, default=0) - min(times, default=0)


def _row(row: dict[str, Any], seconds: float) -> Iterator[Found]:
    name = name_of(text_at(row, "method") or "", text_at(row, "name") or "")
    requests, failures, untimed, total = (
        number(row.get(key), f"{key} of {name}") or 0.0
        for key in ("num_requests", "num_failures", "num_none_requests", "total_response_time")
    )
    stats = Stats(
        requests, failures, total / (requests - untimed) if requests - untimed >= 1 else None
    )
    if seconds >= 1:
        stats = stats._replace(
            requests_per_second=requests / seconds,
            failures_per_second=failures / seconds,
        )
    return measurements_of(name, stats)


def name_of(method: str, name: str) -> str:
    """`GET /cart`. Old versions call the row of all requests `Total`."""
    if method in ("", "None"):
        return ALL_REQUESTS if name in ("Total", "") else name
    return f"{method} {name}".strip()


def measurements_of(name: str, stats: Stats) -> Iterator[Found]:
    """The mean time and the rates. Percentiles are not judged: Locust rounds them to two digits."""
    if stats.requests == 0:
        yield f"{name} had no requests"
    elif stats.requests and stats.failures == stats.requests:
        yield Problem("error", name, "all its requests failed")
    elif stats.mean is None:
        yield Problem("error", name, "it has no response time")
    else:
        yield measured(name, "ms", [stats.mean])
        rates = {"Requests/s": stats.requests_per_second, "Failures/s": stats.failures_per_second}
        for unit, rate in rates.items():
            if rate is not None:
                yield measured(name, unit, [rate], metric=unit)
        for metric, time in stats.percentiles.items():
            if time is not None:
                yield measured(name, "ms", [time], metric=metric, better=None)

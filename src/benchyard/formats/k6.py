"""k6's summary in JSON, from --summary-export or from `handleSummary`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from benchyard.formats.reader import (
    FormatError,
    Found,
    Source,
    at,
    gathered,
    items_of,
    list_of,
    measured,
    number,
    text_at,
)
from benchyard.model.measurement import Better, Results
from benchyard.model.units import counts_mishaps, words_of

NAME = "k6"
HINT = "k6 run --summary-export FILE"

_OWN_TIMES = re.compile(
    r"http_req_\w+|(iteration|group|grpc_req|ws_session)_duration|ws_(connecting|ping)"
    r"|browser_http_req_duration|browser_web_vital_(fcp|fid|inp|lcp|ttfb)"
)
_REQUESTS = "http_req_duration"
_ITERATIONS = "iterations"
# These are mostly microseconds of noise, so they are unjudged metrics of the request's duration.
_PHASES = re.compile(r"http_req_(blocked|connecting|tls_handshaking|sending|receiving)")
_RATES = {"http_reqs": "req/s", _ITERATIONS: "iter/s"}
_NO_RESULTS = re.compile(r"vus(_max)?|(browser_)?data_(sent|received)|checks_(total|failed)")
_TEXTS = ("name", "type", "contains")
_KINDS = ("trend", "counter", "rate", "gauge")
_SUCCESSES = frozenset(["checks", "success", "successful", "succeeded", "ok"])


class Metric(NamedTuple):
    """One of k6's metrics. `kind` is `trend`, `counter`, `rate` or `gauge`."""

    name: str
    kind: str
    values: Mapping[str, float]
    is_time: bool | None
    """None if the file does not say. Times are in milliseconds."""


def read(source: Source) -> Iterator[Results]:
    for document in source.json.values:
        metrics = _of_the_new_layout(document) or items_of(at(document, "metrics"))
        is_own = any(name in (_REQUESTS, "iteration_duration") for name, _ in metrics)
        if metrics and (is_own or at(document, "root_group") is not None):
            found = measurements_of([_metric(*each) for each in metrics], source.choices.unit)
            yield gathered((*found, *_crossed(metrics)), source.stem)


def _of_the_new_layout(document: Any) -> list[tuple[str, Any]]:
    """The metrics of --new-machine-readable-summary, by name, as the usual layout has them.

    It keeps the checks apart, and gives a counter no rate.
    """
    results = at(document, "results")
    listed = (*list_of(at(results, "metrics")), *list_of(at(results, "checks", "metrics")))
    metrics = {}
    for body in (each for each in listed if at(each, "contains")):
        name = (text_at(body, "name") or "").replace("checks_succeeded", "checks")
        metrics[name] = body
        if text_at(body, "type") == "counter":
            count = number(at(body, "values", "count"), f"count of {name}")
            seconds = number(at(document, "config", "duration"), "the test's duration")
            if count is not None and seconds:
                metrics[name] = {**body, "values": {"count": count, "rate": count / seconds}}
    return list(metrics.items())


def _metric(name: str, body: Any) -> Metric:
    given = at(body, "values") or body
    figures = (
        (key, number(raw, f"{key} of {name}"))
        for key, raw in items_of(given)
        if type(raw) in (int, float, str) and key not in _TEXTS
    )
    values = {key: value for key, value in figures if value is not None}
    contains = text_at(body, "contains")
    kind = text_at(body, "type") or _kind_of(values)
    if kind not in _KINDS:
        raise FormatError(f"the type of {name} is {kind!r}; pass the summary as k6 wrote it")
    if kind == "rate" and "value" in values:
        values["rate"] = values["value"]
    return Metric(name or "a metric", kind, values, contains == "time" if contains else None)


def _kind_of(values: Mapping[str, float]) -> str:
    if "passes" in values:
        return "rate"
    if "rate" in values:
        return "counter"
    return "gauge" if "value" in values else "trend"


def _crossed(metrics: Sequence[tuple[str, Any]]) -> Iterator[str]:
    """The export has `true` for a threshold that was crossed, and `handleSummary` has `ok`."""
    for name, body in metrics:
        for threshold, outcome in items_of(at(body, "thresholds")):
            if outcome is True or at(outcome, "ok") is False:
                yield f"{name} crossed its threshold in k6: {threshold}"


def measurements_of(metrics: Sequence[Metric], unit: str | None) -> Iterator[Found]:
    """A benchmark for each metric that can be judged. The others join one of those.

    `unit` is that of the user's own trends, if the file does not say whether they are times.
    """
    minor: list[Found] = []
    for metric in sorted(metrics, key=lambda metric: metric.name):
        name, kind, values, _ = metric
        stem, _, _ = name.partition("{")
        if _NO_RESULTS.fullmatch(stem):
            continue
        if _PHASES.fullmatch(name) and (centre := _centre(values)):
            minor.append(measured(_REQUESTS, "ms", [values[centre]], metric=name, better=None))
        elif kind == "trend":
            yield from _trend(metric, stem, unit)
        elif kind == "rate" and "rate" in values and (better := _better_share(stem)):
            yield measured(name, "%", [values["rate"] * 100], metric="rate", better=better)
        elif kind == "counter" and "rate" in values and stem in _RATES:
            yield measured(name, _RATES[stem], [values["rate"]], metric="rate", better="higher")
        elif kind == "counter" and "rate" in values and counts_mishaps(stem):
            yield measured(name, "1/s", [values["rate"]], metric="rate", better="lower")
        elif (value := values.get("rate", values.get("value", values.get("count")))) is not None:
            minor.append(measured(_ITERATIONS, "", [value], metric=name, better=None))
    yield from minor


def _centre(values: Mapping[str, float]) -> str | None:
    """The median, or the best that the user's `summaryTrendStats` left."""
    percentiles = (key for key in values if key.startswith("p("))
    return next(
        (key for key in ("med", "p(50)", "avg", *sorted(percentiles)) if key in values), None
    )


def _trend(metric: Metric, stem: str, given_unit: str | None) -> Iterator[Found]:
    name, _, values, is_time = metric
    centre = _centre(values)
    if not centre:
        yield f"{name} has no median or mean; add `med` to k6's summaryTrendStats"
        return
    unit = "ms" if is_time or (is_time is None and _OWN_TIMES.fullmatch(stem)) else ""
    if not unit and is_time is None:
        unit = given_unit or ""
        if not unit:
            yield "k6's export gives no unit for your own trends; use handleSummary, or give --unit"
    yield measured(name, unit, [values[centre]])
    if "p(95)" in values and centre != "p(95)":
        yield measured(name, unit, [values["p(95)"]], metric="p95")


def _better_share(name: str) -> Better | None:
    if counts_mishaps(name):
        return "lower"
    return "higher" if _SUCCESSES.intersection(words_of(name)) else None

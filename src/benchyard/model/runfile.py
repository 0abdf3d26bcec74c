"""A run as JSON Lines of flat rows: the run file and, gzipped, a store's object.

docs/store.md describes the format and schemas/run.schema.json defines it.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, fields
from functools import lru_cache
from typing import Any, NamedTuple

from benchyard.model.measurement import Measurement, Problem, Watch
from benchyard.model.profile import Cause, Count, Explanation
from benchyard.model.run import Hardware, Ref, Round, Run, from_iso, iso
from benchyard.model.schema import violation

FORMAT_VERSION = 1
MARKER = "benchyard"
_OF_TURNS = ("doubt", "turn_seconds", "repeat")  # in the header only where they are set
_LARGEST = 1e100  # as in the schema

Row = dict[str, Any]


class RunFileError(ValueError):
    """The text is not a whole run that this version can read."""


class NewerFormat(RunFileError):
    """The text was written by a later version, and nothing need be wrong with it."""


def encode(run: Run) -> bytes:
    body = list(_other_rows(run))
    header = {
        "row": "run",
        "rows": len(run.measurements) + len(body) + 1,
        **vars(run.hardware),
        "job": run.job,
        "url": run.url,
        "against": run.against,
        "dirty": run.dirty,
        "warnings": list(run.warnings),
        **{name: getattr(run, name) for name in _OF_TURNS if getattr(run, name)},
    }
    if run.same_program:
        header["same_program"] = True
    # In the header, since a release that does not know them would refuse a new kind of row.
    if run.counts:
        header["counts"] = list(map(asdict, run.counts))
    if run.explanations:
        header["explanations"] = list(map(asdict, run.explanations))
    rows = [_unclosed(header), *map(_measurement_row, run.measurements), *map(_unclosed, body)]
    end = f",{_json(_shared(run)).removeprefix('{')}\n"
    return "".join([row + end for row in rows]).encode()


_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def _unclosed(row: Row) -> str:
    """A row's JSON without its last brace, so that more fields can follow."""
    return _json({MARKER: FORMAT_VERSION, **row}).removesuffix("}")


def _measurement_row(item: Measurement) -> str:
    """A measurement's unclosed row. It is put together by hand, as an import writes millions."""
    start = _row_start(item.name, item.metric, item.unit, item.better)
    value = repr(item.value)
    samples = value if item.samples == (item.value,) else ",".join(map(repr, item.samples))
    if "n" in value or "n" in samples:  # nan or inf
        raise ValueError(f"{item.name} is not finite")
    disturbed = ',"disturbed":true' if item.disturbed else ""
    return f'{start},"value":{value},"samples":[{samples}]{disturbed}'


@lru_cache(maxsize=1 << 14)
def _row_start(name: str, metric: str, unit: str, better: str | None) -> str:
    row = {"row": "measurement", "name": name, "metric": metric, "unit": unit, "better": better}
    return _unclosed(row)


def _shared(run: Run) -> Row:
    """What every row repeats, so that a query needs no join."""
    return {
        "run_id": run.id,
        "suite": run.suite,
        "machine": run.machine,
        "commit": run.commit,
        "commit_time": None if run.commit_time is None else iso(run.commit_time),
        "ref_kind": run.ref.kind,
        "ref": run.ref.name,
        "hardware_class": run.hardware.hardware_class,
        "outcome": run.outcome,
    }


_SHARED = _shared(Run("id", "suite", "machine", "ok", ()))


def _other_rows(run: Run) -> Iterator[Row]:
    for problem in run.problems:
        yield {"row": "problem", **vars(problem)}
    for watch in run.watches:
        yield {"row": "watch", **vars(watch)}
    for number, pair in enumerate(run.rounds, 1):
        for side, items in (("base", pair.base), ("head", pair.head)):
            for item in items:
                yield {"row": "round", "round": number, "side": side, **item.as_json()}


def decode(text: str, *, strict: bool) -> Run:
    """Reads a run. `strict` holds each row to the schema, which is too slow for a baseline."""
    rows: list[Row] = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        rows.append(parse_row(line, number))
        fault = _fault(rows[-1], header=rows[0]) if strict else None
        if fault:
            raise RunFileError(f"line {number}: {fault}")
    if not rows or rows[0].get("row") != "run":
        raise RunFileError("it does not begin with a run's header row")
    if rows[0].get("rows") != len(rows):
        raise RunFileError(
            f"its header counts {rows[0].get('rows')} rows but it has {len(rows)}, "
            "so it was cut off or joined to another"
        )
    try:
        return _run(rows[0], rows[1:])
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise RunFileError(f"a field is missing or wrong ({error})") from None


_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'
_VALUE = re.compile(
    rb'\n\{"benchyard":1,"row":"measurement",("name":%s,"metric":%s,"unit":%s,"better":[^,]*),'
    rb'"value":([^,]*),"samples":\[[^\]]*\],("disturbed":true)?' % (_STRING, _STRING, _STRING)
)


class RunValues(NamedTuple):
    """A run's header, and a value for each series. A disturbed value is NaN."""

    run: Run
    series: tuple[Measurement, ...]
    """They may lack their values, and are the same object while a reader's runs share them."""
    values: list[float]


class ValueReader:
    """Reads a run's header and values alone, several times faster than `decode`."""

    def __init__(self) -> None:
        self._texts: tuple[bytes, ...] = ()
        self._kinds: tuple[Measurement, ...] = ()

    def read(self, data: bytes) -> RunValues:
        with suppress(KeyError, TypeError, ValueError):  # `decode` says what is wrong
            if found := self._by_pattern(data):
                return found
        run = decode(data.decode(errors="replace"), strict=False)
        values = [math.nan if item.disturbed else item.value for item in run.measurements]
        return RunValues(run, run.measurements, values)

    def _by_pattern(self, data: bytes) -> RunValues | None:
        """The values, if the file is laid out just as `encode` writes it."""
        rows = _VALUE.findall(data)
        header = parse_row(data[: data.index(b"\n")].decode(), 1)
        if not rows or header["rows"] != data.count(b"\n"):
            return None
        has_other_rows = header["rows"] > 1 + len(rows)
        if has_other_rows and len(rows) != data.count(b'"measurement"'):
            return None
        texts, numbers, disturbed = zip(*rows, strict=True)
        if texts != self._texts:
            self._kinds = tuple(map(_kind, texts))
            self._texts = texts
        if any(disturbed):
            numbers = tuple(b"nan" if is_disturbed else number for _, number, is_disturbed in rows)
        return RunValues(_run(header, []), self._kinds, list(map(float, numbers)))


@lru_cache(maxsize=1 << 16)
def _kind(text: bytes) -> Measurement:
    return _measurement({**json.loads(b"{%s}" % text), "value": 0, "samples": ()})


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON number")


_DECODER = json.JSONDecoder(parse_constant=_refuse)


def parse_row(line: str, number: int) -> Row:
    """One of our rows, in a format that this version reads. `number` is its line, for messages."""
    try:
        row = _DECODER.decode(line)
    except (ValueError, RecursionError):
        raise RunFileError(f"line {number} is cut off or is not JSON") from None
    if not isinstance(row, dict) or not isinstance(row.get(MARKER), int):
        raise RunFileError(f"line {number} is not a benchyard row")
    if row[MARKER] > FORMAT_VERSION:
        raise NewerFormat(
            f"it has format {row[MARKER]} and this benchyard reads up to {FORMAT_VERSION}; "
            "upgrade benchyard"
        )
    return row


def _fault(row: Row, header: Row) -> str | None:
    """How a row breaks the schema or disagrees with its header, if it does."""
    if row is header:
        return violation("run", row)
    if stray := [name for name in _SHARED if name not in row or row[name] != header[name]]:
        return f"its {stray[0]} is not the header's"
    # jsonschema is slow, and the rows of a store differ in little but names and numbers.
    shape = {**row, **_SHARED}
    samples = row["samples"] if isinstance(row.get("samples"), list) else []
    numbers = (row.get("value"), *samples)
    if samples and all(type(x) is float and abs(x) < _LARGEST for x in numbers):
        shape.update(value=0, samples=[0])
    if type(row.get("round")) is int and row["round"] > 0:
        shape["round"] = 1
    if type(row.get("name")) is str and row["name"]:
        shape["name"] = "name"
    return _shape_fault(json.dumps(shape))


@lru_cache(maxsize=1 << 15)
def _shape_fault(shape: str) -> str | None:
    return violation("run", json.loads(shape))


def _measurement(row: Row) -> Measurement:
    samples = tuple(map(float, row["samples"]))
    value = float(row["value"])
    disturbed = row.get("disturbed", False)
    return Measurement(
        row["name"], row["metric"], row["unit"], row["better"], value, samples, disturbed
    )


def _watch(row: Row) -> Watch:
    given = {each.name: row[each.name] for each in fields(Watch) if each.name in row}
    given.update({name: tuple(row.get(name, ())) for name in ("throttles", "foreign")})
    return Watch(**given)


def _count(given: Row) -> Count:
    base, head = (tuple(map(float, given[side])) for side in ("base", "head"))
    return Count(given["name"], base, head, given["least_threshold"])


def _explanation(given: Row) -> Explanation:
    causes = (Cause(*(each[f.name] for f in fields(Cause))) for each in given["causes"])
    return Explanation(given["name"], given["measure"], tuple(causes))


def _run(header: Row, body: list[Row]) -> Run:
    rounds: dict[int, dict[str, list[Measurement]]] = {}
    for row in body:
        if row["row"] == "round":
            sides = rounds.setdefault(row["round"], {"base": [], "head": []})
            sides[row["side"]].append(_measurement(row))
    time = header["commit_time"]
    return Run(
        id=header["run_id"],
        suite=header["suite"],
        machine=header["machine"],
        outcome=header["outcome"],
        measurements=tuple(_measurement(row) for row in body if row["row"] == "measurement"),
        commit=header["commit"],
        commit_time=None if time is None else from_iso(time),
        ref=Ref(header["ref_kind"], header["ref"]),
        hardware=Hardware(**{name: header.get(name) for name in vars(Hardware())}),
        job=header.get("job"),
        url=header.get("url"),
        problems=tuple(
            Problem(row["kind"], row["subject"], row["message"])
            for row in body
            if row["row"] == "problem"
        ),
        warnings=tuple(header["warnings"]),
        against=header.get("against"),
        dirty=header.get("dirty", False),
        same_program=header.get("same_program", False),
        counts=tuple(map(_count, header.get("counts", ()))),
        explanations=tuple(map(_explanation, header.get("explanations", ()))),
        **{name: header.get(name) for name in _OF_TURNS},
        watches=tuple(_watch(row) for row in body if row["row"] == "watch"),
        rounds=tuple(Round(tuple(r["base"]), tuple(r["head"])) for _, r in sorted(rounds.items())),
    )

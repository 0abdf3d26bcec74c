"""Sends a suite's history to LNT, with the `git_sha` that `plan --lnt-url` counts."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchyard.analysis.order import by_time, is_usable
from benchyard.errors import InputError
from benchyard.flows.exports.common import ExportProgress, Selection, secret
from benchyard.flows.options import one_of, option
from benchyard.flows.session import Session
from benchyard.git.repository import EVERYTHING, WHOLE_CLONE, Repository
from benchyard.model.config import Config
from benchyard.model.measurement import Measurement
from benchyard.model.run import Run, StoredRun, digest, iso
from benchyard.model.units import base_unit
from benchyard.services.lnt import MARK, LntSuite

_MARK_DIGITS = 24
_LONGEST_NAME = 256
_METRIC_BY_UNIT = {"s": "execution_time", "B": "mem_bytes"}  # in LNT's usual suite


@dataclass(frozen=True, kw_only=True)
class LntOptions:
    test_suite: str = option(str, "nts", "LNT: its suite.", metavar="NAME")
    order: str = option(
        one_of("count", "time"),
        "count",
        "LNT: order runs by the commit's `count` of first parents, which needs a whole clone, or "
        "by its `time`. Use the same in every export.",
    )


def send(
    url: str,
    options: LntOptions,
    selection: Selection,
    config: Config,
    progress: ExportProgress,
    session: Session,
) -> None:
    """Sends the selected runs that make history and that the server does not have."""
    server = LntSuite.at(url, options.test_suite)
    token = secret("LNT_AUTH_TOKEN")
    store = selection.store
    store.require()
    listed = selection.benchmark_runs()
    suites = sorted({run.suite for run in listed})
    if len(suites) != 1:
        raise InputError(
            "name one suite, since LNT would count them all as one; there are: "
            f"{', '.join(suites) or 'none'}"
        )
    runs = sorted((r for r in listed if config.makes_history(r.ref) and is_usable(r)), key=by_time)
    progress.skipped["runs that are broken, disturbed or no history"] = len(listed) - len(runs)
    orders = _orders(runs, options.order, session.repository)
    ordered = [run for run in runs if run.commit in orders]
    progress.skipped["runs of commits that this clone lacks"] = len(runs) - len(ordered)
    progress.due = [run.key for run in ordered]

    order_field, metrics = server.fields()
    machines = {run.machine for run in ordered}
    marks = {mark for name in machines for mark in server.marks(_short(name))}
    mark_of = _marks(ordered)
    missing = [run for run in ordered if mark_of[run.key] not in marks]
    progress.present = len(ordered) - len(missing)
    progress.due = [run.key for run in missing]
    for entry, run in zip(missing, store.read(missing), strict=True):
        if not (tests := _tests(run, metrics, progress.skipped)):
            progress.due.remove(entry.key)
            continue
        when = iso(entry.commit_time).removesuffix("Z")
        # The hardware goes with the run: LNT refuses a machine whose fields have changed.
        fields = {name: str(value) for name, value in vars(run.hardware).items() if value}
        fields |= {"git_sha": entry.commit, "start_time": when, "end_time": when}
        fields |= {order_field: str(orders[entry.commit]), MARK: mark_of[entry.key]}
        report = {"machine": {"name": _short(run.machine)}, "run": fields, "tests": tests}
        server.submit({"format_version": "2", **report}, token)
        progress.sent.append(entry.key)


def _marks(runs: list[StoredRun]) -> dict[str, str]:
    """The text by which a later export knows that LNT has a run, for each run's key.

    Of runs that share an id, all but the first are told apart by their keys.
    """
    marks: dict[str, str] = {}
    taken: set[tuple[str, str]] = set()
    for run in runs:
        mark = digest(run.suite, run.commit, run.id, length=_MARK_DIGITS)
        if (run.machine, mark) in taken:
            mark = digest(run.key, length=_MARK_DIGITS)
        taken.add((run.machine, mark))
        marks[run.key] = mark
    return marks


def _short(name: str) -> str:
    """Cuts a name that is too long for LNT. A digest keeps it apart from others."""
    if len(name) <= _LONGEST_NAME:
        return name
    ending = f"~{digest(name)}"
    return name[: _LONGEST_NAME - len(ending)] + ending


def _orders(runs: list[StoredRun], kind: str, repository: Repository) -> dict[str, int]:
    """The number by which LNT is to order each commit. One that the clone lacks has none."""
    if kind == "time":
        return {run.commit: run.commit_time for run in runs}
    found: dict[str, int] = {}
    if repository.top and not repository.is_shallow:
        for run in reversed(runs):  # the newest run's line holds most of the others
            if run.commit not in found and repository.resolve(run.commit):
                line = repository.first_parents(run.commit, EVERYTHING) or []
                found.update({commit: number for number, commit in enumerate(line[::-1], 1)})
    if runs and not found:
        raise InputError(
            "LNT's order is a count of commits, and no whole clone here has these. Set "
            f"order to `time`, or write{WHOLE_CLONE}"
        )
    return found


class _Metric(NamedTuple):
    """A metric of LNT's, and the factor from our unit to its."""

    name: str
    factor: float


def _metric_for(item: Measurement, metrics: Collection[str]) -> _Metric | None:
    """The metric of the same name among `metrics`, or else the one for this kind of value."""
    if item.metric in metrics:
        return _Metric(item.metric, 1.0)
    if item.better == "higher":
        return _Metric("score", 1.0) if "score" in metrics else None
    unit, factor = base_unit(item.unit)
    name = _METRIC_BY_UNIT.get(unit)
    return _Metric(name, factor) if name and name in metrics else None


def _tests(run: Run, metrics: Collection[str], skipped: Counter[str]) -> list[dict[str, Any]]:
    """A run's benchmarks as LNT's tests.

    Where several measurements fit one metric, the one with its name gets it, or else the first.
    """
    tests: dict[str, dict[str, Any]] = {}
    for item in sorted(run.measurements, key=lambda item: item.metric not in metrics):
        metric = _metric_for(item, metrics)
        if item.disturbed:
            skipped["disturbed measurements"] += 1
        elif not metric or metric.name in tests.get(item.name, ()):
            skipped[f"measurements of {item.metric}, for which LNT's suite has no metric"] += 1
        else:
            test = tests.setdefault(item.name, {"name": _short(item.name)})
            test[metric.name] = [sample * metric.factor for sample in item.samples]
    return list(tests.values())

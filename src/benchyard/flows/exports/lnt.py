"""A suite's history into LNT, with the `git_sha` that `plan --lnt-url` counts."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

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

_LONGEST_NAME = 256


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
    server = LntSuite.at(url, options.test_suite)
    token = secret("LNT_AUTH_TOKEN")
    store = selection.store
    store.require()
    listed = selection.benchmark_runs()
    if len(suites := sorted({run.suite for run in listed})) != 1:
        raise InputError(
            "name one suite, since LNT would count them all as one; there are: "
            f"{', '.join(suites) or 'none'}"
        )
    runs = sorted((r for r in listed if config.makes_history(r.ref) and is_usable(r)), key=by_time)
    progress.skipped["runs that are broken, disturbed or no history"] = len(listed) - len(runs)
    orders = _orders(runs, options.order, session.repository)
    progress.skipped["runs of commits that this clone lacks"] = sum(
        r.commit not in orders for r in runs
    )
    runs = [run for run in runs if run.commit in orders]
    progress.due = [run.key for run in runs]

    order_field, metrics = server.fields()
    marks = {mark for name in {run.machine for run in runs} for mark in server.marks(_short(name))}
    progress.present = len(runs) - len(runs := [r for r in runs if _mark(r) not in marks])
    progress.due = [run.key for run in runs]
    for entry, run in zip(runs, store.read(runs), strict=True):
        if not (tests := _tests(run, metrics, progress.skipped)):
            progress.due.remove(entry.key)
            continue
        when = iso(entry.commit_time).removesuffix("Z")
        # The hardware goes with the run: LNT refuses a machine whose fields have changed.
        fields = {name: str(value) for name, value in vars(run.hardware).items() if value}
        fields |= {"git_sha": entry.commit, "start_time": when, "end_time": when}
        fields |= {order_field: str(orders[entry.commit]), MARK: _mark(entry)}
        report = {"machine": {"name": _short(run.machine)}, "run": fields, "tests": tests}
        server.submit({"format_version": "2", **report}, token)
        progress.sent.append(entry.key)


def _mark(run: StoredRun) -> str:
    return digest(run.suite, run.commit, run.id, length=24)


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 13]}~{digest(name)}"


def _orders(runs: list[StoredRun], kind: str, repository: Repository) -> dict[str, int]:
    if kind == "time":
        return {run.commit: run.commit_time for run in runs}
    found: dict[str, int] = {}
    for run in reversed(runs) if repository.top and not repository.is_shallow else ():
        if run.commit not in found and repository.resolve(run.commit):
            line = repository.first_parents(run.commit, EVERYTHING) or []
            found.update({commit: number for number, commit in enumerate(line[::-1], 1)})
    if runs and not found:
        raise InputError(
            "LNT's order is a count of commits, and no whole clone here has these. Set "
            f"order to `time`, or write{WHOLE_CLONE}"
        )
    return found


def _place(item: Measurement) -> tuple[str, float] | None:
    """Among the metrics of LNT's usual suite, with the factor to its unit."""
    unit, factor = base_unit(item.unit)
    if item.better == "higher":
        return "score", 1.0
    name = {"s": "execution_time", "B": "mem_bytes"}.get(unit)
    return (name, factor) if name else None


def _tests(run: Run, metrics: Collection[str], skipped: Counter[str]) -> list[dict[str, Any]]:
    """A metric that LNT knows by name comes first. Then a benchmark's first of each kind."""
    tests: dict[str, dict[str, Any]] = {}
    for item in sorted(run.measurements, key=lambda item: item.metric not in metrics):
        place = (item.metric, 1.0) if item.metric in metrics else _place(item)
        if item.disturbed:
            skipped["disturbed measurements"] += 1
        elif not place or place[0] not in metrics or place[0] in tests.get(item.name, ()):
            skipped[f"measurements of {item.metric}, for which LNT's suite has no metric"] += 1
        else:
            test = tests.setdefault(item.name, {"name": _short(item.name)})
            test[place[0]] = [sample * place[1] for sample in item.samples]
    return list(tests.values())

"""List stored measurements, oldest commit first."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.order import in_commit_order
from benchyard.errors import InputError
from benchyard.flows.commits import branch_line
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.options import at_least, option, optional
from benchyard.flows.progress import Bars
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import (
    benchmark_history,
    config_option,
    describe_contents,
    existing_store,
    load_config,
    store_option,
)
from benchyard.model.measurement import Measurement
from benchyard.model.patterns import matches
from benchyard.model.run import StoredRun, iso
from benchyard.render import terminal
from benchyard.runner.machine import default_machine
from benchyard.store import Store

_NAMES_SUGGESTED = 3


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    config: str | None = config_option()
    suite: str = option(str, DEFAULT_SUITE, "The suite to list.")
    machine: str | None = optional(str, "The machine to list. By default this one's name.")
    name: str = option(str, "*", "Only benchmarks whose name matches.", metavar="PATTERN")
    branch: str | None = optional(str, "List this other branch's runs instead of the history.")
    last: int | None = optional(at_least(1), "Only the newest N runs.", metavar="N")


@dataclass(frozen=True)
class History(Outcome):
    """Runs are read as they are printed, so a long history needs little memory."""

    store: Store
    runs: list[StoredRun]
    pattern: str
    bars: Bars

    def _points(self) -> Iterator[tuple[StoredRun, Measurement]]:
        others: dict[str, None] = {}
        is_found = False
        for entry, run in zip(self.runs, self.store.read(self.runs), strict=True):
            for item in run.measurements:
                if matches(self.pattern, item.name):
                    is_found = True
                    yield entry, item
                else:
                    others[item.name] = None
        if others and not is_found:
            some = ", ".join(list(others)[:_NAMES_SUGGESTED])
            raise InputError(f"--name {self.pattern} matches no whole name. Some are: {some}")

    def json_lines(self) -> Iterator[dict[str, Any]]:
        if sys.stdout.isatty():  # the lines would run through the bar
            self.bars.are_shown = False
        for run, item in self._points():
            yield {
                **item.as_json(),
                "commit": run.commit,
                "commit_time": iso(run.commit_time),
                "run_id": run.id,
                "outcome": run.outcome,
                "hardware_class": run.hardware_class,
            }

    def text(self) -> str:
        rows = (
            (run.commit[:12], iso(run.commit_time), *terminal.measurement_cells(item))
            for run, item in self._points()
        )
        return terminal.table(("commit", "time", *terminal.MEASUREMENT_COLUMNS), rows)


def execute(options: Options, session: Session) -> History:
    machine = options.machine or default_machine()
    store = existing_store(options.store, session)
    runs = benchmark_history(store, options.suite, machine, load_config(options.config, session))
    if options.branch and options.branch != (session.repository.default_branch() or "main"):
        listed = store.listing(options.suite, machine, "branch")
        runs = [run for run in listed if run.ref.name == options.branch]
    if not runs:
        raise InputError(
            f"{store.address} has no history of suite {options.suite} on machine {machine}. "
            f"{describe_contents(store)}"
        )
    runs = in_commit_order(runs, branch_line(options.branch, runs, session.repository))
    if options.last:
        runs = runs[-options.last :]
    return History(store, runs, options.name, session.bars)

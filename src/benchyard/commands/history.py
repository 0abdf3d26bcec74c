"""List stored measurements, oldest commit first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.order import in_commit_order
from benchyard.errors import InputError
from benchyard.flows.benchmarks.evidence import describe_contents, history_runs
from benchyard.flows.changes.timeline import branch_line
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.options import at_least, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import ConfigOptions, StoreOptions, config_of, store_of
from benchyard.model.config import matches
from benchyard.model.measurement import Measurement
from benchyard.model.run import StoredRun, iso
from benchyard.render import terminal
from benchyard.runner.machine import default_machine
from benchyard.store import Store


@dataclass(frozen=True, kw_only=True)
class Options(ConfigOptions, StoreOptions):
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

    def _points(self) -> Iterator[tuple[StoredRun, Measurement]]:
        others, is_found = {}, False
        for entry, run in zip(self.runs, self.store.read(self.runs), strict=True):
            for item in run.measurements:
                if matches(self.pattern, item.name):
                    is_found = True
                    yield entry, item
                else:
                    others[item.name] = True
        if others and not is_found:
            raise InputError(
                f"--name {self.pattern} matches no whole name. Some are: {', '.join([*others][:3])}"
            )

    def json_lines(self) -> Iterator[dict[str, Any]]:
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
    store = store_of(options, session)
    store.require()
    runs = history_runs(store, options.suite, machine, config_of(options, session))
    if options.branch and options.branch != (session.repository.default_branch() or "main"):
        listed = store.listing(options.suite, machine, "branch")
        runs = [run for run in listed if run.ref.name == options.branch]
    if not runs:
        raise InputError(
            f"{store.address} has no history of suite {options.suite} on machine {machine}. "
            f"{describe_contents(store)}"
        )
    runs = in_commit_order(runs, branch_line(session.repository, options.branch, runs))
    return History(store, runs[-(options.last or len(runs)) :], options.name)

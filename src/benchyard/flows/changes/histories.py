"""Chooses the suites and machines of a store whose history a command looks at, and reads them."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchyard.analysis.changes.timeline import Timeline
from benchyard.errors import InputError
from benchyard.flows.changes.timeline import read_timeline
from benchyard.flows.options import comma_separated, lines, option, optional
from benchyard.flows.session import Session
from benchyard.flows.stores import benchmark_history, describe_contents, is_packed, open_tables
from benchyard.model.config import Config
from benchyard.model.run import StoredRun
from benchyard.render.words import plural
from benchyard.store import Store
from benchyard.store.tables import Tables


@dataclass(frozen=True, kw_only=True)
class HistoryOptions:
    suite: str | None = optional(str, "Only this suite.")
    machine: tuple[str, ...] = option(lines, "", "Only these machines, split by lines or commas.")
    branch: str | None = optional(str, "The branch to follow, if not the default one.")


def chosen_histories(
    store: Store, options: HistoryOptions, config: Config, session: Session
) -> list[list[StoredRun]]:
    """The runs that make history, for each chosen suite and machine that has some."""
    histories = (
        benchmark_history(store, suite, machine, config, options.branch)
        for suite, machine in _chosen(store, options, session)
    )
    return list(filter(None, histories))


def _chosen(store: Store, options: HistoryOptions, session: Session) -> list[tuple[str, str]]:
    """Each suite and machine to look at. A name that matches nothing is reported."""
    listed = {(run.suite, run.machine) for run in store.listing(options.suite)}
    known = {machine for _, machine in listed}
    wanted = set(comma_separated(options.machine, known))
    chosen = sorted(
        (suite, machine) for suite, machine in listed if not wanted or machine in wanted
    )
    if chosen and (typos := wanted - known):
        session.log.warning(
            f"There are no runs of {', '.join(sorted(typos))}. {describe_contents(store)}"
        )
    if options.branch and session.repository.top and not session.repository.find(options.branch):
        raise InputError(f"there is no branch {options.branch}")
    if not chosen:
        message = f"{store.address} has no such runs. {describe_contents(store)}"
        if not session.is_action:
            raise InputError(message)
        session.log.warning(message)
    return chosen


def timeline_of(
    store: Store,
    runs: Sequence[StoredRun],
    line: Sequence[str],
    last: int | None,
    session: Session,
    tables: Tables | None = None,
) -> Timeline | None:
    """Reads the runs of one suite and machine. Returns None if none is usable."""
    if not tables and is_packed(store, runs):
        tables = open_tables(store, session)
    timeline = read_timeline(tables or store, runs, line, last)
    if not timeline:
        return None
    session.log.info(
        f"Suite {timeline.suite} on {timeline.machine}: {len(timeline.columns)} series in "
        f"{plural(len(timeline.places), 'run')}"
    )
    if not timeline.is_whole:
        session.log.warning(
            "No clone here has these commits, so they are in order of time and no commit can "
            "be named. Run in the repository."
        )
    return timeline

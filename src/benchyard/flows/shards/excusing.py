"""Tells a plan which failures `collect` may let pass, so that their shards' jobs stay green."""

from dataclasses import replace

from benchyard.analysis.order import by_time
from benchyard.analysis.shards.balancing import key_of
from benchyard.analysis.testruns.flakiness import troubled
from benchyard.analysis.testruns.gate import Gate
from benchyard.analysis.testruns.quarantine import in_force
from benchyard.errors import ServiceError
from benchyard.flows.session import Session
from benchyard.flows.stores import load_config, testrun_history
from benchyard.flows.testruns.options import ReportOptions
from benchyard.flows.testruns.quarantine import today
from benchyard.model.config import Config
from benchyard.model.shards import Plan
from benchyard.store import Store
from benchyard.store.testruns import TestStore

_MOST_EXCUSABLE = 10_000


def with_excuses(
    plan: Plan,
    gate: Gate,
    store: Store | None,
    suite: str,
    options: ReportOptions,
    session: Session,
) -> Plan:
    """Gives a plan its gate, the quarantine's patterns, and the troubled tests of `suite`."""
    config = load_config(options.config, session)
    excusable: list[str] = []
    if store and gate != Gate():
        try:
            excusable = _troubled(store, suite, options.history.last, config)
        except ServiceError as error:
            session.log.warning(f"{error}\nA shard's job will fail for any failed test.")
    return replace(
        plan,
        fail_on=gate.fail_on,
        fail_on_flaky=gate.fail_on_flaky,
        excusable=tuple(excusable[:_MOST_EXCUSABLE]),
        quarantine=tuple(entry.test for entry in in_force(config.quarantine, today())),
    )


def _troubled(store: Store, suite: str, last: int, config: Config) -> list[str]:
    newest = sorted(testrun_history(store, suite, config), key=by_time)[-last:]
    keys = troubled(TestStore(store.backend).read(newest))
    return sorted({key_of(group, name) for _, group, name in keys})

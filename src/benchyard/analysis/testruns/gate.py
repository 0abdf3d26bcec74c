"""Decides whether a test run is red. `tests`, `shard` and `collect` all ask here."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchyard.analysis.testruns.triage import Failure, Kind, Triage
from benchyard.model.cases import FailOn
from benchyard.model.measurement import Problem


@dataclass(frozen=True)
class Gate:
    """Which failures the user wants to be red."""

    fail_on: FailOn = "any"
    fail_on_flaky: bool = True

    def excuse_for(self, failure: Failure) -> Kind | None:
        """What lets a failure pass, if anything does."""
        if failure.is_quarantined:
            return "quarantined"
        if failure.is_flake and not self.fail_on_flaky:
            return "known flaky"
        if failure.is_old and self.fail_on == "new":
            return "already failing"
        return None


@dataclass(frozen=True)
class Decision:
    is_red: bool
    reason: str = ""
    """A sentence, wherever the failures' kinds alone do not make it plain."""
    doubts: Sequence[Problem] = ()
    """Those that made it red."""


_PASSES = {
    "already failing": "fails in the same way on the base",
    "known flaky": "is a known flake",
    "quarantined": "is quarantined",
}


def decide(found: Triage, gate: Gate, doubts: Sequence[Problem] = ()) -> Decision:
    """Decides whether a run is red, and says why.

    `doubts` are signs that a failure has kept other tests from running, or hides another fault.
    They matter only where every failure would be let pass.
    """
    if found.run.problems:
        return Decision(is_red=True)
    excuses = [excuse for failure in found.failures if (excuse := gate.excuse_for(failure))]
    if len(excuses) < found.run.counts.failed:
        return Decision(is_red=True, reason=_why_red(found, gate))
    if not excuses:
        return Decision(is_red=False)
    if doubts:
        reason = "No failure is new, but this is red, since the failures may hide others."
        return Decision(is_red=True, reason=reason, doubts=doubts)
    grounds = " or ".join(text for kind, text in _PASSES.items() if kind in excuses)
    return Decision(is_red=False, reason=f"This passes, since each failed test {grounds}.")


def _why_red(found: Triage, gate: Gate) -> str:
    if found.new_count:
        if gate.fail_on == "new" and not found.base:
            return "There is no base to compare with, so every failure counts."
        return ""
    left = [failure for failure in found.failures if not gate.excuse_for(failure)]
    settings = []
    if any(failure.is_old for failure in left):
        settings.append("fail-on is any")
    if any(failure.is_flake for failure in left):
        settings.append("fail-on-flaky is on")
    return f"No failure is new. This is red since {' and '.join(settings)}."

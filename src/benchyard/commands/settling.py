"""Runs base and head in turns where history alone leaves a doubt."""

from dataclasses import replace

from benchyard.commands.evidence import Evidence
from benchyard.commands.measuring import Measurer, save
from benchyard.commands.session import Session
from benchyard.errors import BenchyardError
from benchyard.model.config import Config
from benchyard.model.run import Run


def settled(
    head: Run, evidence: Evidence, measurer: Measurer, config: Config, session: Session
) -> Run:
    """The run with paired rounds. If they cannot be had, history alone decides, with a warning."""
    report, base = evidence.report(head, config), evidence.base
    doubts = {
        row.name
        for row in report.rows
        if row.verdict in ("regressed", "inconclusive") and row.basis not in ("none", "disturbed")
    }
    is_usable = head.outcome in ("ok", "partial") and head.measurements and not head.against
    if not (base and is_usable and (doubts or report.runs_missing)):
        return head

    session.log.info(
        f"History alone does not settle this; running {base[:7]} and the head in turns"
    )
    try:
        turns = measurer.turns(base, config, None if report.runs_missing else doubts)
    except BenchyardError as error:
        warnings = [f"Base and head could not be run in turns: {error}"]
    else:
        new = [problem for problem in turns.head.problems if problem not in head.problems]
        warnings = [
            *turns.head.warnings,
            *(f"in the head's work tree, {problem}" for problem in new),
        ]
        if turns.rounds:
            head = replace(head, against=base, rounds=tuple(turns.rounds))
        else:
            warnings.append(
                "Base and head could not be run in turns, so history alone decides. Each starts "
                "from a fresh checkout: put the steps that build the benchmarks in the build input."
            )
    warnings = [warning for warning in warnings if warning not in head.warnings]
    for warning in warnings:
        session.log.warning(warning)
    head = replace(head, warnings=(*head.warnings, *warnings))
    save(head, measurer.path, session)
    return head

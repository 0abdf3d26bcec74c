"""Runs base and head in turns for what history alone has not cleared."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from benchyard.analysis.verdict.counts import measurement_of
from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.paired import PairedRounds, judge_rounds
from benchyard.analysis.verdict.report import Report
from benchyard.errors import BenchyardError
from benchyard.flows.benchmarks.evidence import Evidence
from benchyard.flows.benchmarks.measuring import Measurer
from benchyard.flows.benchmarks.pairing import UNPROVEN, Pairing
from benchyard.flows.benchmarks.recording import save
from benchyard.flows.session import Session
from benchyard.model.config import Config
from benchyard.model.run import Round, Run
from benchyard.render.words import plural
from benchyard.runner.trees.worktree import Tree
from benchyard.runner.turns import USUAL_SECONDS, Budget, Turns

# If nothing looks slower, the most seconds to wait for the usual number of rounds.
_PATIENCE_WITHOUT_A_SUSPECT = 600.0
_LONG_ROUNDS = 6


def settle(
    head: Run,
    evidence: Evidence,
    measurer: Measurer,
    scope: str,
    config: Config,
    session: Session,
) -> Run:
    """Adds paired rounds to the head, or the reason why those that it needs cannot be had.

    `scope` is the value of `settle`.
    """
    is_usable = head.outcome in ("ok", "partial") and head.measurements and not head.against
    if not (evidence.base and is_usable):
        return head
    base = evidence.base
    report = evidence.report(head, config)
    head = replace(head, repeat=measurer.repeat(base))
    if budget := _budget_for(report, scope, measurer, config):
        if budget.only is None:
            count = len(report.rows) - report.count("missing")
        else:
            count = len(budget.only)
        session.log.info(
            f"History alone does not settle {plural(count, 'benchmark')}; "
            f"running {base[:7]} and the head in turns"
        )
        try:
            pairing = measurer.programs.pairing()
            with pairing.trees(base) as trees:
                paired, changed = _in_turns(head, base, report, budget, pairing, trees, config)
                examiner = measurer.examiner(pairing, config)
                paired = examiner.examine(
                    paired, trees, changed, lambda run: evidence.report(run, config).findings
                )
            for warning in paired.warnings[len(head.warnings) :]:
                session.log.warning(warning)
            head = paired
        except BenchyardError as error:
            head = replace(head, doubt=f"{UNPROVEN}: {error}")
    save(head, measurer.path, session)
    return head


def _budget_for(report: Report, scope: str, measurer: Measurer, config: Config) -> Budget | None:
    """Chooses the benchmarks to run in turns. Returns None if there are none."""
    counts_all = measurer.examining.count == "always"
    if scope == "none" and not counts_all:
        return None
    judged = [row for row in report.rows if row.basis not in ("none", "disturbed", "limit")]
    suspects = {row.name for row in judged if row.verdict == "regressed" or row.is_suspect}
    wanted = {row.name for row in judged if row.verdict in ("regressed", "inconclusive")}
    if scope == "all":
        wanted |= {name for name, item in report.uncleared.items() if item.basis != "disturbed"}
    if scope == "all" and measurer.examining.count == "auto":
        wanted |= {row.name for row in judged if _count_could_convict(row, config)}
    if scope == "all" and wanted:  # the turns take place anyway
        wanted |= {row.name for row in judged if _is_cleared_by_luck(row)}
    if measurer.has_overlay:
        wanted |= {row.name for row in report.rows if row.verdict == "new"}
    # A history that ends before the base cannot know what main has gained since.
    needs_all = counts_all or report.runs_missing or (scope == "all" and report.unmeasured_base)
    if not (wanted or needs_all):
        return None
    budget = replace(measurer.budget, only=None if needs_all else wanted, first=suspects)
    if suspects or report.runs_missing:
        return budget
    return replace(budget, patience=_PATIENCE_WITHOUT_A_SUSPECT)


def _count_could_convict(row: Finding, config: Config) -> bool:
    """Whether a rule holds its instructions to less than history has ruled out for its time."""
    policy = config.policy(measurement_of(row.name))
    return row.unit == "s" and not policy.ignore and (row.could_hide or 0.0) > policy.threshold


def _is_cleared_by_luck(row: Finding) -> bool:
    """Whether its interval is wide, and ends below the threshold only as this run was quick."""
    if not row.cleared or row.could_hide is None or row.threshold is None:
        return False
    return (1 + row.could_hide) / (1 + row.slowdown) > 1 + row.threshold


def _in_turns(
    head: Run,
    base: str,
    report: Report,
    budget: Budget,
    pairing: Pairing,
    trees: Mapping[str, Tree],
    config: Config,
) -> tuple[Run, frozenset[str]]:
    """The head with its rounds, and the files in which it differs from the base."""
    turns = Turns(PairedRounds(config), budget, pairing.bench)
    seen = pairing.take(turns, trees)
    rounds = turns.rounds
    red = {row.name for row in report.rows if _is_red_despite_noise(row)}
    contested = red - _convicted(head, rounds, config)
    if contested and pairing.workspace.is_brief and not seen.doubt:
        long = _at_full_length(contested, trees, budget, pairing, config)
        confirmed = _convicted(head, long, config) & contested
        others = {item.name for turn in rounds for item in turn.base} - confirmed
        rounds = [*_rounds_of(others, rounds), *_rounds_of(confirmed, long)]

    new = [problem for problem in turns.head.problems if problem not in head.problems]
    said = [*turns.head.warnings, *(f"in the head's work tree, {problem}" for problem in new)]
    warnings = [warning for warning in said if warning not in head.warnings]
    head = replace(head, warnings=(*head.warnings, *warnings), doubt=seen.doubt)
    if rounds:
        head = replace(
            head,
            against=base,
            rounds=tuple(rounds),
            turn_seconds=turns.seconds,
            same_program=seen.same_program,
        )
    return head, seen.changed


def _is_red_despite_noise(row: Finding) -> bool:
    """Whether long rounds could say more. A limit needs no base, and an exact number no rounds."""
    return row.verdict == "regressed" and row.basis != "limit" and not row.is_exact


def _convicted(head: Run, rounds: list[Round], config: Config) -> set[str]:
    found = judge_rounds(head.measurements, rounds, config).values()
    return {item.name for item in found if item.verdict == "regressed"}


def _at_full_length(
    names: Collection[str],
    trees: Mapping[str, Tree],
    budget: Budget,
    pairing: Pairing,
    config: Config,
) -> list[Round]:
    """Runs a few rounds at the harness's own pace, before short ones may overrule a red history.

    A cost that grows with the iterations, as a leak's does, shows only in a long run.
    """
    pairing.session.log.info("Short rounds do not show what history does; trying some long ones")
    seconds = USUAL_SECONDS if budget.budget is None else budget.budget
    turns = Turns(PairedRounds(config), Budget(seconds, _LONG_ROUNDS, names), pairing.bench)
    workspaces = {side: replace(tree.workspace, is_brief=False) for side, tree in trees.items()}
    turns.build(pairing.harness, None, workspaces)
    turns.take(workspaces)
    return turns.rounds


def _rounds_of(names: Collection[str], rounds: list[Round]) -> list[Round]:
    """The rounds cut down to these benchmarks, without those in which a side has none left."""
    kept = []
    for turn in rounds:
        base = tuple(item for item in turn.base if item.name in names)
        head = tuple(item for item in turn.head if item.name in names)
        if base and head:
            kept.append(Round(base, head))
    return kept

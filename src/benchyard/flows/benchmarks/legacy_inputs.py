"""github-action-benchmark's inputs, with the meaning that they have there.

Everything that the root action does for them is here; docs/migrating.md describes it.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.report import Report
from benchyard.commands.compare import CompareOptions
from benchyard.errors import InputError
from benchyard.flows.benchmarks.commenting import comment_on_commit, publish
from benchyard.flows.benchmarks.measuring import MeasureOptions
from benchyard.flows.benchmarks.publishing import Judged, with_advice
from benchyard.flows.options import boolean, one_of, optional
from benchyard.flows.session import Session
from benchyard.model.config import DEFAULT_THRESHOLD, Config, percent
from benchyard.model.measurement import Better

_TOOLS = (
    *("cargo", "go", "benchmarkjs", "benchmarkluau", "pytest", "googlecpp", "catch2", "julia"),
    *("jmh", "benchmarkdotnet", "customBiggerIsBetter", "customSmallerIsBetter"),
)
_DIRECTIONS: dict[str | None, Better] = {
    "custombiggerisbetter": "higher",
    "customsmallerisbetter": "lower",
}
_USUAL_SUITE, _USUAL_RATIO = "Benchmark", 2.0
_MENTION = re.compile(r"@[A-Za-z\d][\w-]*(/[\w.-]+)?", re.ASCII)

_OUR_WAY = {
    "gh_pages_branch": "Results go to `store`; `benchyard import git:BRANCH` brings the old ones.",
    "benchmark_data_dir_path": "Results go to `store`, and `name` keeps suites apart.",
    "gh_repository": "For another repository, set `store: git:URL#BRANCH`.",
    "external_data_json_path": (
        "Results go to `store`, which may be a folder; `benchyard import FILE` brings the old ones."
    ),
    "auto_push": "Runs of the default branch are always pushed; `record: never` turns that off.",
    "skip_fetch_gh_pages": "The store is fetched outside your checkout, and only as far as needed.",
    "ref": "To name the commit that was measured, set `commit`.",
    "max_items_in_chart": "No run is dropped; `benchyard history --last N` shows the newest.",
    "go_force_package_suffix": "A Go benchmark's name always has its package.",
}


def _mentions(text: str) -> tuple[str, ...]:
    names = tuple(text.replace(",", " ").split())
    if not all(map(_MENTION.fullmatch, names)):
        raise ValueError("write names such as @one,@org/team")
    return names


def _taken(parse: Any, meaning: str) -> Any:
    return optional(parse, f"From github-action-benchmark: {meaning}")


def _unused(name: str) -> str | None:
    return optional(str, f"From github-action-benchmark, and not used. {_OUR_WAY[name]}")


@dataclass(frozen=True, kw_only=True)
class LegacyInputs:
    tool: str | None = _taken(one_of(*map(str.lower, _TOOLS)), "the harness.")
    output_file_path: str | None = _taken(str, "`results`.")
    name: str | None = _taken(str, f"`suite`, by default `{_USUAL_SUITE}`.")
    alert_threshold: float | None = _taken(percent, "`200%`, the default, is twice as slow.")
    fail_threshold: float | None = _taken(percent, "the same for failing.")
    fail_on_alert: bool | None = _taken(boolean, "fail beyond that, on a push too.")
    comment_on_alert: bool | None = _taken(boolean, "comment when there is bad news.")
    comment_always: bool | None = _taken(boolean, "comment in any case.")
    summary_always: bool | None = _taken(boolean, "`false` leaves out the job summary.")
    alert_comment_cc_users: tuple[str, ...] | None = _taken(_mentions, "whom an alert mentions.")
    save_data_file: bool | None = _taken(boolean, "`false` is `record: never`.")
    gh_pages_branch: str | None = _unused("gh_pages_branch")
    benchmark_data_dir_path: str | None = _unused("benchmark_data_dir_path")
    gh_repository: str | None = _unused("gh_repository")
    external_data_json_path: str | None = _unused("external_data_json_path")
    auto_push: str | None = _unused("auto_push")
    skip_fetch_gh_pages: str | None = _unused("skip_fetch_gh_pages")
    ref: str | None = _unused("ref")
    max_items_in_chart: str | None = _unused("max_items_in_chart")
    go_force_package_suffix: str | None = _unused("go_force_package_suffix")

    @property
    def is_theirs(self) -> bool:
        """Both are required there. Only then do their defaults hold for what is not given."""
        return bool(self.tool or self.output_file_path)


@dataclass(frozen=True, kw_only=True)
class LegacyOptions(LegacyInputs, CompareOptions, MeasureOptions):
    pass


M = TypeVar("M", bound=LegacyOptions)


def translated(options: M, config: Config, session: Session) -> tuple[M, Config]:
    """Our own inputs and settings win over theirs."""
    for name, advice in _OUR_WAY.items():
        if getattr(options, name) is not None:
            session.log.warning(
                f"The input `{name.replace('_', '-')}` has no effect here. {advice}"
            )
    is_theirs, changes = options.is_theirs, dict[str, Any]()

    ratio = options.alert_threshold
    if ratio is None and is_theirs and config.threshold == DEFAULT_THRESHOLD:
        ratio = _USUAL_RATIO
    if ratio is not None and options.threshold is None:
        if options.fail_threshold is not None and options.fail_threshold < ratio:
            raise InputError(f"`fail-threshold` must not be below `alert-threshold`, {ratio:.0%}")
        if ratio < 1:
            session.log.warning("`alert-threshold` is a ratio: 110% is ten per cent slower.")
        config = replace(config, threshold=max(ratio - 1, 0.0))

    if options.output_file_path and not options.results:
        changes["results"] = (options.output_file_path,)
    if not options.suite and (options.name or is_theirs):
        changes["suite"] = options.name or _USUAL_SUITE
    if options.save_data_file is False:
        changes["record"] = "never"
    if is_theirs or options.fail_on_alert is not None:
        changes["fail_on_regression"] = options.fail_on_regression and bool(options.fail_on_alert)
    if options.comment == "auto" and options.comment_always:
        changes["comment"] = "always"
    elif (
        options.comment == "auto"
        and not options.comment_on_alert
        and (is_theirs or options.comment_on_alert is False)
    ):
        changes["comment"] = "never"
    return replace(
        options, better=options.better or _DIRECTIONS.get(options.tool), **changes
    ), config


def _ratio(item: Finding) -> float:
    """How many times worse. Zero against zero is 1."""
    if item.base is None or item.head is None or item.base == item.head or not item.better:
        return 1.0
    worse, better = (item.head, item.base) if item.better == "lower" else (item.base, item.head)
    return worse / better if better else math.inf


def publish_legacy(
    report: Report, options: LegacyOptions, config: Config, session: Session
) -> Judged:
    """As `publish`, which is all that it does when none of their inputs is given."""
    is_pull = report.head.ref.kind in ("pull", "queue")
    if options.is_theirs or options.alert_threshold is not None:
        report = _with_alerts(report, config)
    if options.is_theirs and report.runs_missing and not report.baseline_commit:
        advice = "To go on with github-action-benchmark's history, see docs/migrating.md."
        report = replace(report, notes=(*report.notes, advice))
    worst = max((_ratio(f) for f in report.findings if f.verdict == "regressed"), default=0.0)
    if options.fail_threshold is not None and worst <= options.fail_threshold:
        options = replace(options, fail_on_regression=False)
    report = replace(report, mentions=options.alert_comment_cc_users or ())

    report = with_advice(report, config)
    judged = publish(report, options, session, gate=is_pull or bool(options.fail_on_alert))
    if not is_pull and (options.comment_always or (options.comment_on_alert and worst)):
        judged = comment_on_commit(judged, options, session)
    return replace(judged, has_summary=options.summary_always is not False)


def _with_alerts(report: Report, config: Config) -> Report:
    """There, passing the threshold is enough. Here, only noise that is known can excuse it."""
    thresholds = {m.series: config.policy(m).threshold for m in report.head.measurements}

    def alerted(item: Finding) -> Finding:
        is_open = item.verdict == "inconclusive" and item.basis in ("history", "short-history")
        if not is_open or _ratio(item) <= 1 + (threshold := thresholds[item.name, item.metric]):
            return item
        reason = f"beyond the alert threshold of {1 + threshold:.0%}"
        return replace(item, verdict="regressed", reason=reason, basis="history")

    return replace(report, findings=tuple(map(alerted, report.findings)))

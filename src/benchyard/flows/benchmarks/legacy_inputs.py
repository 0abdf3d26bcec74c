"""github-action-benchmark's inputs, with the meaning that they have there.

Everything that the root action does for them is here; docs/migrating.md describes it.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.report import Report
from benchyard.errors import InputError
from benchyard.flows.benchmarks.options import (
    CommentOptions,
    FailOptions,
    MeasureOptions,
    ReadOptions,
)
from benchyard.flows.benchmarks.outcome import Judged
from benchyard.flows.benchmarks.publishing import Publisher, with_advice
from benchyard.flows.identity import IdentityOptions, is_unmerged
from benchyard.flows.options import boolean, flag_of, one_of, optional
from benchyard.log import Log
from benchyard.model.config import DEFAULT_THRESHOLD, Config, percent
from benchyard.model.measurement import Better

_TOOLS = (
    "cargo go benchmarkjs benchmarkluau pytest googlecpp catch2 julia jmh benchmarkdotnet "
    "custombiggerisbetter customsmallerisbetter"
)
_DIRECTIONS: dict[str | None, Better] = {
    "custombiggerisbetter": "higher",
    "customsmallerisbetter": "lower",
}
_USUAL_SUITE = "Benchmark"
_USUAL_RATIO = 2.0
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
    """The inputs of github-action-benchmark.

    Each method gives our own options with these worked in. Where both are given, ours win.
    """

    tool: str | None = _taken(one_of(*_TOOLS.split()), "the harness.")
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
        """Whether the step was written for that action, so that its defaults hold.

        It requires both of these inputs.
        """
        return bool(self.tool or self.output_file_path)

    def warn_of_unused(self, log: Log) -> None:
        for name, advice in _OUR_WAY.items():
            if getattr(self, name) is not None:
                log.warning(f"The input `{flag_of(name)}` has no effect here. {advice}")

    def config(self, ours: Config, threshold: float | None, log: Log) -> Config:
        ratio = self.alert_threshold
        if ratio is None and self.is_theirs and ours.threshold == DEFAULT_THRESHOLD:
            ratio = _USUAL_RATIO
        if ratio is None or threshold is not None:
            return ours
        if self.fail_threshold is not None and self.fail_threshold < ratio:
            raise InputError(f"`fail-threshold` must not be below `alert-threshold`, {ratio:.0%}")
        if ratio < 1:
            log.warning("`alert-threshold` is a ratio: 110% is ten per cent slower.")
        return replace(ours, threshold=max(ratio - 1, 0.0))

    def identity(self, ours: IdentityOptions) -> IdentityOptions:
        if not ours.suite and (self.name or self.is_theirs):
            return replace(ours, suite=self.name or _USUAL_SUITE)
        return ours

    def reading(self, ours: ReadOptions) -> ReadOptions:
        return replace(ours, better=ours.better or _DIRECTIONS.get(self.tool))

    def measuring(self, ours: MeasureOptions) -> MeasureOptions:
        if self.output_file_path and not ours.results:
            return replace(ours, results=(self.output_file_path,))
        return ours

    def record(self, ours: str) -> str:
        return "never" if self.save_data_file is False else ours

    def failing(self, ours: FailOptions) -> FailOptions:
        if self._is_off(self.fail_on_alert):
            return replace(ours, fail_on_regression=False)
        return ours

    def commenting(self, ours: CommentOptions) -> CommentOptions:
        if ours.comment == "auto" and self.comment_always:
            return replace(ours, comment="always")
        if ours.comment == "auto" and self._is_off(self.comment_on_alert):
            return replace(ours, comment="never")
        return ours

    def _is_off(self, switch: bool | None) -> bool:
        """Whether one of their switches is false, as it is by default there."""
        return switch is False or (switch is None and self.is_theirs)


def _ratio(item: Finding) -> float:
    """How many times worse the head is than the base. Zero against zero is 1."""
    if item.base is None or item.head is None or item.base == item.head or not item.better:
        return 1.0
    worse, better = (item.head, item.base) if item.better == "lower" else (item.base, item.head)
    return worse / better if better else math.inf


def publish_legacy(
    report: Report, inputs: LegacyInputs, publisher: Publisher, config: Config
) -> Judged:
    """Publishes a report as their inputs ask. With none of them given, that is the usual way."""
    is_pull = is_unmerged(report.head.ref)
    if inputs.is_theirs or inputs.alert_threshold is not None:
        report = _with_alerts(report, config)
    if inputs.is_theirs and report.runs_missing and not report.baseline_commit:
        advice = "To go on with github-action-benchmark's history, see docs/migrating.md."
        report = replace(report, notes=(*report.notes, advice))
    worst = max((_ratio(f) for f in report.findings if f.verdict == "regressed"), default=0.0)
    if inputs.fail_threshold is not None and worst <= inputs.fail_threshold:
        publisher = replace(publisher, failing=replace(publisher.failing, fail_on_regression=False))
    report = replace(report, mentions=inputs.alert_comment_cc_users or ())

    is_gate = is_pull or bool(inputs.fail_on_alert)
    judged = publisher.publish(with_advice(report, config), is_gate=is_gate)
    if not is_pull and (inputs.comment_always or (inputs.comment_on_alert and worst)):
        judged = publisher.comment_on_commit(judged)
    return replace(judged, has_summary=inputs.summary_always is not False)


def _with_alerts(report: Report, config: Config) -> Report:
    """Makes a regression of what is inconclusive and beyond the threshold.

    For github-action-benchmark, passing the threshold is enough. We excuse only known noise.
    """
    thresholds = {m.series: config.policy(m).threshold for m in report.head.measurements}

    def alerted(item: Finding) -> Finding:
        is_open = item.verdict == "inconclusive" and item.basis in ("history", "short-history")
        if not is_open:
            return item
        threshold = thresholds[item.name, item.metric]
        if _ratio(item) <= 1 + threshold:
            return item
        reason = f"beyond the alert threshold of {1 + threshold:.0%}"
        return replace(item, verdict="regressed", reason=reason, basis="history")

    return replace(report, findings=tuple(map(alerted, report.findings)))

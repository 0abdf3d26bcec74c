"""Tells a verdict: as red or green, as annotations and outputs, and in a comment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from benchyard.analysis.verdict.counts import unheeded
from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.judge import unused_limits, unused_rules, varying_exact
from benchyard.analysis.verdict.report import Report, worst_first
from benchyard.errors import ServiceError
from benchyard.flows.benchmarks.options import CommentOptions, FailOptions
from benchyard.flows.benchmarks.outcome import Judged
from benchyard.flows.github import (
    COMMENT_OUTPUTS,
    Attempt,
    StickyComment,
    github_if_any,
    keep_comment,
)
from benchyard.flows.session import Session
from benchyard.model.config import Config, Rule
from benchyard.model.run import digest
from benchyard.render import causes, markdown, words
from benchyard.services.github.comments import CommitApi, PullRequestApi, PullState
from benchyard.services.github.job import Job, PullRequest

OUTPUTS = {
    "verdict": "`regressed`, `broken`, `accepted`, `inconclusive`, `improved` or `unchanged`.",
    "regressions": "How many benchmarks regressed.",
    "improvements": "How many benchmarks improved.",
    "baseline": "The commit that the run was compared with.",
    **COMMENT_OUTPUTS,
}

# GitHub shows ten annotations of a level, and the headline and the notes need room too.
_MOST_REGRESSIONS_ANNOTATED = 8
_MOST_DOUBTS_ANNOTATED = 4
_MOST_MENTIONS = 50  # GitHub notifies no more

_STANDS = "The verdict stands, and the job summary has the report."
_PERMISSION = f"{_STANDS} Give the job\n  permissions:\n    pull-requests: write"
_READ_ONLY = (
    f"{_STANDS} A fork's token cannot write, so a second workflow comments for it; "
    "`benchyard init --forks` writes it."
)
_COMMIT_PERMISSION = "A comment on a commit needs\n  permissions:\n    contents: write"


def with_advice(report: Report, config: Config) -> Report:
    """Adds notes on what would settle an open verdict, and on rules that match nothing."""
    head = report.head
    notes = list(report.notes)
    bases = {row.basis for row in report.suspects}
    if bases & {"history", "two-files"} and not (head.rounds or head.doubt):
        notes.append(
            "To settle what is inconclusive, run base and head in turns on one machine: give the "
            "action a command (and build), or use benchyard run --against. A second run from "
            "another job, given as rerun, also counts against a history."
        )
    if bases and head.rounds and not head.doubt:
        notes.append("A larger budget, or a quieter machine, would settle what is inconclusive.")
    if head.measurements and (unused := unused_rules(config, head.measurements)):
        notes.append(f"No benchmark matches these patterns in the settings: {', '.join(unused)}")
    for item in unheeded(report.findings):
        notes.append(f"{item.name} runs {item.slowdown:.1%} more instructions, but {item.reason}.")
    notes += map(about_an_unused_limit, unused_limits(config, head.measurements))
    if varying := varying_exact(head, config):
        notes.append(
            f"{varying[0].name} ({varying[0].metric}) counts as exact, but varied within one run. "
            "If that is noise, give it a rule with exact = false."
        )
    return replace(report, notes=tuple(notes), dashboard=config.dashboard)


def about_an_unused_limit(rule: Rule) -> str:
    return (
        f"The limit for {rule.pattern} in the settings holds nothing: the rule matches no metric "
        'with such a unit. Write one such as "5 MiB" or "20 ms".'
    )


def announce(report: Report, failing: FailOptions, session: Session, *, is_gate: bool) -> Judged:
    """Decides between red and green, and says so in the log and the outputs.

    Unless this `is_gate`, a regression is only reported. A broken benchmark is red in any case.
    """
    log = session.log
    report = _with_links(report, session.job)
    is_open = report.verdict == "inconclusive" or report.count("inconclusive") > 0
    has_regressed = is_gate and failing.fail_on_regression and report.verdict == "regressed"
    is_doubted = is_gate and failing.fail_on_inconclusive and is_open and not report.accepted_by
    remark = log.warning if is_gate else log.info

    if session.is_action:  # a terminal has the table
        for each in list(annotations_of(report))[:_MOST_REGRESSIONS_ANNOTATED]:
            log.annotate(each.text, each.file, each.line, is_error=has_regressed)
        missing = [row for row in report.rows if row.verdict == "missing"]
        for row in (report.suspects + missing)[:_MOST_DOUBTS_ANNOTATED]:
            log.warning(_sentence(row))
    if is_doubted:
        log.error(words.headline(report))
    elif report.verdict == "inconclusive":
        remark(words.headline(report))
    if report.head.doubt:
        log.warning(report.head.doubt)
    for note in report.notes:
        remark(note)

    _set_outputs([report], session)
    return Judged(report, is_red=has_regressed or is_doubted or report.head.failed)


def _with_links(report: Report, job: Job | None) -> Report:
    commit = report.measured_commit or report.head.commit
    if not (job and commit):
        return report
    sources = f"{job.server_url}/{job.repository}/blob/{commit}"
    return replace(report, sources_url=sources, artifacts_url=f"{job.url}#artifacts")


class Annotation(NamedTuple):
    text: str
    file: str | None = None
    line: int | None = None


def annotations_of(report: Report) -> Iterator[Annotation]:
    """One for each benchmark that regressed, at the line of its cause if that is known."""
    explanations = {each.name: each for each in report.explanations}
    for row in report.rows:
        if row.verdict != "regressed":
            continue
        explanation = explanations.get(row.name)
        if explanation and (cause := explanation.first):
            text = f"{_sentence(row)}. {causes.sentence(explanation)}"
            yield Annotation(text, cause.file, cause.line)
        else:
            yield Annotation(_sentence(row))


def _set_outputs(reports: Sequence[Report], session: Session) -> None:
    worst = worst_first(reports)[0]
    session.set_output("verdict", worst.verdict)
    session.set_output("regressions", str(sum(each.count("regressed") for each in reports)))
    session.set_output("improvements", str(sum(each.count("improved") for each in reports)))
    session.set_output("baseline", worst.baseline_commit or "")


def _sentence(row: Finding) -> str:
    if row.verdict == "missing":
        return f"{words.title(row)} is missing: {row.reason}"
    before, after = (words.amount(value, row.unit) for value in (row.base, row.head))
    if row.base is None:
        return f"{words.title(row)} is {after}: {row.reason}"
    verb = "regressed" if row.verdict == "regressed" else "may have regressed"
    return f"{words.title(row)} {verb}, {before} to {after} ({words.change(row)}): {row.reason}"


@dataclass(frozen=True)
class Publisher:
    """Announces verdicts, and keeps a comment for each suite and machine."""

    failing: FailOptions
    commenting: CommentOptions
    session: Session
    matrix: str | None = None
    """The job's matrix values, which keep the comments of its legs apart."""

    def publish(self, report: Report, *, is_gate: bool) -> Judged:
        (judged,) = self.publish_together([report], None, is_gate=is_gate)
        return judged

    def publish_together(
        self, reports: Sequence[Report], thread: str | None, *, is_gate: bool
    ) -> list[Judged]:
        """Publishes reports in one comment, which `thread` names instead of suite and machine."""
        session = self.session
        job = self.session.job
        pull = (job.pull or job.queued) if job else None
        github = github_if_any(session)
        api = PullRequestApi(github.job, pull.number, github.token) if github and pull else None
        state = self._state_of(pull, api)
        label = self.commenting.accept_label
        if label.lower() in map(str.lower, state.labels):
            reports = [replace(report, accepted_by=label) for report in reports]
        legs = [announce(report, self.failing, session, is_gate=is_gate) for report in reports]
        _set_outputs(reports, session)

        if self.commenting.comment == "never" or not (job and job.pull):
            return legs
        is_news = any(leg.is_red or leg.report.has_bad_news for leg in legs)
        is_wanted = is_news or self.commenting.comment == "always"
        if api is None:
            if is_wanted and session.is_action:
                session.log.warning(
                    "There is no github-token, so the report is in the summary only."
                )
            return legs
        comment = StickyComment(
            name=self._name_of(reports[0]) if thread is None else digest("thread", thread),
            text=self._text(worst_first(leg.report for leg in legs), job),
            written_by=Attempt(job.run_id, job.attempt),
            is_wanted=is_wanted,
            head=job.pull.head,
        )
        advice = _READ_ONLY if job.is_read_only else _PERMISSION
        is_done = keep_comment(api, comment, session, advice=advice, head_now=lambda: state.head)
        return [replace(leg, service_failed=not is_done) for leg in legs]

    def comment_on_commit(self, judged: Judged) -> Judged:
        """Comments on the measured commit, as github-action-benchmark does after a push."""
        github = github_if_any(self.session)
        commit = judged.report.head.commit
        if not (github and commit) or self.commenting.comment == "never":
            return judged
        job = github.job
        comment = StickyComment(
            name=self._name_of(judged.report),
            text=self._text([judged.report], job),
            written_by=Attempt(job.run_id, job.attempt),
            is_wanted=True,
        )
        api = CommitApi(job, commit, github.token)
        is_done = keep_comment(api, comment, self.session, advice=_COMMIT_PERMISSION)
        return replace(judged, service_failed=not is_done)

    def _state_of(self, pull: PullRequest | None, api: PullRequestApi | None) -> PullState:
        """The pull request's head and labels now or, if GitHub does not tell, as in the event."""
        if api:
            try:
                return api.state()
            except ServiceError as error:
                self.session.log.warning(
                    f"{error}. Using the labels that it had when the run began."
                )
        return PullState(pull.head or "", pull.labels) if pull else PullState("", ())

    def _name_of(self, report: Report) -> str:
        return digest(report.head.suite, report.head.machine, self.matrix or "")

    def _text(self, reports: Sequence[Report], job: Job) -> str:
        """The comment on these reports, of which the worst comes first."""
        worst = reports[0]
        head = job.pull.head if job.pull and job.pull.head else worst.head.commit
        footer = f"<sub>For {markdown.text((head or '')[:7])}, from [this run]({job.url})."
        if worst.verdict == "regressed" and job.pull:
            label = markdown.code(self.commenting.accept_label)
            footer += f" If this is meant, add the label {label} and run the job again."
        if worst.verdict == "regressed" and worst.mentions:
            footer += f" CC {' '.join(worst.mentions[:_MOST_MENTIONS])}"
        return markdown.reports(reports, markdown.COMMENT_LIMIT, f"{footer}</sub>")

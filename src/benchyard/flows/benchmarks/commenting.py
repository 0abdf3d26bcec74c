"""Keeps one pull request comment per suite and machine, and reads the label that accepts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from benchyard.analysis.verdict.report import Report, worst_first
from benchyard.errors import ServiceError
from benchyard.flows.benchmarks.publishing import Judged, VerdictOptions, announce, set_outputs
from benchyard.flows.identity import IdentityOptions
from benchyard.flows.options import option, when
from benchyard.flows.session import Session
from benchyard.model.run import digest
from benchyard.render import markdown
from benchyard.services.github.api import Forbidden
from benchyard.services.github.comments import Comment, CommitApi, PullRequestApi, PullState
from benchyard.services.github.job import Job

COMMENT_OUTPUTS = {"comment-url": "The comment, if one was written."}

_ORDER = re.compile(r"<!-- run (\d+) attempt (\d+) -->")
_STANDS = "The verdict stands, and the job summary has the report."
_PERMISSION = f"{_STANDS} Give the job\n  permissions:\n    pull-requests: write"
_READ_ONLY = (
    f"{_STANDS} A fork's and Dependabot's token cannot write, so a second workflow comments for "
    "them; `benchyard init --forks` writes it."
)
_COMMIT_PERMISSION = "A comment on a commit needs\n  permissions:\n    contents: write"

Keep = Callable[[str, Callable[[Comment | None], str | None]], str | None]


@dataclass(frozen=True, kw_only=True)
class CommentOptions(VerdictOptions, IdentityOptions):
    comment: str = option(
        when,
        "auto",
        "`auto` comments on a pull request when there is bad news, and from then on keeps that "
        "comment up to date. Or `always`, or `never`.",
        metavar="WHEN",
    )
    accept_label: str = option(
        str, "accept-regression", "A pull request with this label may regress.", metavar="LABEL"
    )


def publish(report: Report, options: CommentOptions, session: Session, *, gate: bool) -> Judged:
    return publish_all([report], options, session, gate=gate)[0]


def publish_all(
    reports: Sequence[Report],
    options: CommentOptions,
    session: Session,
    *,
    gate: bool,
    thread: str | None = None,
) -> list[Judged]:
    """In one comment. `thread` names that; by default it is the suite's and machine's."""
    job, api = session.job, None
    pull = job and (job.pull or job.queued)
    state = PullState(pull.head or "", pull.labels) if pull else PullState("", ())
    if job and pull and session.token and job.api_url:
        api = PullRequestApi(job, pull.number, session.token)
        try:
            state = api.state()
        except ServiceError as error:
            session.log.warning(f"{error}. Using the labels that it had when the run began.")
    if options.accept_label.lower() in map(str.lower, state.labels):
        reports = [replace(report, accepted_by=options.accept_label) for report in reports]
    legs = [announce(report, options, session, gate=gate) for report in reports]
    set_outputs(reports, session)

    if options.comment == "never" or not (job and job.pull):
        return legs
    if job.pull.head and state.head != job.pull.head:
        session.log.info(
            "The pull request has a newer commit, so this run leaves the comment alone."
        )
        return legs
    is_news = any(leg.is_red or leg.report.has_bad_news for leg in legs)
    is_wanted = is_news or options.comment == "always"
    if api is None:
        if is_wanted and session.is_action:
            session.log.warning("There is no github-token, so the report is in the summary only.")
        return legs
    marker = _marker(reports[0], options) if thread is None else digest("thread", thread)
    text = _text(worst_first(reports), job, options)
    is_done = _commented(api.keep_comment, marker, text, job, session, is_wanted)
    return [replace(leg, service_failed=not is_done) for leg in legs]


def comment_on_commit(judged: Judged, options: CommentOptions, session: Session) -> Judged:
    job, commit = session.job, judged.report.head.commit
    if not (job and job.api_url and session.token and commit) or options.comment == "never":
        return judged
    keep, marker = (
        CommitApi(job, commit, session.token).keep_comment,
        _marker(judged.report, options),
    )
    is_done = _commented(keep, marker, _text([judged.report], job, options), job, session, True)
    return replace(judged, service_failed=not is_done)


def _marker(report: Report, options: CommentOptions) -> str:
    return digest(report.head.suite, report.head.machine, options.matrix or "")


def _commented(
    keep: Keep, marker: str, text: str, job: Job, session: Session, is_wanted: bool
) -> bool:
    """False if GitHub failed. A token that may not comment is no failure."""
    try:
        url = sticky(
            keep, f"<!-- benchyard {marker} -->", (job.run_id, job.attempt), text, is_wanted
        )
    except Forbidden as error:
        advice = _READ_ONLY if job.is_read_only else _PERMISSION if job.pull else _COMMIT_PERMISSION
        session.log.warning(f"{error}. {advice}")
    except ServiceError as error:
        session.log.error(str(error))
        return False
    else:
        if url:
            session.log.info(f"The report is at {url}")
            session.set_output("comment-url", url)
    return True


def _text(reports: Sequence[Report], job: Job, options: CommentOptions) -> str:
    worst = reports[0]
    head = (job.pull and job.pull.head) or worst.head.commit or ""
    footer = f"<sub>For {markdown.text(head[:7])}, from [this run]({job.url})."
    if worst.verdict == "regressed" and job.pull:
        label = markdown.code(options.accept_label)
        footer += f" If this is meant, add the label {label} and run the job again."
    if worst.verdict == "regressed" and worst.mentions:
        footer += f" CC {' '.join(worst.mentions[:50])}"
    return markdown.reports(reports, markdown.COMMENT_LIMIT, f"{footer}</sub>")


def sticky(
    keep: Keep, marker: str, order: tuple[int, int], text: str, is_wanted: bool
) -> str | None:
    """Updates the comment unless a later run and attempt wrote it; adds one only if wanted."""
    body = f"{marker}\n<!-- run {order[0]} attempt {order[1]} -->\n{text}"

    def compose(existing: Comment | None) -> str | None:
        if existing is None:
            return body if is_wanted else None
        found = _ORDER.search(existing.body)
        is_newer = found and (int(found[1]), int(found[2])) > order
        return None if is_newer else body

    return keep(marker, compose)

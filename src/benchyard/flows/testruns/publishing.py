"""Writes a test report to GitHub, as a pull request's comment and as a check run."""

from typing import Any

from benchyard.analysis.testruns.causes import place_of
from benchyard.analysis.testruns.gate import Decision
from benchyard.analysis.testruns.triage import Kind, Triage
from benchyard.flows.github import (
    GitHub,
    StickyComment,
    github_if_any,
    keep_comment,
    try_writing,
)
from benchyard.flows.identity import shortened
from benchyard.flows.session import Session
from benchyard.flows.testruns.identity import Origin
from benchyard.flows.testruns.options import PublishOptions
from benchyard.git.reading import files_by_name
from benchyard.log import printable
from benchyard.model.cases import title_of
from benchyard.model.run import digest
from benchyard.render import markdown
from benchyard.render import testruns as render
from benchyard.services.github.checks import MOST_ANNOTATIONS, ChecksApi
from benchyard.services.github.comments import PullRequestApi
from benchyard.services.github.job import PullRequest

_ADVICE = "A fork needs test-stats.yml. For others, give the job\n  permissions:\n    {}: write"
_LEVELS: dict[Kind, str] = {
    "new": "failure",
    "already failing": "warning",
    "known flaky": "notice",
    "quarantined": "notice",
}
_LONGEST_TITLE = 250  # GitHub takes 255 characters
_MOST_PLACED = 4 * MOST_ANNOTATIONS  # failures to look for in the files, as not all are found


def publish(
    found: Triage,
    decision: Decision,
    origin: Origin,
    options: PublishOptions,
    session: Session,
    *,
    has_news: bool,
) -> bool:
    """Writes what the options ask for, if we are an action. Returns False if GitHub failed.

    `has_news` asks for a comment though nothing has failed.
    """
    github = github_if_any(session)
    if not (session.is_action and github):
        return True
    pull = origin.pull
    has_commented = has_checked = True
    if pull and options.comment != "never":
        has_trouble = decision.is_red or bool(found.run.counts.failed or found.unseen)
        comment = StickyComment(
            name=f"tests {digest(found.run.suite)}",
            text=_comment_text(found, decision, pull, github),
            written_by=origin.attempt,
            is_wanted=has_trouble or has_news or options.comment == "always",
            head=pull.head,
        )
        api = PullRequestApi(github.job, pull.number, github.token)
        advice = _ADVICE.format("pull-requests")
        has_commented = keep_comment(
            api, comment, session, advice=advice, head_now=lambda: api.state().head
        )
    commit = pull.head if pull and pull.head else found.run.commit
    if options.check_run and commit:
        has_checked = _publish_check(found, decision, commit, github, session)
    return has_commented and has_checked


def _comment_text(found: Triage, decision: Decision, pull: PullRequest, github: GitHub) -> str:
    url = found.run.url or github.job.url
    footer = f"<sub>For {(pull.head or '')[:7]}, from [this run]({url}).</sub>\n"
    return render.report(found, decision, markdown.COMMENT_LIMIT, footer=footer)


def _publish_check(
    found: Triage, decision: Decision, commit: str, github: GitHub, session: Session
) -> bool:
    if decision.is_red:
        conclusion = "failure"
    elif found.unseen:
        conclusion = "neutral"
    else:
        conclusion = "success"

    def write() -> None:
        ChecksApi(*github).publish(
            f"Tests ({shortened(found.run.suite)})",
            commit,
            conclusion=conclusion,
            title=render.headline(found),
            summary=render.report(found, decision, markdown.COMMENT_LIMIT),
            annotations=_annotations(found, session),
        )

    return try_writing(write, session, advice=_ADVICE.format("checks"))


def _annotations(found: Triage, session: Session) -> list[dict[str, Any]]:
    """An annotation for each failure whose place is in a file of the checkout."""
    failures = [
        (each.case, level) for kind, level in _LEVELS.items() for each in found.of_kind(kind)
    ]
    paths_by_name = files_by_name(session.repository) if failures else {}
    annotations = []
    for case, level in failures[:_MOST_PLACED]:
        if place := place_of(case, paths_by_name):
            path, line = place
            annotations.append(
                {
                    "path": path,
                    "start_line": line,
                    "end_line": line,
                    "annotation_level": level,
                    "title": printable(title_of(case.key))[-_LONGEST_TITLE:],
                    "message": printable(case.text or case.message or "It failed."),
                }
            )
    return annotations

"""Keeps one GitHub issue for each regression. All of its state is in the issues themselves."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import cast

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.issues import Duty, Record, State, Tracked, duties, record_of
from benchyard.analysis.changes.timeline import Timeline
from benchyard.flows.session import Session
from benchyard.render import changes as render
from benchyard.services.github.issues import Issue, IssuesApi
from benchyard.services.github.job import Job

_MARKER = re.compile(r"<!-- benchyard regression (\w+) (\w+) (\w+) ([\w,]+) (open|closed|kept) -->")
_OUR_TITLE = re.compile(r" regressed \(.+\) on ")
_MOST_NEW = 5  # in one round, so that a long history does not open a flood of them
_NEWS = {
    "recovered": "**The benchmarks have recovered.**\n\n",
    "gone": "**The benchmarks that had not recovered are no longer measured.**\n\n",
}
_GONE = "**With the runs that have come since, this no longer shows as a change.**"


def _marker(record: Record) -> str:
    names = ",".join(sorted(record.benchmarks))
    parts = (record.timeline, record.good, record.bad, names, record.state)
    return f"<!-- benchyard regression {' '.join(parts)} -->"


def _tracked(issue: Issue) -> Tracked | None:
    """Reads the record in an issue's marker, if it has one."""
    found = _MARKER.search(issue.body)
    if not found:
        return None
    timeline, good, bad, names, state = found.groups()
    record = Record(timeline, good, bad, frozenset(names.split(",")), cast(State, state))
    return Tracked(issue.number, issue.is_open, record)


def _state_after(duty: Duty, before: State) -> State:
    if duty.action == "close":
        return "closed"
    if duty.action == "update" and before != "open":
        return "kept"
    return "open"


class Keeper:
    """Opens, updates and closes the issues with one label."""

    def __init__(
        self, job: Job, token: str, label: str, dashboard: str | None, session: Session
    ) -> None:
        self._api = IssuesApi(job, token)
        self._label = label
        self._dashboard = dashboard
        self._session = session
        self._repository_url = f"{job.server_url}/{job.repository}"
        self._issues = {issue.number: issue for issue in self._api.ours(label)}
        self._room = _MOST_NEW
        self.urls: dict[str, str] = {}
        """The address of each change's issue, by the change's id."""
        self.dismissed: set[str] = set()
        """The ids of the changes whose issues are left as a person closed them."""

    def keep(
        self, found: Iterable[tuple[Timeline, Sequence[Change]]], narrowing: Collection[str]
    ) -> None:
        """Brings the issues of these timelines up to date, the weightiest change first.

        `narrowing` has the ids of the changes whose range is still being narrowed.
        """
        tracked = [each for issue in self._issues.values() if (each := _tracked(issue))]
        due = [duty for timeline, changes in found for duty in duties(timeline, changes, tracked)]
        for duty in sorted(due, key=lambda duty: -duty.change.weight if duty.change else 0):
            issue = self._do(duty, narrowing)
            if duty.change and issue:
                self.urls[duty.change.id] = issue.url
            if duty.change and duty.action == "leave":
                self.dismissed.add(duty.change.id)

    def _do(self, duty: Duty, narrowing: Collection[str]) -> Issue | None:
        """Carries out a duty, and returns its issue if it has one by then."""
        if duty.issue is None:
            return self._open(duty.change, narrowing) if duty.change else None
        issue = self._issues[duty.issue.number]
        if duty.action == "leave":
            return issue
        fields = self._new_fields(duty, issue, duty.issue.record, narrowing)
        if any(getattr(issue, name, None) != value for name, value in fields.items()):
            self._api.edit(issue.number, **fields)
            verb = "Closed" if duty.action == "close" else "Updated"
            self._session.log.info(f"{verb} {issue.url}")
        return issue

    def _open(self, change: Change, narrowing: Collection[str]) -> Issue | None:
        if not self._room:
            return None
        self._room -= 1
        body = f"{_marker(record_of(change))}\n{self._text(change, narrowing)}"
        issue = self._api.open(render.issue_title(change), body, self._label)
        self._session.log.info(f"Opened {issue.url}")
        return issue

    def _new_fields(
        self, duty: Duty, issue: Issue, record: Record, narrowing: Collection[str]
    ) -> dict[str, str]:
        """The body, title and state that an issue should have after a duty."""
        change = duty.change
        state = _state_after(duty, record.state)
        fields = {}
        if change:
            news = _NEWS.get(change.state, "")
            text = self._text(change, narrowing)
            fields["body"] = f"{_marker(record_of(change, state))}\n{news}{text}"
            if _OUR_TITLE.search(issue.title):  # not if a person renamed it
                fields["title"] = render.issue_title(change)
        else:
            text = _MARKER.sub("", issue.body).strip()
            fields["body"] = f"{_marker(replace(record, state=state))}\n{_GONE}\n\n{text}"
        if duty.action == "close":
            is_mended = change is not None and change.state == "recovered"
            fields.update(state="closed", state_reason="completed" if is_mended else "not_planned")
        elif duty.action == "reopen":
            fields.update(state="open")
        return fields

    def _text(self, change: Change, narrowing: Collection[str]) -> str:
        culprit = None
        if commit := change.culprit:
            found = self._session.repository.commit(commit)
            culprit = render.Culprit(found.subject if found else "", self._api.pull_of(commit))
        is_narrowing = change.id in narrowing
        return render.issue_body(
            change, self._repository_url, culprit, is_narrowing, self._dashboard
        )

"""Keeps one GitHub issue for each regression. All of its state is in the issues themselves."""

import re
from collections.abc import Collection, Sequence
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
_MOST_NEW = 5  # in one round, so that a long history does not open a flood of them
_RECOVERED = "**The benchmarks have recovered.**"
_GONE = "**With the runs that have come since, this no longer shows as a change.**"


def _marker(record: Record) -> str:
    names = ",".join(sorted(record.benchmarks))
    parts = (record.timeline, record.good, record.bad, names, record.state)
    return f"<!-- benchyard regression {' '.join(parts)} -->"


def _tracked(issue: Issue) -> Tracked | None:
    if not (found := _MARKER.search(issue.body)):
        return None
    record = Record(
        found[1], found[2], found[3], frozenset(found[4].split(",")), cast(State, found[5])
    )
    return Tracked(issue.number, issue.is_open, record)


class Keeper:
    def __init__(
        self, job: Job, token: str, label: str, dashboard: str | None, session: Session
    ) -> None:
        self._dashboard = dashboard
        self._api, self._label, self._session = IssuesApi(job, token), label, session
        self._url = f"{job.server_url}/{job.repository}"
        self._issues = {issue.number: issue for issue in self._api.ours(label)}
        self._room = _MOST_NEW
        self.urls: dict[str, str] = {}
        """By a change's id."""
        self.dismissed: set[str] = set()

    def keep(
        self, timeline: Timeline, changes: Sequence[Change], narrowing: Collection[str]
    ) -> None:
        tracked = [found for issue in self._issues.values() if (found := _tracked(issue))]
        for duty in sorted(
            duties(timeline, changes, tracked), key=lambda d: -(d.change.weight if d.change else 0)
        ):
            change = duty.change
            if issue := self._do(duty, is_narrowing=bool(change and change.id in narrowing)):
                self.urls.update({change.id: issue.url} if change else {})
            if change and duty.action == "leave":
                self.dismissed.add(change.id)

    def _do(self, duty: Duty, *, is_narrowing: bool) -> Issue | None:
        change, log = duty.change, self._session.log
        if duty.issue is None:
            if not (change and self._room):
                return None
            self._room -= 1
            body = f"{_marker(record_of(change))}\n{self._text(change, is_narrowing)}"
            issue = self._api.open(render.issue_title(change), body, self._label)
            log.info(f"Opened {issue.url}")
            return issue

        issue, record = self._issues[duty.issue.number], duty.issue.record
        if duty.action == "leave":
            return issue
        state: State = "closed" if duty.action == "close" else "open"
        if duty.action == "update" and record.state != "open":
            state = "kept"
        record = record_of(change, state) if change else replace(record, state=state)
        text = self._text(change, is_narrowing) if change else _MARKER.sub("", issue.body).strip()
        news = f"{_GONE}\n\n" if not change else f"{_RECOVERED}\n\n" * change.has_recovered
        fields = {"body": f"{_marker(record)}\n{news}{text}"}
        if change and re.search(
            r" regressed \(.+\) on ", issue.title
        ):  # not if a person renamed it
            fields["title"] = render.issue_title(change)
        if duty.action == "close":
            fields.update(state="closed", state_reason="completed" if change else "not_planned")
        elif duty.action == "reopen":
            fields.update(state="open")
        if any(getattr(issue, name, None) != value for name, value in fields.items()):
            self._api.edit(issue.number, **fields)
            log.info(f"{'Closed' if duty.action == 'close' else 'Updated'} {issue.url}")
        return issue

    def _text(self, change: Change, is_narrowing: bool) -> str:
        culprit = None
        if commit := change.culprit:
            found = self._session.repository.commit(commit)
            culprit = render.Culprit(found.subject if found else "", self._api.pull_of(commit))
        return render.issue_body(change, self._url, culprit, is_narrowing, self._dashboard)

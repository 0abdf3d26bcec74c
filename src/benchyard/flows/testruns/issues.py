"""Keeps one GitHub issue for each flaky or long-failing test. All of its state is in the issues."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import cached_property

from benchyard.analysis.testruns.causes import home_of
from benchyard.analysis.testruns.issues import Duty, Test, Tracked, Trouble, duties
from benchyard.errors import InputError
from benchyard.flows.github import GitHub
from benchyard.flows.session import Session
from benchyard.flows.testruns.quarantine import today
from benchyard.formats.codeowners import PLACES, OwnerRule, owners_of, read_codeowners
from benchyard.formats.reader import FormatError
from benchyard.git.reading import files_by_name
from benchyard.model.cases import TestRun
from benchyard.model.run import digest
from benchyard.render import troubled_tests as render
from benchyard.render.words import plural
from benchyard.services.github.issues import Issue, IssuesApi

_MARKER = re.compile(r"<!-- benchyard test (?P<scope>\w+) (?P<test>\S+) (?P<state>open|closed) -->")
_PROPOSED_END = re.compile(r"^until = \d{4}-\d\d-\d\d$", re.MULTILINE)
_PROPOSED_DAYS = timedelta(days=30)
_REFRESH_WITHIN = timedelta(days=14)  # of a proposed end, which would otherwise change every day
_MOST_NEW = 5  # in one round, so that a long history does not open a flood of them
_LONGEST_NAMES = 2000  # characters; a test with a longer name gets no issue, as no marker holds it


class IssueKeeper:
    """Opens, updates and closes the issues about one suite's tests, or about all suites'."""

    def __init__(self, github: GitHub, label: str, suite: str | None, session: Session) -> None:
        self._api = IssuesApi(*github)
        self._repository_url = f"{github.job.server_url}/{github.job.repository}"
        self._label = label
        self._scope = digest(suite)
        self._session = session
        self._issues = {issue.number: issue for issue in self._api.ours(label)}
        self.tracked = [found for issue in self._issues.values() if (found := self._tracked(issue))]

    def _marker(self, test: Test, state: str) -> str:
        names = base64.b64encode(json.dumps(test).encode()).decode()
        return f"<!-- benchyard test {self._scope} {names} {state} -->"

    def _tracked(self, issue: Issue) -> Tracked | None:
        found = _MARKER.match(issue.body)
        if not found or found["scope"] != self._scope:
            return None
        try:
            group, name = map(str, json.loads(base64.b64decode(found["test"])))
        except (ValueError, TypeError):  # someone has edited it
            return None
        return Tracked(issue.number, (group, name), issue.is_open, found["state"] == "closed")

    def keep(self, suites: Mapping[str, Sequence[TestRun]], *, has_others: bool) -> dict[Test, str]:
        """Brings the issues up to date, and returns the address of each troubled test's.

        `has_others` says that the repository has more than one suite.
        """
        urls = {}
        begun = 0
        for duty in duties(suites, self.tracked):
            if duty.trouble and len("".join(duty.trouble.test)) > _LONGEST_NAMES:
                continue
            if duty.action in ("open", "reopen"):
                begun += 1
                if begun > _MOST_NEW:
                    continue
            if duty.trouble:
                urls[duty.trouble.test] = self._write(duty, duty.trouble, has_others).url
            elif duty.issue:
                self._close(duty.issue)
        if begun > _MOST_NEW:
            self._session.log.info(f"Left for the next time: {plural(begun - _MOST_NEW, 'issue')}")
        return urls

    def _write(self, duty: Duty, trouble: Trouble, has_others: bool) -> Issue:
        place = home_of(trouble.cases, self._files)
        owners = owners_of(place.path, self._owner_rules) if place else ()
        until = today() + _PROPOSED_DAYS
        context = render.Context(self._repository_url, place, owners, until, has_others)
        fields = {
            "title": render.title(trouble),
            "body": f"{self._marker(trouble.test, 'open')}\n{render.body(trouble, context)}",
        }
        if not duty.issue:
            issue = self._api.open(fields["title"], fields["body"], self._label)
            self._session.log.info(f"Opened {issue.url}")
            return issue

        issue = self._issues[duty.issue.number]
        if not issue.title.startswith(render.OUR_TITLES):  # a person has renamed it
            del fields["title"]
        if duty.action == "reopen":
            fields["state"] = "open"
        elif _is_up_to_date(issue.body, fields["body"]):
            return issue
        self._api.edit(issue.number, **fields)
        self._session.log.info(f"Updated {issue.url}")
        return issue

    def _close(self, tracked: Tracked) -> None:
        issue = self._issues[tracked.number]
        text = _MARKER.sub("", issue.body, count=1).strip()
        body = f"{self._marker(tracked.test, 'closed')}\n{render.STEADY}\n\n{text}"
        self._api.edit(issue.number, body=body, state="closed", state_reason="completed")
        self._session.log.info(f"Closed {issue.url}")

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        return files_by_name(self._session.repository)

    @cached_property
    def _owner_rules(self) -> list[OwnerRule]:
        top = self._session.repository.top
        for place in PLACES:
            if top and (top / place).is_file():
                try:
                    return read_codeowners((top / place).read_bytes())
                except FormatError as error:
                    raise InputError(f"{place}: {error}") from None
        return []


def _is_up_to_date(body: str, new_body: str) -> bool:
    """Whether an issue has all the news, and the end that it proposes is still far enough."""
    end = _PROPOSED_END.search(body)
    if not end or end[0] < f"until = {today() + _REFRESH_WITHIN}":
        return False
    return _PROPOSED_END.sub(end[0], new_body) == body

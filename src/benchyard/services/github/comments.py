"""Comments on a pull request or a commit, with retries that cannot post twice."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from benchyard.services.github.api import Api
from benchyard.services.github.job import Job

if TYPE_CHECKING:
    from github.CommitComment import CommitComment
    from github.IssueComment import IssueComment


@dataclass(frozen=True)
class PullState:
    head: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Comment:
    id: int
    body: str
    url: str


class _Thread(Api, ABC):
    """Something that can be commented on."""

    _what: str

    @abstractmethod
    def _comments(self) -> "Iterable[IssueComment | CommitComment]": ...

    @abstractmethod
    def _add(self, body: str) -> str:
        """Posts a comment, and returns its URL."""

    def _find(self, marker: str) -> "IssueComment | CommitComment | None":
        for comment in self._comments():
            # Anyone can paste the marker into a comment, but not under our name.
            author = comment.user
            is_marked = author is not None and (comment.body or "").startswith(marker)
            if is_marked and (author.type == "Bot" or author.login == self.login):
                return comment
        return None

    def keep_comment(
        self, marker: str, compose: Callable[[Comment | None], str | None]
    ) -> str | None:
        """Finds our comment that begins with `marker`, and writes what `compose` makes of it.

        A retry begins with the search, so a comment whose reply was lost is found. Returns the
        comment's URL, or None if `compose` gave no text.
        """

        def request() -> str | None:
            existing = self._find(marker)
            current = Comment(existing.id, existing.body, existing.html_url) if existing else None
            body = compose(current)
            if body is None:
                return None
            if existing is None:
                return self._add(body)
            if existing.body != body:
                existing.edit(body)
            return existing.html_url

        return self.call(f"comment on the {self._what}", request)


class PullRequestApi(_Thread):
    _what = "pull request"

    def __init__(self, job: Job, number: int, token: str) -> None:
        super().__init__(job, token)
        self._number = number

    def state(self) -> PullState:
        """The current head and labels. Those in the event go stale, on a re-run most of all."""

        def request() -> PullState:
            pull = self._repository.get_pull(self._number)
            return PullState(pull.head.sha, tuple(label.name for label in pull.labels))

        return self.call("read the pull request", request)

    def _comments(self) -> "Iterable[IssueComment]":
        return self._repository.get_issue(self._number).get_comments()

    def _add(self, body: str) -> str:
        issue = self._repository.get_issue(self._number)
        return issue.create_comment(body).html_url


class CommitApi(_Thread):
    _what = "commit"

    def __init__(self, job: Job, commit: str, token: str) -> None:
        super().__init__(job, token)
        self._commit = commit

    def _comments(self) -> "Iterable[CommitComment]":
        return self._repository.get_commit(self._commit).get_comments()

    def _add(self, body: str) -> str:
        commit = self._repository.get_commit(self._commit)
        return commit.create_comment(body).html_url

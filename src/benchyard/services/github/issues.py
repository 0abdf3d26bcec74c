"""The issues that benchyard keeps in a repository."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from benchyard.services.github.api import Api, Forbidden

if TYPE_CHECKING:
    from github.Issue import Issue as GitHubIssue

_JOBS_LOGIN = "github-actions[bot]"


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    is_open: bool
    url: str


class IssuesApi(Api):
    def ours(self, label: str) -> list[Issue]:
        """Our issues, open or closed. They are sought by author too, as a label can be removed."""
        login = self.login

        def request() -> list[Issue]:
            labelled = self._repository.get_issues(state="all", labels=[label])
            authored = self._repository.get_issues(state="all", creator=login or _JOBS_LOGIN)
            found = {
                issue.number: _plain(issue)
                for issue in (*labelled, *authored)
                if _is_by(issue, login) and not _is_pull_request(issue)
            }
            return list(found.values())

        return self.call("list the issues", request)

    def open(self, title: str, body: str, label: str) -> Issue:
        """Opens an issue. After a lost reply it looks for the issue, before it tries again."""
        was_sent = False

        def request() -> Issue:
            nonlocal was_sent
            if was_sent:
                for issue in self.ours(label):
                    if issue.body == body:
                        return issue
            was_sent = True
            return _plain(self._repository.create_issue(title, body, labels=[label]))

        return self.call("open an issue", request)

    def edit(self, number: int, **fields: Any) -> None:
        """Sets any of an issue's `title`, `body`, `state` and `state_reason`."""
        self.call(
            f"update issue {number}", lambda: self._repository.get_issue(number).edit(**fields)
        )

    def pull_of(self, commit: str) -> int | None:
        """The number of the pull request that merged a commit, if the token may know it."""

        def request() -> int | None:
            pulls = self._repository.get_commit(commit).get_pulls()
            return next((pull.number for pull in pulls if pull.merged_at), None)

        try:
            return self.call("find the pull request", request)
        except Forbidden:
            return None


def _is_by(issue: "GitHubIssue", login: str | None) -> bool:
    """Whether a bot or the user `login` opened it."""
    author = issue.user
    return author is not None and (author.type == "Bot" or author.login == login)


def _is_pull_request(issue: "GitHubIssue") -> bool:
    """Tells by the address, since reading `pull_request` costs a request for each true issue."""
    return issue.html_url.endswith(f"/pull/{issue.number}")


def _plain(issue: "GitHubIssue") -> Issue:
    return Issue(issue.number, issue.title, issue.body or "", issue.state == "open", issue.html_url)

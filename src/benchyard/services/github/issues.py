"""The issues that benchyard keeps in a repository."""

from dataclasses import dataclass
from typing import Any

from benchyard.services.github.api import Api, Forbidden

_JOBS_LOGIN = "github-actions[bot]"


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    is_open: bool
    url: str


def _issue(row: dict[str, Any]) -> Issue:
    return Issue(
        row["number"], row["title"], row.get("body") or "", row["state"] == "open", row["html_url"]
    )


class IssuesApi(Api):
    def ours(self, label: str) -> list[Issue]:
        """By label and by author, so that taking the label off loses none."""
        found = {}
        for query in ({"labels": label}, {"creator": self.login or _JOBS_LOGIN}):
            for page in self.pages("list the issues", "issues", {**query, "state": "all"}):
                for row in page:
                    author = row.get("user") or {}
                    is_ours = author.get("type") == "Bot" or author.get("login") == (
                        self.login or ""
                    )
                    if is_ours and "pull_request" not in row:
                        found[row["number"]] = _issue(row)
        return list(found.values())

    def open(self, title: str, body: str, label: str) -> Issue:
        """After a lost reply it looks for the issue, before it tries again."""
        tries = 0

        def request() -> Issue:
            nonlocal tries
            tries += 1
            if tries > 1 and (made := [issue for issue in self.ours(label) if issue.body == body]):
                return made[0]
            return _issue(
                self.send("POST", "issues", {"title": title, "body": body, "labels": [label]})
            )

        return self.call("open an issue", request)

    def edit(self, number: int, **fields: str) -> None:
        self.call(f"update issue {number}", lambda: self.send("PATCH", f"issues/{number}", fields))

    def pull_of(self, commit: str) -> int | None:
        """The pull request that merged it, if the token may know."""
        try:
            pulls = self.call(
                "find the pull request", lambda: self.send("GET", f"commits/{commit}/pulls")
            )
        except Forbidden:
            return None
        merged = [pull for pull in pulls if pull.get("merged_at")]
        return next((int(pull["number"]) for pull in merged), None)

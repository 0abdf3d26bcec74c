"""GitHub with no server, for quick tests of the text that is posted."""

import socket

from benchyard.services.github.checks import ChecksApi
from benchyard.services.github.comments import PullRequestApi, PullState
from support.github import REPOSITORY
from support.repos import Repo

URL = "https://github.example"


class OfflineGitHub:
    """Keeps pull request 1 and its comments in memory, by replacing benchyard's calls of the API.

    It has the attributes of the stand-in server that `Project` and `Transcript` use.
    """

    url = URL

    def __init__(self, folder, monkeypatch):
        self.origin = Repo.create(folder / REPOSITORY, "--bare")
        self.pulls = {}
        self.comments = []
        monkeypatch.setattr(PullRequestApi, "state", self._state)
        monkeypatch.setattr(PullRequestApi, "keep_comment", self._keep_comment)
        monkeypatch.setattr(ChecksApi, "publish", lambda *_, **__: None)
        # Whatever else would reach for the network fails first.
        monkeypatch.setattr(socket, "getaddrinfo", _refuse)
        monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")

    def _state(self):
        pull = self.pulls[1]
        return PullState(pull["head"], tuple(pull["labels"]))

    def _keep_comment(self, marker, compose):
        body = compose(None)
        if body is None:
            return None
        self.comments.append({"body": body})
        return f"{URL}/{REPOSITORY}/pull/1#comment-{len(self.comments)}"


def _refuse(host, *_, **__):
    raise AssertionError(f"a test without a server asked for {host}; see support/offline.py")

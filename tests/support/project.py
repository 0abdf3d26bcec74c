"""A project on the stand-in GitHub: pushes, pull requests, and the jobs that they start."""

import itertools
import json
import subprocess
from dataclasses import dataclass

from support import ROOT
from support.github import REPOSITORY, token
from support.repos import Repo

CHECKOUT = ROOT / "tests" / "support" / "stand_ins" / "checkout" / "checkout.sh"


@dataclass
class Event:
    name: str
    ref: str
    sha: str
    run_id: int
    payload: dict

    def environment(self, github, attempt=1):
        return {
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_API_URL": f"{github.url}/api",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": str(self.run_id),
            "GITHUB_RUN_ATTEMPT": str(attempt),
            "GITHUB_REF": self.ref,
            "GITHUB_SHA": self.sha,
            "SHA_REF": self.sha,  # act's name for it
        }

    def write(self, path):
        repository = {"default_branch": "main", "full_name": REPOSITORY}
        path.write_text(json.dumps({**self.payload, "repository": repository}))
        return str(path)


class Project:
    """`repo` is the author's clone. Jobs get a checkout of their own."""

    def __init__(self, github, folder):
        self.github, self.folder = github, folder
        self.repo = Repo.create(folder / "author")
        self._ids = itertools.count(100)

    def _publish(self, *refspecs):
        self.github.origin.git("fetch", "--quiet", str(self.repo.path), *refspecs)

    def _switch(self, branch):
        if self.repo.git("branch", "--show-current") != branch:
            is_new = not self.repo.git("branch", "--list", branch)
            self.repo.git("checkout", "--quiet", *(("-b", branch, "main") if is_new else (branch,)))

    def push(self, files=None, branch="main"):
        self._switch(branch)
        sha, ref = self.repo.commit(files), f"refs/heads/{branch}"
        self._publish(f"+{ref}:{ref}")
        return Event("push", ref, sha, next(self._ids), {"ref": ref, "after": sha})

    def propose(self, files=None, number=1, source=REPOSITORY):
        """Opens a pull request, or pushes to it. As on GitHub, `base.sha` then goes stale."""
        head = self.push(files, f"pull-{number}").sha
        base = self.repo.git("rev-parse", "main")
        pull = self.github.pulls.setdefault(number, {"labels": [], "base": base})
        pull.update(head=head, label=f"{source.partition('/')[0]}:pull-{number}")
        merge, ref = self.repo.merge(base, head), f"refs/pull/{number}/merge"
        self.repo.git("update-ref", ref, merge)
        self._publish(f"+{ref}:{ref}")
        details = {
            "number": number,
            "head": {"sha": head, "ref": f"pull-{number}", "repo": {"full_name": source}},
            "base": {"sha": pull["base"], "ref": "main"},
            "labels": [{"name": name} for name in pull["labels"]],
        }
        payload = {"number": number, "pull_request": details}
        return Event("pull_request", ref, merge, next(self._ids), payload)

    def start_job(self, event, monkeypatch, *, attempt=1, checkout=True, persist=None):
        """Puts the test inside a job for the event, in a new workspace with a shallow checkout."""
        job = self.folder / f"job-{next(self._ids)}"
        workspace, temporary = job / "workspace", job / "temp"
        workspace.mkdir(parents=True)
        temporary.mkdir()
        env = {
            **event.environment(self.github, attempt),
            "GITHUB_ACTIONS": "true",
            "GITHUB_JOB": "benchmark",
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": event.write(job / "event.json"),
            "GITHUB_WORKSPACE": str(workspace),
            "RUNNER_TEMP": str(temporary),
        }
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(workspace)
        if checkout:
            options = [REPOSITORY, event.sha, token(persist or "read"), str(bool(persist)).lower()]
            subprocess.run(["bash", CHECKOUT, ".", *options], check=True)
        return Repo(workspace)

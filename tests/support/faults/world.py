"""The servers and stores that scenarios act on."""

import os
from contextlib import closing
from functools import cached_property
from itertools import pairwise, takewhile
from pathlib import Path

from benchyard.git.repository import Repository
from benchyard.store import open_store
from benchyard.store.testruns import TestStore
from support import onlyoffice
from support.cli import input_variables
from support.front import Proxy
from support.github import token
from support.lnt import TOKEN as LNT_TOKEN
from support.lnt import lnt_server
from support.project import Project


class World:
    """Starts a server when a scenario first asks for it."""

    def __init__(self, request, stack):
        self.fixture = request.getfixturevalue
        self.stack = stack
        self.servers = []
        self._readers = {}
        self.setenv = self.fixture("monkeypatch").setenv

    def serve(self, server):
        self.servers.append(server)
        return server

    @cached_property
    def github(self):
        return self.serve(self.fixture("github"))

    @cached_property
    def project(self):
        return Project(self.github, self.fixture("tmp_path") / "project")

    @cached_property
    def bucket(self):
        address = self.fixture("bucket")
        proxy = self.stack.enter_context(Proxy(os.environ["AWS_ENDPOINT_URL"]))
        self.setenv("AWS_ENDPOINT_URL", self.serve(proxy).url)
        return address

    @cached_property
    def lnt(self):
        self.setenv("LNT_AUTH_TOKEN", LNT_TOKEN)
        real = self.stack.enter_context(lnt_server(self.fixture("tmp_path") / "lnt"))
        return self.serve(self.stack.enter_context(Proxy(real.url)))

    @cached_property
    def office(self):
        self.setenv("ONLYOFFICE_TOKEN", onlyoffice.TOKEN)
        return self.serve(self.stack.enter_context(onlyoffice.OnlyOffice()))

    @cached_property
    def clickhouse(self):
        return self.serve(self.fixture("clickhouse"))

    def branch(self, number):
        return f"git:{self.github.clone_url('write')}#data-{number}"

    def store(self, address):
        store = open_store(address, Repository(Path.cwd()))
        self.stack.enter_context(closing(store.backend))
        return store

    def commits_in(self, address):
        """The commit of every stored run, each of which must read whole."""
        store = self.stored(address)
        runs = store.listing()
        assert len(runs) == len(store.object_keys())
        return [run.commit for run in store.read(runs)]

    def stored(self, address):
        """The store, to check what it holds."""
        if address.startswith("git:"):  # which keeps the tip that it saw first
            return self.store(f"git:{self.github.origin.path}#{address.rpartition('#')[2]}")
        if address not in self._readers:
            self._readers[address] = self.store(address)
        return self._readers[address]

    def cases_in(self, address):
        """The names of the test cases of every stored test run."""
        store = TestStore(self.stored(address).backend)
        return [case.name for run in store.read(store.listing()) for case in store.cases(run)]

    def job(self, event, name, **inputs):
        """Sets up the job of this action, and returns its name as a task's `call`."""
        self.project.start_job(event, self.fixture("monkeypatch"))
        for key, value in input_variables(name, {"github_token": token("write"), **inputs}).items():
            self.setenv(key, value)
        return name

    def posts(self, number, head):
        """Our comments on this pull request, and the check runs on its head.

        A check run that was written without history is due to be replaced, so only those after it
        count. No check run may repeat the one before it.
        """
        ours = (each for each in self.github.comments if each["login"] != "someone")
        comments = ["comment" for each in ours if each["number"] == number]
        said = [
            each["output"]["summary"] for each in self.github.checks if each["head_sha"] == head
        ]
        assert all(earlier != later for earlier, later in pairwise(said))
        whole = takewhile(lambda summary: "There is no history" not in summary, reversed(said))
        return comments + ["check" for _ in whole]

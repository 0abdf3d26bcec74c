"""A project whose jobs are entrypoints run here, with a folder store."""

from benchyard.store import open_store
from support.cli import action
from support.data import Suite, make_run, results_text
from support.github import token


class Team:
    """A project with ten measured commits on main."""

    def __init__(self, project, monkeypatch):
        self.project, self.monkeypatch, self.suite = project, monkeypatch, Suite()
        self.store = open_store(str(project.folder / "store"), None)
        for _ in range(10):
            self.merge()

    def times(self, **factors):
        return {"times": results_text(self.suite.measure(**factors))}

    def merge(self, **factors):
        event = self.project.push()
        time = int(self.project.repo.git("log", "-1", "--format=%ct"))
        values = self.suite.measure(**factors)
        self.store.add(make_run(event.run_id, values, commit=event.sha, commit_time=time))
        return event

    def job(self, event, name="root", *, kind="write", attempt=1, code=0, **inputs):
        self.project.start_job(event, self.monkeypatch, attempt=attempt)
        usual = {"store": self.store.address, "machine": "box", "github_token": token(kind)}
        source = {} if "command" in inputs else {"results": "times"}
        return action(name, code, **{**usual, **source, **inputs})

    def check(self, factors, **settings):
        return self.job(self.project.propose(self.times(**factors)), **settings)

"""The stand-in GitHub's issues, workflow runs and queue of jobs."""

import re
import time

import yaml

from benchyard.model.run import iso
from support import ROOT, openapi

WORKER = ROOT / "examples" / "backfill" / ".github" / "workflows" / "benchyard-worker.yml"
NOT_FOUND = 404, {"message": "Not Found"}
_LONGEST_TITLE = 256
_LONGEST_BODY = 65536


def user(login):
    kind = "Bot" if login.endswith("[bot]") else "User"
    return openapi.instance("simple-user", login=login, type=kind)


def _page(rows, query):
    """The page that was asked for, newest first."""
    size = min(int(query.get("per_page", 30)), 100)
    page = int(query.get("page", 1))
    return rows[::-1][(page - 1) * size : page * size]


class Issues(list):
    """The repository's issues. One with `is_pull` is a pull request, which GitHub lists too."""

    def __init__(self, server):
        self.server = server

    def add(self, login="github-actions[bot]", **fields):
        self.append(
            {"number": len(self) + 1, "state": "open", "labels": [], "login": login, **fields}
        )
        return self[-1]

    def _shown(self, issue):
        is_pull = issue.get("is_pull", False)
        extra = {}
        if is_pull:
            extra["pull_request"] = dict.fromkeys(("url", "html_url", "diff_url", "patch_url"))
        return openapi.instance(
            "issue",
            **{key: issue[key] for key in ("number", "title", "body", "state", "labels")},
            html_url=f"{self.server.url}/{'pull' if is_pull else 'issues'}/{issue['number']}",
            user=user(issue["login"]),
            **extra,
        )

    def answer(self, route, query, body):
        if route == "GET issues":
            found = [
                issue
                for issue in self
                if query.get("state", "open") in ("all", issue["state"])
                and query.get("creator", issue["login"]) == issue["login"]
                and query.get("labels") in (None, *issue["labels"])
            ]
            return 200, [self._shown(issue) for issue in reversed(found)]
        if len(body.get("title", "")) > _LONGEST_TITLE or len(body.get("body", "")) > _LONGEST_BODY:
            return 422, {"message": "Validation Failed"}
        if route == "POST issues":
            return 201, self._shown(self.add(**body))
        issue = self[int(route.rpartition("/")[2]) - 1]
        issue.update(body)
        return 200, self._shown(issue)


class WorkflowRuns(list):
    """The runs of the example worker, whose own file gives their inputs and names."""

    def __init__(self):
        self.lag = 0
        """For how many listings a new run is left out."""
        self.serve(WORKER)

    def serve(self, path):
        self.file = path.name
        self.worker = yaml.safe_load(path.read_text())

    def add(self, inputs, **fields):
        name = self.worker.get("run-name", "Worker")
        title = re.sub(r"\$\{\{ inputs\.(\w+) \}\}", lambda found: inputs[found[1]], name)
        run = {
            "id": 1000 + len(self),
            "display_title": title,
            "status": "queued",
            "conclusion": None,
        }
        self.append({**run, "inputs": inputs, "lag": self.lag, **fields})

    def answer(self, route, query, body):
        if f"/{self.file}/" not in route:
            return NOT_FOUND
        if route.startswith("POST"):
            triggers = self.worker[True]  # YAML reads the key `on` as true
            if body["inputs"].keys() - triggers["workflow_dispatch"]["inputs"].keys():
                return 422, {"message": "Unexpected inputs provided"}
            self.add(body["inputs"], ref=body["ref"])
            return 204, None
        for run in self:
            run["lag"] -= 1
        visible = [run for run in self if run["lag"] < 0]
        listed = [
            openapi.instance(
                "workflow-run",
                **{key: run[key] for key in ("id", "display_title", "status", "conclusion")},
                event="workflow_dispatch",
                created_at=iso(int(time.time())),
            )
            for run in _page(visible, query)
        ]
        return 200, {"total_count": len(visible), "workflow_runs": listed}


class Queue(dict):
    """The jobs of the runs that are under way, by the run's id."""

    def __init__(self):
        self.requests_left = 1000

    def add(self, run_id, name, *labels, status="queued", age=0, **fields):
        created = iso(int(time.time()) - age)
        job = {"name": name, "labels": list(labels), "status": status, "created_at": created}
        self.setdefault(run_id, []).append({**job, **fields})
        return self[run_id][-1]

    def _status_of(self, run_id):
        statuses = {job["status"] for job in self[run_id]}
        return "in_progress" if "in_progress" in statuses else "queued"

    def answer(self, route, query):
        """The status, the reply and its headers, or None if the request is not about these runs."""
        found = re.fullmatch(r"GET actions/runs/(\d+)/jobs", route)
        if route == "GET actions/runs" and "status" in query:
            key, schema = "workflow_runs", "workflow-run"
            rows = [{"id": each} for each in self if self._status_of(each) == query["status"]]
        elif found and int(found[1]) in self:
            key, schema = "jobs", "job"
            rows = self[int(found[1])][::-1]
        else:
            return None
        listed = [openapi.instance(schema, **row) for row in _page(rows, query)]
        limit = {"X-RateLimit-Limit": 1000, "X-RateLimit-Remaining": self.requests_left}
        return 200, {"total_count": len(rows), key: listed}, limit

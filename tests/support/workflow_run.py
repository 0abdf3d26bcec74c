"""A workflow run with jobs and artifacts, on the stand-in GitHub."""

import hashlib
import io
import re
import zipfile

from benchyard.model.run import iso
from support import openapi
from support.data import START
from support.github import REPOSITORY
from support.project import Event


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def junit(**cases):
    """Each is `pass`, `skip`, a failure's message, or the seconds of a pass."""

    def entry(name, what):
        seconds, what = (what, "pass") if isinstance(what, float) else (0.1, what)
        inner = {"pass": "", "skip": '<skipped message="later"/>'}.get(
            what, f'<failure message="{what}"/>'
        )
        return f'<testcase classname="C" name="{name}" time="{seconds}">{inner}</testcase>'

    return (
        f'<testsuite tests="{len(cases)}">{"".join(map(entry, cases, cases.values()))}</testsuite>'
    )


class Run:
    """It becomes the one run that the server knows."""

    def __init__(self, github, commit, number=500, **fields):
        github.test_run, self.url = self, github.url
        self.fields = {
            "id": number,
            "name": f"Run {number} of CI",  # as with `run-name`
            "path": ".github/workflows/ci.yml",
            "head_sha": commit,
            "head_branch": "main",
            "event": "push",
            "status": "completed",
            "conclusion": "success",
            "run_attempt": 1,
            "html_url": f"{github.url}/runs/{number}",
            "head_repository": {"full_name": REPOSITORY},
            **fields,
        }
        self.jobs, self.artifacts, self.blobs = [], [], {}

    @property
    def _hour(self):
        return START + 3600 * self.fields["run_attempt"]

    def job(self, name, started=None, **fields):
        job = {"id": 9000 + len(self.jobs), "name": name, "run_attempt": self.fields["run_attempt"]}
        job.update(fields)
        self.jobs.append({**job, "status": "completed", "started_at": started or iso(self._hour)})
        return job["id"]

    def upload(self, name, files, **fields):
        number = 100 + len(self.artifacts)
        data = self.blobs[number] = files if isinstance(files, bytes) else zipped(files)
        usual = {"size_in_bytes": len(data), "digest": f"sha256:{hashlib.sha256(data).hexdigest()}"}
        self.artifacts.append(
            {"id": number, "name": name, "created_at": iso(self._hour + 60), **usual, **fields}
        )
        return number

    def rerun(self, *names):
        """The new ids of these jobs. As on GitHub, the others are copied with their old times."""
        last = [job for job in self.jobs if job["run_attempt"] == self.fields["run_attempt"]]
        self.fields["run_attempt"] += 1
        for job in (job for job in last if job["name"] not in names):
            self.job(job["name"], job["started_at"], conclusion=job.get("conclusion"))
        return list(map(self.job, names))

    def event(self, default_tip):
        return Event(
            "workflow_run", "refs/heads/main", default_tip, 7000, {"workflow_run": self.fields}
        )

    def answer(self, route, query):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))

        def listed(key, schema, rows):
            shown = [
                openapi.instance(schema, **row) for row in rows[(page - 1) * size : page * size]
            ]
            return 200, {"total_count": len(rows), key: shown}, {}

        if route == "GET actions/runs":
            return listed(
                "workflow_runs",
                "workflow-run",
                [self.fields] if query["head_sha"] == self.fields["head_sha"] else [],
            )
        if found := re.fullmatch(r"GET actions/artifacts/(\d+)/zip", route):
            return 302, None, {"Location": f"{self.url}/blob/{found[1]}"}
        found = re.fullmatch(
            rf"GET actions/runs/{self.fields['id']}(?:/attempts/(\d+)|/(\w+))?", route
        )
        if not found:
            return 404, {"message": "Not Found"}, {}
        if found[2]:
            return listed(found[2], found[2][:-1], getattr(self, found[2]))
        attempt = {"run_attempt": int(found[1])} if found[1] else {}
        return 200, openapi.instance("workflow-run", **{**self.fields, **attempt}), {}

"""A stand-in for GitHub on loopback: real git over smart HTTP, and a few routes of the API."""

import base64
import gzip
import itertools
import json
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from support import openapi
from support.github_parts import Issues, WorkflowRuns
from support.repos import Repo

REPOSITORY = "acme/widgets"
TOKENS = {
    "write": {
        "contents": "write",
        "pull-requests": "write",
        "issues": "write",
        "actions": "write",
        "checks": "write",
    },
    "comment": {"contents": "read", "pull-requests": "write"},
    "read": {"contents": "read", "pull-requests": "read"},
    "person": {"contents": "write", "pull-requests": "write"},
}


_PERMISSIONS = (
    (r"/issues/.*comments|/pulls", "pull-requests"),
    ("/issues", "issues"),
    ("/actions/", "actions"),
    ("/check-runs", "checks"),
    ("", "contents"),
)


def token(kind):
    return f"stand-in-{kind}-token"


@dataclass
class Fault:
    """Answers the next `times` matching requests. `after` lets them take effect first."""

    request: str
    status: int = 502
    times: int = 1
    after: bool = False
    drops: bool = False
    """Sends half of the real reply instead."""
    headers: dict = field(default_factory=dict)
    stalls: float = 0
    """Seconds to wait first."""
    skips: int = 0
    """Matching requests to let pass first."""


def next_fault(faults, request):
    for fault in (f for f in faults if f.times and re.search(f.request, request)):
        if not fault.skips:
            fault.times -= 1
            return fault
        fault.skips -= 1
    return None


class GitHub(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.pulls, self.comments, self.faults = {}, [], []
        self.requests, self.violations = [], []
        self.sent, self.page_size = 0, None
        self.test_run, self.checks = None, []
        self.lfs = None
        """A folder of Git LFS objects to serve."""
        self.issues, self.workflow_runs, self.merged = Issues(self), WorkflowRuns(), {}
        self.lock, self.ids = threading.Lock(), itertools.count(1)
        self.origin = self.add_repository(REPOSITORY)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # a client that a test killed

    def add_repository(self, name):
        repo = Repo.create(self.folder / name, "--bare")
        for key in ("uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant", "http.receivepack"):
            repo.git("config", key, "true")
        repo.git("config", "receive.denyNonFastForwards", "true")
        repo.git("config", "receive.autogc", "false")
        return repo

    def clone_url(self, kind, name=REPOSITORY):
        return self.url.replace("://", f"://x-access-token:{token(kind)}@") + f"/{name}"

    def add_comment(self, number, body, login="github-actions[bot]"):
        comment = {"id": next(self.ids), "number": number, "body": body, "login": login}
        self.comments.append(comment)
        return comment

    def api(self, method, path, query, body, kind):
        """The status, the reply and any headers."""
        if kind is None:
            return 401, {"message": "Bad credentials"}, {}
        denied = 403, {"message": "Resource not accessible by integration"}, {}
        if path == "/user":
            user = openapi.instance("public-user", login="person", type="User")
            return (200, user, {}) if kind == "person" else denied
        route = f"{method} {path.removeprefix(f'/repos/{REPOSITORY}/')}"
        permission = next(name for part, name in _PERMISSIONS if re.search(part, path))
        if TOKENS[kind].get(permission) not in (
            ("read", "write") if method == "GET" else ("write",)
        ):
            return denied
        if route.startswith(("GET actions/runs", "GET actions/artifacts")):
            return self.test_run.answer(route, query)
        if path == f"/repos/{REPOSITORY}":
            return 200, openapi.instance("full-repository", default_branch="main"), {}
        if route == "POST check-runs":
            self.checks.append(body)
            return 201, openapi.instance("check-run"), {}
        if commit := re.fullmatch(r"GET commits/(\w+)/check-runs", route):
            rows = [
                openapi.instance("check-run", id=number, external_id=check["external_id"])
                for number, check in enumerate(self.checks, 1)
                if (check["head_sha"], check["name"]) == (commit[1], query["check_name"])
            ]
            return 200, {"total_count": len(rows), "check_runs": rows[-1:]}, {}
        if route == "GET pulls":
            found = (n for n, pull in self.pulls.items() if pull.get("label") == query["head"])
            rows = (
                {"number": n, **{side: {"sha": self.pulls[n][side]} for side in ("head", "base")}}
                for n in found
            )
            return 200, [openapi.instance("pull-request-simple", **row) for row in rows], {}
        if permission in ("issues", "actions"):
            part = self.issues if permission == "issues" else self.workflow_runs
            return *part.answer(route, query, body), {}
        if commit := re.fullmatch(r"GET commits/(\w+)/pulls", route):
            numbers = [self.merged[commit[1]]] if commit[1] in self.merged else []
            merged = {"merged_at": "2026-01-01T00:00:00Z"}
            return (
                200,
                [openapi.instance("pull-request-simple", number=n, **merged) for n in numbers],
                {},
            )
        if body and len(body.get("body", "")) > 65536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}, {}
        number = int(next(iter(re.findall(r"/(\d+)", path)), 0))
        if route == f"GET pulls/{number}" and number in self.pulls:
            return 200, self._pull(number), {}
        if route == f"GET issues/{number}/comments":
            return self._page([c for c in self.comments if c["number"] == number], path, query)
        if route == f"POST issues/{number}/comments":
            login = "person" if kind == "person" else "github-actions[bot]"
            return 201, self._comment(self.add_comment(number, body["body"], login)), {}
        if commit := re.fullmatch(r"\w+ commits/(\w+)/comments", route):
            if method == "POST":
                return 201, self._comment(self.add_comment(commit[1], body["body"])), {}
            return self._page([c for c in self.comments if c["number"] == commit[1]], path, query)
        for comment in self.comments:
            if route == f"PATCH {self._place(comment)}":
                comment["body"] = body["body"]
                return 200, self._comment(comment), {}
        return 404, {"message": "Not Found"}, {}

    def _pull(self, number):
        pull = self.pulls[number]
        return openapi.instance(
            "pull-request",
            number=number,
            url=f"{self.url}/api/repos/{REPOSITORY}/pulls/{number}",
            head={"sha": pull["head"]},
            labels=[openapi.instance("label", name=name) for name in pull["labels"]],
        )

    def _place(self, comment):
        """A comment's `number` is its pull request's, or its commit."""
        return f"{'issues/' * isinstance(comment['number'], int)}comments/{comment['id']}"

    def _comment(self, comment):
        kind = "Bot" if comment["login"].endswith("[bot]") else "User"
        return openapi.instance(
            "issue-comment" if isinstance(comment["number"], int) else "commit-comment",
            id=comment["id"],
            body=comment["body"],
            url=f"{self.url}/api/repos/{REPOSITORY}/{self._place(comment)}",
            html_url=f"{self.url}/{REPOSITORY}/pull/{comment['number']}#comment-{comment['id']}",
            user=openapi.instance("simple-user", login=comment["login"], type=kind),
        )

    def _page(self, comments, path, query):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.url}/api{path}?per_page={size}&page={page + 1}>; rel="next"'
        headers = {"Link": link} if page * size < len(comments) else {}
        return 200, [self._comment(c) for c in comments[(page - 1) * size : page * size]], headers


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        server, url, data = self.server, urlsplit(self.path), self._body()
        request = f"{self.command} {self.path}"
        with server.lock:
            server.requests.append(request)
            fault = next_fault(server.faults, request)
        if not fault or fault.after or fault.drops:
            serve = {"api": self._api, "blob": self._blob}.get(url.path.split("/")[1], self._git)
            status, reply, headers = serve(url, data)
        time.sleep(fault.stalls if fault else 0)
        if fault and fault.drops:
            self.close_connection = True
        elif fault:
            status, reply, headers = fault.status, b'{"message": "A fault"}', fault.headers
        server.sent += len(reply)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(reply)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply[: len(reply) // 2] if fault and fault.drops else reply)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

    def _body(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                data += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        return gzip.decompress(data) if self.headers.get("Content-Encoding") == "gzip" else data

    def _token_kind(self):
        scheme, _, secret = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            secret = base64.b64decode(secret).decode().partition(":")[2]
        return next((kind for kind in TOKENS if token(kind) == secret), None)

    def _api(self, url, data):
        exchange = self.command, url.path[4:], dict(parse_qsl(url.query)), json.loads(data or "{}")
        with self.server.lock:
            if size := self.command == "GET" and self.server.page_size:
                exchange[2].update({"per_page": str(size)} if "page=" in url.query else {})
            status, reply, headers = self.server.api(*exchange, self._token_kind())
            lists = [x for x in (reply.values() if isinstance(reply, dict) else [reply]) if x]
            if "page" in exchange[2] and any(isinstance(x, list) and len(x) == size for x in lists):
                query = {**exchange[2], "page": int(exchange[2]["page"]) + 1}
                link = f'<{self.server.url}{url.path}?{urlencode(query)}>; rel="next"'
                headers = {"Link": link, **headers}
            self.server.violations += openapi.violations(*exchange, status, reply)
        return (
            status,
            json.dumps(reply).encode() * (status not in (204, 302)),
            {"Content-Type": "application/json", **headers},
        )

    def _blob(self, url, data):
        if "Authorization" in self.headers:
            self.server.violations.append("the token followed a redirect")
        return 200, self.server.test_run.blobs[int(url.path.rpartition("/")[2])], {}

    def _lfs(self, url, data):
        folder, _, name = url.path.rpartition("/")
        if name != "batch":
            return 200, (self.server.lfs / name[:2] / name[2:4] / name).read_bytes(), {}
        objects = [
            {**each, "actions": {"download": {"href": f"{self.server.url}{folder}/{each['oid']}"}}}
            for each in json.loads(data)["objects"]
        ]
        kind = {"Content-Type": "application/vnd.git-lfs+json"}
        return 200, json.dumps({"objects": objects}).encode(), kind

    def _git(self, url, data):
        kind = self._token_kind()
        if len(self.headers.get_all("Authorization", ())) > 1:
            return 400, b'Duplicate header: "Authorization"', {}
        if kind is None:
            return 401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'}
        if "git-receive-pack" in self.path and TOKENS[kind]["contents"] != "write":
            return 403, b"Write access to repository not granted.", {"Content-Type": "text/plain"}
        if "/info/lfs/" in url.path:
            return self._lfs(url, data)
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": url.path.replace(".git/", "/"),
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(data)),
        }
        done = subprocess.run(["git", "http-backend"], input=data, env=env, capture_output=True)
        head, _, reply = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), reply, headers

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
from support.github_parts import NOT_FOUND, Issues, Queue, WorkflowRuns, user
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
    "actions": {"actions": "read"},
}


_PERMISSIONS = (
    (r"/issues/.*comments|/pulls", "pull-requests"),
    ("/issues", "issues"),
    ("/actions/", "actions"),
    ("/check-runs", "checks"),
    ("", "contents"),
)


_LONGEST_COMMENT = 65536
_USUAL_PAGE = 30
_LARGEST_PAGE = 100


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
    message: str = "A fault"


def next_fault(faults, request):
    """The fault that this request meets, if any. It is counted as used."""
    for fault in (f for f in faults if f.times and re.search(f.request, request)):
        if not fault.skips:
            fault.times -= 1
            return fault
        fault.skips -= 1
    return None


def _may(kind, method, path):
    """Whether a token of this kind has the permission that a request needs."""
    permission = next(name for part, name in _PERMISSIONS if re.search(part, path))
    level = TOKENS[kind].get(permission)
    return level == "write" or (level == "read" and method == "GET")


def _check_run(number, check):
    """GitHub puts every check run in a suite, and PyGithub cannot read one without."""
    fields = {"id": number, "external_id": check["external_id"], "check_suite": {"id": 1}}
    return openapi.instance("check-run", **fields)


class GitHub(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pulls = {}
        self.comments = []
        """A comment's `number` is its pull request's, or its commit."""
        self.checks = []
        self.merged = {}
        """The pull request that merged each commit."""
        self.faults = []
        self.requests = []
        self.violations = []
        """Where an exchange broke GitHub's description of its API."""
        self.sent = 0
        """Bytes in all replies."""
        self.page_size = None
        """If set, the size of every page, whatever was asked for."""
        self.test_run = None
        self.lfs = None
        """A folder of Git LFS objects to serve."""
        self.issues = Issues(self)
        self.workflow_runs = WorkflowRuns()
        self.queue = Queue()
        self.lock = threading.Lock()
        self.ids = itertools.count(1)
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
        """The status, the reply and any headers. A reply that is a list is not yet in pages."""
        denied = 403, {"message": "Resource not accessible by integration"}, {}
        if kind is None:
            return 401, {"message": "Bad credentials"}, {}
        if path == "/user":
            person = openapi.instance("public-user", login="person", type="User")
            return (200, person, {}) if kind == "person" else denied
        if path == f"/repos/{REPOSITORY}":  # every token may read a repository's metadata
            return 200, openapi.instance("full-repository", default_branch="main"), {}
        if not _may(kind, method, path):
            return denied
        route = f"{method} {path.removeprefix(f'/repos/{REPOSITORY}/')}"
        if answer := self.queue.answer(route, query):
            return answer
        if route.startswith(("GET actions/runs", "GET actions/artifacts")):
            return self.test_run.answer(route, query)
        if "comments" in route:
            status, reply = self._answer_comments(route, body, kind)
        elif " issues" in route:
            status, reply = self.issues.answer(route, query, body)
        elif " actions/" in route:
            status, reply = self.workflow_runs.answer(route, query, body)
        elif "check-runs" in route:
            status, reply = self._answer_checks(route, query, body)
        elif "pulls" in route:
            status, reply = self._answer_pulls(route, query)
        elif found := re.fullmatch(r"GET commits/(\w+)", route):
            status, reply = self._answer_commit(found[1])
        else:
            status, reply = NOT_FOUND
        return status, reply, {}

    def _answer_commit(self, name):
        commit = self.origin.git("rev-list", "-1", "--ignore-missing", name)
        return (200, openapi.instance("commit", sha=commit)) if commit else NOT_FOUND

    def _answer_checks(self, route, query, body):
        if route == "POST check-runs":
            self.checks.append(body)
            return 201, _check_run(len(self.checks), body)
        commit = re.fullmatch(r"GET commits/(\w+)/check-runs", route)[1]
        rows = [
            _check_run(number, check)
            for number, check in enumerate(self.checks, 1)
            if check["head_sha"] == commit and check["name"] == query["check_name"]
        ]
        newest = rows[-1:]
        return 200, {"total_count": len(newest), "check_runs": newest}

    def _answer_pulls(self, route, query):
        if route == "GET pulls":
            return 200, [
                openapi.instance(
                    "pull-request-simple",
                    number=number,
                    head={"sha": pull["head"]},
                    base={"sha": pull["base"]},
                )
                for number, pull in self.pulls.items()
                if pull.get("label") == query["head"]
            ]
        if found := re.fullmatch(r"GET commits/(\w+)/pulls", route):
            if found[1] not in self.merged:
                return 200, []
            fields = {"number": self.merged[found[1]], "merged_at": "2026-01-01T00:00:00Z"}
            return 200, [openapi.instance("pull-request-simple", **fields)]
        found = re.fullmatch(r"GET pulls/(\d+)", route)
        if found and int(found[1]) in self.pulls:
            return 200, self._pull(int(found[1]))
        return NOT_FOUND

    def _answer_comments(self, route, body, kind):
        if len(body.get("body", "")) > _LONGEST_COMMENT:
            return 422, {"message": f"Body is too long (maximum is {_LONGEST_COMMENT} characters)"}
        if found := re.fullmatch(r"(GET|POST) (issues|commits)/(\w+)/comments", route):
            method, parent, name = found.groups()
            number = int(name) if parent == "issues" else name
            if method == "GET":
                return 200, [self._comment(c) for c in self.comments if c["number"] == number]
            login = "person" if kind == "person" else "github-actions[bot]"
            return 201, self._comment(self.add_comment(number, body["body"], login))
        for comment in self.comments:
            if route == f"PATCH {self._place(comment)}":
                comment["body"] = body["body"]
                return 200, self._comment(comment)
        return NOT_FOUND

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
        folder = "issues/comments" if isinstance(comment["number"], int) else "comments"
        return f"{folder}/{comment['id']}"

    def _comment(self, comment):
        return openapi.instance(
            "issue-comment" if isinstance(comment["number"], int) else "commit-comment",
            id=comment["id"],
            body=comment["body"],
            url=f"{self.url}/api/repos/{REPOSITORY}/{self._place(comment)}",
            html_url=f"{self.url}/{REPOSITORY}/pull/{comment['number']}#comment-{comment['id']}",
            user=user(comment["login"]),
        )

    def paged(self, reply, path, query):
        """The page of a listing that was asked for, and the link to the next if there is one.

        A listing with a `total_count` comes already cut to its page.
        """
        size = min(int(query.get("per_page", _USUAL_PAGE)), _LARGEST_PAGE)
        page = int(query.get("page", 1))
        if isinstance(reply, list):
            total = len(reply)
            reply = reply[(page - 1) * size : page * size]
        else:
            total = (reply or {}).get("total_count", 0)
        if total <= page * size:
            return reply, {}
        following = urlencode({**query, "page": page + 1})
        return reply, {"Link": f'<{self.url}/api{path}?{following}>; rel="next"'}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        url = urlsplit(self.path)
        data = self._body()
        request = f"{self.command} {self.path}"
        with server.lock:
            server.requests.append(request)
            fault = next_fault(server.faults, request)
        if not fault or fault.after or fault.drops:
            first_folder = url.path.split("/")[1]
            serve = {"api": self._api, "blob": self._blob}.get(first_folder, self._git)
            status, reply, headers = serve(url, data)
        time.sleep(fault.stalls if fault else 0)
        if fault and fault.drops:
            self.close_connection = True
        elif fault:
            status = fault.status
            reply = json.dumps({"message": fault.message}).encode()
            headers = fault.headers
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
                data += self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        return gzip.decompress(data) if self.headers.get("Content-Encoding") == "gzip" else data

    def _token_kind(self):
        scheme, _, secret = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            secret = base64.b64decode(secret).decode().partition(":")[2]
        return next((kind for kind in TOKENS if token(kind) == secret), None)

    def _api(self, url, data):
        server = self.server
        method = self.command
        path = url.path.removeprefix("/api")
        query = dict(parse_qsl(url.query))
        body = json.loads(data or "{}")
        with server.lock:
            if server.page_size and "per_page" in query:
                query["per_page"] = str(server.page_size)
            status, reply, headers = server.api(method, path, query, body, self._token_kind())
            reply, link = server.paged(reply, path, query)
            server.violations += openapi.violations(method, path, query, body, status, reply)
        content = b"" if reply is None else json.dumps(reply).encode()
        return status, content, {"Content-Type": "application/json", **headers, **link}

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
        if "git-receive-pack" in self.path and TOKENS[kind].get("contents") != "write":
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

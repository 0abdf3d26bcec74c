"""A stand-in for the releases of a repository that makes them immutable, for the real `gh`."""

import itertools
import json
import re
from urllib.parse import parse_qsl, urlsplit

from support import openapi
from support.front import Front
from support.github_parts import NOT_FOUND

REPOSITORY = "Acme/benchyard"
_HOST = "github.localhost"
"""The one host that `gh` speaks plain HTTP to. It has no port, so the stand-in is a proxy."""
_RELEASES = f"/repos/{REPOSITORY}/releases"


def _refusal(message):
    return 422, {"message": message}


class Releases(Front):
    def __init__(self, origin):
        super().__init__()
        self.origin = origin
        self.releases = []
        self.latest = None
        self.violations = []
        self.ids = itertools.count(1)
        self.environment = {
            "GH_HOST": _HOST,
            "GH_NO_UPDATE_NOTIFIER": "1",
            "DO_NOT_TRACK": "1",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), self.url),
        }

    def add(self, tag, *, draft):
        """Adds a release. As on GitHub, drafts may share a tag."""
        self.releases.append({"id": next(self.ids), "tag_name": tag, "draft": draft, "files": {}})
        return self.releases[-1]

    def state(self):
        """Each release's tag, whether it is a draft, and the names of its files."""
        return [(r["tag_name"], r["draft"], list(r["files"].values())) for r in self.releases]

    def answer(self, method, path, headers, body):
        url = urlsplit(path)
        query = dict(parse_qsl(url.query))
        fields = json.loads(body) if body and "json" in headers.get("Content-Type", "") else {}
        if url.path == "/graphql":
            status, reply = 200, {"data": {"repository": self._graphql(**fields)}}
        else:
            route = f"{method} {url.path.removeprefix(_RELEASES)}"
            status, reply = self._rest(route, query, fields)
            if not route.endswith("/assets"):  # whose body is no JSON
                exchange = method, url.path, query, fields, status, reply
                self.violations += openapi.violations(*exchange)
        content = b"" if reply is None else json.dumps(reply).encode()
        return status, {"Content-Type": "application/json"}, content

    def _graphql(self, query, variables):
        """`gh` asks for a tag and for a draft so, since the REST API finds no draft by its tag."""
        tag = variables["tagName"]
        if "RepositoryFindRef" in query:
            return {"ref": {"id": "x"} if self.origin.git("for-each-ref", tag) else None}
        for release in self.releases:
            if release["tag_name"] == tag:
                return {"release": {"databaseId": release["id"], "isDraft": release["draft"]}}
        return {"release": None}

    def _rest(self, route, query, fields):
        if route == "GET ":
            return 200, [self._shown(release) for release in reversed(self.releases)]
        if route == "POST ":
            release = self.add(fields["tag_name"], draft=True)
            return 201, self._edit(release, {"draft": False, **fields})
        for release in self.releases:
            if answer := self._about(release, route, query, fields):
                return answer
        return NOT_FOUND

    def _about(self, release, route, query, fields):
        """The answer, if the request is about this release."""
        number, files, is_locked = release["id"], release["files"], not release["draft"]
        if route == f"GET /{number}" or (is_locked and route == f"GET /tags/{release['tag_name']}"):
            return 200, self._shown(release)
        if route == f"PATCH /{number}":
            return 200, self._edit(release, fields)
        if route == f"POST /{number}/assets":
            if is_locked:
                return _refusal("Cannot upload assets to an immutable release.")
            if query["name"] in files.values():
                return _refusal("Validation Failed")
            file = next(self.ids)
            files[file] = query["name"]
            return 201, self._file(file, query["name"])
        found = re.fullmatch(r"DELETE /assets/(\d+)", route)
        if found and int(found[1]) in files:
            if is_locked:
                return _refusal("Cannot delete asset from an immutable release")
            del files[int(found[1])]
            return 204, None
        return None

    def _edit(self, release, fields):
        if release["draft"] and fields.get("draft") is False:
            release["draft"] = False
            if fields.get("make_latest", "true") == "true":
                self.latest = release["tag_name"]
        return self._shown(release)

    def _file(self, number, name):
        url = f"http://api.{_HOST}{_RELEASES}/assets/{number}"
        return openapi.instance("release-asset", id=number, name=name, state="uploaded", url=url)

    def _shown(self, release):
        url = f"http://api.{_HOST}{_RELEASES}/{release['id']}"
        return openapi.instance(
            "release",
            **{key: release[key] for key in ("id", "tag_name", "draft")},
            url=url,
            upload_url=f"{url}/assets{{?name,label}}",
            assets=[self._file(*file) for file in release["files"].items()],
        )

"""A workflow run, its jobs and its artifacts."""

import hashlib
import http.client
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchyard.errors import ServiceError
from benchyard.services.github.api import LONGEST_WAIT, TRIES, Api, Forbidden, rate_limit


class Expired(ServiceError):
    """GitHub no longer has the artifact."""


class TooLarge(ServiceError):
    """The download was stopped at its limit."""


class RunsApi(Api):
    def run(self, run_id: int, attempt: int | None) -> dict[str, Any]:
        route = f"actions/runs/{run_id}" + (f"/attempts/{attempt}" if attempt else "")
        return dict(self.call(f"read run {run_id}", lambda: self.send("GET", route)))

    def runs_of(self, commit: str) -> list[dict[str, Any]]:
        return self._all("list the commit's runs", "actions/runs", "workflow_runs", head_sha=commit)

    def full_commit(self, name: str) -> str:
        route = f"commits/{quote(name, safe='')}"
        return str(self.call(f"find commit {name}", lambda: self.send("GET", route))["sha"])

    def jobs(self, run_id: int) -> list[dict[str, Any]]:
        return self._all("list the run's jobs", f"actions/runs/{run_id}/jobs", "jobs", filter="all")

    def artifacts(self, run_id: int) -> list[dict[str, Any]]:
        return self._all(
            "list the run's artifacts", f"actions/runs/{run_id}/artifacts", "artifacts"
        )

    def _all(self, purpose: str, route: str, key: str, **query: str) -> list[dict[str, Any]]:
        pages = self.pages(purpose, route, query, key, most=1000)
        return list({row["id"]: row for page in pages for row in page}.values())

    def download(
        self,
        artifact_id: int,
        path: Path,
        digest: str | None,
        most: int,
        advance: Callable[[int], None],
    ) -> None:
        """Each try starts at the API, since the address that it gives lasts only a minute."""
        url = (
            f"{self._job.api_url}/repos/{self._job.repository}/actions/artifacts/{artifact_id}/zip"
        )
        for attempt in range(1, TRIES + 1):
            request = urllib.request.Request(url, headers={"X-GitHub-Api-Version": "2022-11-28"})
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
            wait = self._pause * 2 ** (attempt - 1)
            try:
                if not (cause := _saved(request, path, digest, most, advance)):
                    return
            except urllib.error.HTTPError as error:
                cause, is_api = f"it answered {error.code}", error.url == url
                said = error.read(2000).decode(errors="replace")
                if (
                    limited := rate_limit(error.code, dict(error.headers), said)
                ) is not None and is_api:
                    wait, cause = limited, "the rate limit is reached"
                elif error.code == 410:
                    raise Expired("it has expired") from None
                elif is_api and error.code < 500:
                    raise Forbidden(
                        f"GitHub answered {error.code}; the job needs `actions: read`"
                    ) from None
            except (
                urllib.error.URLError,
                ConnectionError,
                TimeoutError,
                http.client.HTTPException,
            ) as error:
                cause = type(error).__name__  # its text could hold the signed address
            if attempt == TRIES or wait > LONGEST_WAIT:
                break
            time.sleep(wait)
        raise ServiceError(f"it could not be downloaded ({cause}); fetch it again later")


def _saved(
    request: urllib.request.Request,
    path: Path,
    digest: str | None,
    most: int,
    advance: Callable[[int], None],
) -> str | None:
    """What is wrong with the copy, if anything."""
    total, sha = 0, hashlib.sha256()
    with urllib.request.urlopen(request, timeout=60) as reply, path.open("wb") as file:
        while chunk := reply.read(1 << 20):
            if (total := total + file.write(chunk)) > most:
                raise TooLarge
            sha.update(chunk)
            advance(len(chunk))
        if reply.headers.get("Content-Length", str(total)) != str(total):
            return "the connection was dropped"
    is_wrong = digest and digest.startswith("sha256:") and digest != f"sha256:{sha.hexdigest()}"
    return "its digest is wrong" if is_wrong else None

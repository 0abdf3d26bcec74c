"""Folders and files in ONLYOFFICE Workspace or DocSpace, through api/2.0."""

import json
import re
import uuid
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from benchyard.errors import ServiceError, Unanswered
from benchyard.services import http

_PAGE, _LONGEST_TITLE = 100, 160


def title_of(text: str) -> str:
    """One that the server keeps as it is, so that it can be found again."""
    return re.sub(r"""[\x00-\x1f@#$%&*+:;"'<>?|\\/]|[^\x00-\uffff]""", "_", text)[
        :_LONGEST_TITLE
    ].strip()


class OnlyOffice:
    def __init__(self, url: str, token: str) -> None:
        url = http.checked(url, "ONLYOFFICE")
        self._url = url if url.endswith("/api/2.0") else f"{url}/api/2.0"
        self._headers = {"Authorization": token, "Accept": "application/json"}

    def _call(self, route: str, body: bytes | None = None, kind: str = "") -> Any:
        headers = {**self._headers, **({"Content-Type": kind} if kind else {})}
        reply = http.request(f"{self._url}/{route}", headers, body, repeatable=body is None)
        document = reply.json()
        if reply.status in (200, 201) and isinstance(document, dict) and document.get("response"):
            return document["response"]
        remedy = "ONLYOFFICE_TOKEN" if reply.status in (401, 403) else "the address and folder-id"
        raise ServiceError(
            f"{self._url}/{route.partition('?')[0]} answered {reply.status}; check {remedy}"
        )

    def _folders(self, parent: str) -> Iterator[dict[str, Any]]:
        start = 0
        while True:
            page = self._call(f"files/{quote(parent, safe='')}?startIndex={start}&count={_PAGE}")
            yield from page.get("folders") or ()
            count = len(page.get("folders") or ()) + len(page.get("files") or ())
            start += count
            if not count or start >= page.get("total", start + (count >= _PAGE)):
                return

    def folder(self, parent: str, title: str) -> str:
        """Its id. Titles may repeat, so it is looked for before each try to make it."""
        for attempt in range(http.TRIES + 1):
            if found := [f["id"] for f in self._folders(parent) if f.get("title") == title]:
                return str(min(found))
            if attempt == http.TRIES:
                break
            try:
                route = f"files/folder/{quote(parent, safe='')}"
                body = json.dumps({"title": title}).encode()
                return str(self._call(route, body, "application/json")["id"])
            except Unanswered:
                http.pause(attempt)
        raise ServiceError(f"cannot create the folder {title} at {self._url}; try again later")

    def upload(self, folder: str, title: str, data: bytes) -> None:
        """It replaces a file of that title, and so can be repeated."""
        mark = uuid.uuid4().hex
        start = (
            f'--{mark}\r\nContent-Disposition: form-data; name="createNewIfExist"\r\n\r\nfalse\r\n'
            f'--{mark}\r\nContent-Disposition: form-data; name="file"; filename="{title}"\r\n'
            "Content-Type: application/octet-stream\r\n\r\n"
        )
        body = b"".join((start.encode(errors="replace"), data, f"\r\n--{mark}--\r\n".encode()))
        route = f"files/{quote(folder, safe='')}/upload?createNewIfExist=false"
        for attempt in range(http.TRIES):
            try:
                self._call(route, body, f"multipart/form-data; boundary={mark}")
            except Unanswered:
                if attempt == http.TRIES - 1:
                    raise
                http.pause(attempt)
            else:
                return

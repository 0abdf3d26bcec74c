"""Folders and files in ONLYOFFICE Workspace or DocSpace, through api/2.0."""

import json
import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from benchyard.errors import ServiceError, Unanswered
from benchyard.services import http
from benchyard.services.retrying import until_answered, write_once

_PAGE = 100
_LONGEST_TITLE = 160
_NOT_KEPT = re.compile(r"""[\x00-\x1f@#$%&*+:;"'<>?|\\/]|[^\x00-\uffff]""")


def title_of(text: str) -> str:
    """`text` as a title that the server keeps unchanged, so that it can be found again."""
    return _NOT_KEPT.sub("_", text)[:_LONGEST_TITLE].strip()


class OnlyOffice:
    def __init__(self, url: str, token: str) -> None:
        url = http.checked(url, "ONLYOFFICE")
        self._url = url if url.endswith("/api/2.0") else f"{url}/api/2.0"
        self._headers = {"Authorization": token, "Accept": "application/json"}

    def _call(self, route: str, body: bytes | None = None, kind: str = "") -> Any:
        """The `response` of a GET, or of a POST of `body`, whose media type is `kind`."""
        headers = dict(self._headers)
        if kind:
            headers["Content-Type"] = kind
        reply = http.request(f"{self._url}/{route}", headers, body, repeatable=body is None)
        document = reply.json()
        is_success = reply.status in (HTTPStatus.OK, HTTPStatus.CREATED)
        if is_success and isinstance(document, dict) and document.get("response"):
            return document["response"]
        is_denied = reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        remedy = "ONLYOFFICE_TOKEN" if is_denied else "the address and folder-id"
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
            is_last = start >= page["total"] if "total" in page else count < _PAGE
            if is_last or not count:
                return

    def folder(self, parent: str, title: str) -> str:
        """The id of the folder with this title, which is made if there is none.

        Titles may repeat, so it is looked for before each try to make it.
        """

        def find() -> str | None:
            ids = [each["id"] for each in self._folders(parent) if each.get("title") == title]
            return str(min(ids)) if ids else None

        def create() -> str:
            route = f"files/folder/{quote(parent, safe='')}"
            body = json.dumps({"title": title}).encode()
            return str(self._call(route, body, "application/json")["id"])

        try:
            return find() or write_once(create, find)
        except Unanswered:
            raise ServiceError(
                f"cannot create the folder {title} at {self._url}; try again later"
            ) from None

    def upload(self, folder: str, title: str, data: bytes) -> None:
        """Stores a file in place of any with that title, so a retry cannot double it."""
        from urllib3 import encode_multipart_formdata

        name = title.encode(errors="replace").decode()
        body, kind = encode_multipart_formdata(
            {"createNewIfExist": "false", "file": (name, data, "application/octet-stream")}
        )
        route = f"files/{quote(folder, safe='')}/upload?createNewIfExist=false"
        until_answered(lambda: self._call(route, body, kind))

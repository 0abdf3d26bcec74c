"""A stand-in for ONLYOFFICE, from the description of three routes of its api/2.0."""

import email
import email.policy
import json
import re
from urllib.parse import parse_qsl, urlsplit

from support.front import Front

TOKEN = "onlyoffice-secret"


class OnlyOffice(Front):
    """Folder 1 exists. Titles may repeat, and a page may be shorter than was asked for."""

    def __init__(self):
        super().__init__()
        self.folders = []
        self.files = []
        """Each is a folder's id, a title and the content."""

    def answer(self, method, path, headers, body):
        if headers.get("Authorization") != TOKEN:
            return 401, {}, b""
        url = urlsplit(path)
        route = url.path.removeprefix("/api/2.0/")
        query = dict(parse_qsl(url.query))
        if (method, route) == ("GET", "files/1"):
            start = int(query.get("startIndex", 0))
            size = min(int(query.get("count", 99)), self.page_size or 7)
            page = self.folders[start : start + size]
            reply = {"folders": page, "files": [], "total": len(self.folders)}
        elif (method, route) == ("POST", "files/folder/1"):
            title = re.sub(r"""[*+:"<>?|\\/]""", "_", json.loads(body)["title"])
            reply = {"id": len(self.folders) + 2, "title": title}
            self.folders.append(reply)
        elif found := re.fullmatch(r"files/(\d+)/upload", route):
            text = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body
            parts = email.message_from_bytes(text, policy=email.policy.HTTP).iter_parts()
            (file,) = (part for part in parts if part.get_filename())
            folder = int(found[1])
            title = file.get_filename()
            if query.get("createNewIfExist") == "false":
                self.files = [each for each in self.files if each[:2] != (folder, title)]
            self.files.append((folder, title, file.get_payload(decode=True)))
            reply = {"id": len(self.files), "title": title}
        else:
            return 404, {}, b"{}"
        return 200, {}, json.dumps({"response": reply, "status": 0, "statusCode": 200}).encode()

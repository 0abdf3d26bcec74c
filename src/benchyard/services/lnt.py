"""Reads and submits runs on an LNT server, through version 4 of its REST API."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from benchyard.errors import InputError, ServiceError, Unanswered
from benchyard.services import http

_MACHINE = re.compile(
    r"(https?://[^@]+?)(?:/api)?(/db_[^/]+)?/v4/([^/]+)/machines?/([^?#]+?)/?([?#].*)?"
)
MARK = "benchyard_run"
"""The field by which a run that was exported is known again."""


def machine_at(url: str) -> tuple["LntSuite", str]:
    """From a machine's page or its address in the API: its suite, and its id or name."""
    found = _MACHINE.fullmatch(url)
    if not found:
        raise InputError(
            "an LNT machine's address looks like https://HOST/db_default/v4/SUITE/machine/ID, "
            "with no password in it. Download any other file first."
        )
    return LntSuite.at(found[1], unquote(found[3]), found[2] or "/db_default"), unquote(found[4])


class LntSuite:
    def __init__(self, url: str, name: str) -> None:
        self.url, self.name = url, name

    @classmethod
    def at(cls, server: str, name: str, database: str = "/db_default") -> "LntSuite":
        return cls(f"{http.checked(server, 'LNT')}/api{database}/v4/{quote(name, safe='')}", name)

    def _get(self, path: str, key: str) -> Any:
        url = f"{self.url}/{path}"
        reply = http.request(url, {})
        if reply.status != 200:
            moved = f" and points to {reply.headers['Location']}" if reply.status < 400 else ""
            raise InputError(
                f"{url} answered {reply.status}{moved}; check the address and the suite"
            )
        document = reply.json()
        if path == "schema" and isinstance(document, dict):
            document = document.get("schema", document)
        rows = document.get(key) if isinstance(document, dict) else None
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise InputError(f"{url} does not answer as LNT does; check the address")
        return document

    @cached_property
    def _machines(self) -> list[dict[str, Any]]:
        return list(self._get("machines", "machines")["machines"])

    def machine_names(self) -> set[str]:
        return {str(machine.get("name")) for machine in self._machines}

    def runs(self, wanted: str, *, may_be_id: bool = False) -> tuple[str, list[dict[str, Any]]]:
        """A machine's name, and the fields of each of its runs.

        It is asked for by id, as LNT takes a name of digits for an id and cannot take a `/`.
        """
        key = "id" if may_be_id and wanted.isdecimal() else "name"
        found = [machine for machine in self._machines if str(machine.get(key)) == wanted]
        if len(found) != 1:
            listed = ", ".join(
                f"{m.get('id')} ({m.get('name')})" for m in (found or self._machines)[:20]
            )
            remedy = "give one of these ids" if may_be_id else "rename or merge them; their ids are"
            raise InputError(
                f"{self.url} has {len(found)} machines called {wanted}; {remedy}: {listed}"
            )
        return str(found[0].get("name")), self._get(f"machines/{found[0].get('id')}", "runs")[
            "runs"
        ]

    def distinct(self, runs: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """A report that was submitted twice has the same fields and results, and counts once."""
        alike: dict[str, list[dict[str, Any]]] = {}
        for run in runs:
            alike.setdefault(_without_ids(run), []).append(run)
        for group in alike.values():
            tests = (
                sorted(map(_without_ids, self.report(run)["tests"])) if group[1:] else []
                for run in group
            )
            yield from dict(zip(map(str, tests), group, strict=True)).values()

    def report(self, run: dict[str, Any]) -> dict[str, Any]:
        return dict(self._get(f"runs/{run.get('id')}", "tests"))

    def fields(self) -> tuple[str, set[str]]:
        """The field that orders runs, and the metrics that take a number."""
        schema = self._get("schema", "metrics")
        orders = [each["name"] for each in schema.get("run_fields", ()) if each.get("order")]
        numeric = (each for each in schema["metrics"] if each.get("type", "Real") == "Real")
        return next(iter(orders), "llvm_project_revision"), {each["name"] for each in numeric}

    def marks(self, machine: str) -> set[str]:
        vars(self).pop("_machines", None)
        runs = self.runs(machine)[1] if machine in self.machine_names() else []
        return {str(run[MARK]) for run in runs if MARK in run}

    def submit(self, report: dict[str, Any], token: str) -> None:
        """LNT appends a run as often as it is sent, so each further try looks for it first."""
        url, body = f"{self.url}/runs?merge=append", json.dumps(report).encode()
        headers = {"AuthToken": token, "Content-Type": "application/json"}
        for attempt in range(http.TRIES):
            try:
                reply = http.request(url, headers, body, repeatable=False)
            except Unanswered:
                http.pause(attempt)
                if report["run"][MARK] in self.marks(report["machine"]["name"]):
                    return
                continue
            said = reply.json()
            if reply.status < 400 and isinstance(said, dict) and said.get("success"):
                return  # with status 301
            why = said.get("error") if isinstance(said, dict) else None
            why = "check LNT_AUTH_TOKEN" if reply.status == 401 else why or reply.text()
            raise ServiceError(f"{self.url} answered {reply.status} to a run: {str(why)[:600]}")
        raise ServiceError(f"{self.url} gave no clear answer to a run; export again later")


def _without_ids(row: dict[str, Any]) -> str:
    return json.dumps({k: v for k, v in row.items() if k not in ("id", "run_id")}, sort_keys=True)

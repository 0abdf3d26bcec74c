"""Reads and submits runs on an LNT server, through version 4 of its REST API."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote

from benchyard.errors import InputError, ServiceError, Unanswered
from benchyard.services import http
from benchyard.services.retrying import write_once

_MACHINE = re.compile(
    r"(?P<server>https?://[^@]+?)(?:/api)?(?P<database>/db_[^/]+)?/v4/(?P<suite>[^/]+)"
    r"/machines?/(?P<machine>[^?#]+?)/?([?#].*)?"
)
_MOST_LISTED = 20
MARK = "benchyard_run"
"""The field by which a run that was exported is known again."""


def machine_at(url: str) -> tuple["LntSuite", str]:
    """The suite and the machine's id or name, from its page's address or that in the API."""
    found = _MACHINE.fullmatch(url)
    if not found:
        raise InputError(
            "an LNT machine's address looks like https://HOST/db_default/v4/SUITE/machine/ID, "
            "with no password in it. Download any other file first."
        )
    database = found["database"] or "/db_default"
    suite = LntSuite.at(found["server"], unquote(found["suite"]), database)
    return suite, unquote(found["machine"])


class LntSuite:
    """One test suite on an LNT server."""

    def __init__(self, url: str, name: str) -> None:
        self.url = url
        self.name = name

    @classmethod
    def at(cls, server: str, name: str, database: str = "/db_default") -> "LntSuite":
        return cls(f"{http.checked(server, 'LNT')}/api{database}/v4/{quote(name, safe='')}", name)

    def _get(self, path: str, key: str) -> Any:
        """The document at `path`, which must have a list of objects under `key`."""
        url = f"{self.url}/{path}"
        reply = http.request(url, {})
        if reply.status != HTTPStatus.OK:
            moved = ""
            if reply.status < HTTPStatus.BAD_REQUEST:
                moved = f" and points to {reply.headers.get('Location')}"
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
                f"{m.get('id')} ({m.get('name')})" for m in (found or self._machines)[:_MOST_LISTED]
            )
            remedy = "give one of these ids" if may_be_id else "rename or merge them; their ids are"
            raise InputError(
                f"{self.url} has {len(found)} machines called {wanted}; {remedy}: {listed}"
            )
        (machine,) = found
        runs = self._get(f"machines/{machine.get('id')}", "runs")["runs"]
        return str(machine.get("name")), runs

    def distinct(self, runs: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """The runs without doubles: a report that was submitted twice counts once."""
        alike: dict[str, list[dict[str, Any]]] = {}
        for run in runs:
            alike.setdefault(_without_ids(run), []).append(run)
        for group in alike.values():
            if len(group) == 1:
                yield from group
            else:
                yield from {self._results_of(run): run for run in group}.values()

    def _results_of(self, run: dict[str, Any]) -> tuple[str, ...]:
        return tuple(sorted(map(_without_ids, self.report(run)["tests"])))

    def report(self, run: dict[str, Any]) -> dict[str, Any]:
        return dict(self._get(f"runs/{run.get('id')}", "tests"))

    def fields(self) -> tuple[str, set[str]]:
        """The field that orders runs, and the metrics that take a number."""
        schema = self._get("schema", "metrics")
        orders = [each["name"] for each in schema.get("run_fields", ()) if each.get("order")]
        numeric = (each for each in schema["metrics"] if each.get("type", "Real") == "Real")
        return next(iter(orders), "llvm_project_revision"), {each["name"] for each in numeric}

    def marks(self, machine: str) -> set[str]:
        """The marks of the runs that we have exported to a machine, read afresh."""
        vars(self).pop("_machines", None)
        if machine not in self.machine_names():
            return set()
        _, runs = self.runs(machine)
        return {str(run[MARK]) for run in runs if MARK in run}

    def submit(self, report: dict[str, Any], token: str) -> None:
        """Adds a run. LNT appends one as often as it is sent, so a retry looks for it first."""
        url = f"{self.url}/runs?merge=append"
        body = json.dumps(report).encode()
        headers = {"AuthToken": token, "Content-Type": "application/json"}
        mark: str = report["run"][MARK]

        def write() -> str:
            self._check_accepted(http.request(url, headers, body, repeatable=False))
            return mark

        def find() -> str | None:
            return mark if mark in self.marks(report["machine"]["name"]) else None

        try:
            write_once(write, find)
        except Unanswered:
            raise ServiceError(
                f"{self.url} gave no clear answer to a run; export again later"
            ) from None

    def _check_accepted(self, reply: http.Reply) -> None:
        document = reply.json()
        said = document if isinstance(document, dict) else {}
        if reply.status < HTTPStatus.BAD_REQUEST and said.get("success"):
            return  # with status 301
        if reply.status == HTTPStatus.UNAUTHORIZED:
            why = "check LNT_AUTH_TOKEN"
        else:
            why = str(said.get("error") or reply.text())[: http.LONGEST_QUOTE]
        raise ServiceError(f"{self.url} answered {reply.status} to a run: {why}")


def _without_ids(row: dict[str, Any]) -> str:
    return json.dumps({k: v for k, v in row.items() if k not in ("id", "run_id")}, sort_keys=True)

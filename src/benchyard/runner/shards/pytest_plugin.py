"""Keeps one shard's tests, and notes how each ended. A copy of it runs in the user's Python.

Each process has files of its own, named `<pytest's number>-<xdist's worker>`. pytest_notes.py reads
them, also after a crash.
"""

from __future__ import annotations

import faulthandler
import json
import os
import re
import time
import uuid
from collections.abc import Generator, Iterator
from contextlib import suppress
from importlib import import_module
from os import ftruncate, getpid, write  # bound now, as a test may replace them
from pathlib import Path
from typing import Any

import pytest

_NOTHING_COLLECTED = 5  # an exit code, which has no name before pytest 5
_LONGEST_TEXT = 4000
_TOGETHER_BY_DIST = {"loadfile": "file", "loadscope": "scope"}  # xdist's ways to distribute
_MARKS_OF_ORDER = ("dependency", "order")  # pytest-dependency's and pytest-order's
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND

_balancing = import_module("benchyard_balancing")
_last_words = import_module("benchyard_last_words")
_settings = json.loads(Path(os.environ["BENCHYARD_SHARD_SETTINGS"]).read_bytes())
_folder = Path(_settings["folder"])


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # The variable is gone in a pytest that a test starts.
    if "BENCHYARD_SHARD_SETTINGS" not in os.environ:
        return
    config.option.xmlpath = os.path.join(_settings["reports"], f"{uuid.uuid4().hex}.xml")
    if wanted := _settings["filter"]:
        own = config.option.keyword
        config.option.keyword = f"({own}) and ({wanted})" if own else wanted
    config.pluginmanager.register(_Shard(config))


class _Shard:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._worker = getattr(config, "workerinput", {})
        # A script may run the same tests twice, so a key also says which pytest it is from.
        self._turn = len(list(_folder.glob("*-main.notes"))) + (0 if self._worker else 1)
        self._stem = _folder / f"{self._turn}-{self._worker.get('workerid', 'main')}"
        self._lost = _folder / f"{self._turn}.lost"
        """Lists the tests that have ended a worker of xdist's."""
        self._notes = os.open(f"{self._stem}.notes", _APPEND)
        self._dump = os.open(f"{self._stem}.dump", _APPEND)
        self._keys: dict[int, str] = {}
        """The key of each collected test, by the id of its item."""
        self._places: dict[int, int] = {}
        """The place of each as it was collected."""
        self._result: dict[str, Any] = {}
        self._next: pytest.Item | None = None

    def _note(self, *row: Any) -> None:
        write(self._notes, f"{json.dumps(row)}\n".encode())

    def _key(self, nodeid: str) -> str:
        """A test's name as pytest's JUnit report has it, since durations come from there."""
        address, bracket, parameters = nodeid.partition("[")
        path, *names = address.split("::")
        module = re.sub(r"\.py$", "", path).replace("/", ".")
        *groups, name = [module, *names]
        if prefix := getattr(self._config.option, "junitprefix", None):
            groups.insert(0, prefix)
        return str(_balancing.key_of(".".join(groups), name + bracket + parameters))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["benchyard_dist"] = self._config.option.dist

    def _ties(self, item: pytest.Item) -> Iterator[str]:
        """Names what the test must stay together with."""
        file, _, _ = item.nodeid.partition("::")
        ways = {
            _settings["keep_together"],
            _TOGETHER_BY_DIST.get(self._worker.get("benchyard_dist", "")),
        }
        classes = [node for node in item.listchain() if isinstance(node, pytest.Class)]
        is_ordered = any(map(item.get_closest_marker, _MARKS_OF_ORDER))
        if file.endswith(".ipynb") or "file" in ways or is_ordered:
            yield file
        elif classes and ways & {"class", "scope"}:
            yield classes[0].nodeid
        elif "scope" in ways:
            yield file
        for mark in item.iter_markers("xdist_group"):
            yield f"group {mark.args[0] if mark.args else mark.kwargs.get('name', 'default')}"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        """Leaves it to one shard to report a module that skips itself, which all of them meet."""
        report = (yield).get_result()
        if report.skipped and not _settings["tells_skipped_modules"]:
            report.outcome = "passed"
            report.longrepr = None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._places[id(item)] = len(self._places)

    def _is_reordered(self, items: list[pytest.Item]) -> bool:
        """Whether a plugin has put the tests in an order of its own, as pytest-django must.

        pytest itself moves only tests with parameters.
        """
        places = [self._places.get(id(item), 0) for item in items if not hasattr(item, "callspec")]
        return places != sorted(places)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Takes the shard's share, now that every other plugin has made its selection."""
        items = session.items
        keys = [self._key(item.nodeid) for item in items]
        ties = {key: list(self._ties(item)) for key, item in zip(keys, items)}  # noqa: B905
        leaders = _balancing.leaders_of(ties)
        weights = _settings["weights"]
        places = _balancing.balance(keys, weights, _settings["usual"], _settings["count"], leaders)
        mine = [key for key in keys if places[key] == _settings["index"]]
        failed = set(_settings["failed_lately"])
        urgent = _balancing.urgent_among(mine, leaders, failed, weights, _settings["knows_all"])
        if self._is_reordered(items):
            urgent = set()

        due = {f"{self._turn} {key}" for key in mine} - set(_settings["done"])
        first, rest, others = [], [], []
        for key, item in zip(keys, items):  # noqa: B905
            self._keys[id(item)] = f"{self._turn} {key}"
            if self._keys[id(item)] not in due:
                others.append(item)
            elif key in urgent:
                first.append(item)
            else:
                rest.append(item)
        items[:] = first + rest
        self._config.hook.pytest_deselected(items=others)
        self._note("listing", _balancing.listing_of(keys), len(keys), time.time())
        self._note("due", sorted(due))
        self._keep_last_words()

    def _keep_last_words(self) -> None:
        """Sends a crash's stack dump, and the output that pytest captures, to files that last."""
        if faulthandler.is_enabled():
            faulthandler.enable(self._dump)
        manager = self._config.pluginmanager.getplugin("capturemanager")
        for stream in ("out", "err"):
            with suppress(AttributeError, OSError, ValueError):  # unless it captures in a file
                nameless = getattr(getattr(manager, "_global_capturing", None), stream).tmpfile
                with open(f"{self._stem}.{stream}", "wb+") as named:
                    os.dup2(named.fileno(), nameless.fileno(), inheritable=False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        """Restores the environment, so that a pytest which a test starts is not split too.

        It passes over a test that has ended a worker, which xdist hands out again with its group.
        """
        self._next = nextitem
        if os.environ.pop("BENCHYARD_SHARD_SETTINGS", None):
            for name, value in _settings["environment"].items():
                if value:
                    os.environ[name] = value
                else:
                    os.environ.pop(name, None)
        if self._worker and self._lost.exists():
            return json.dumps(item.nodeid) in self._lost.read_text().splitlines() or None
        return None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        if key := self._keys.get(id(item)):
            self._result = {"status": "passed", "seconds": 0.0}
            ftruncate(self._dump, 0)
            self._note("begin", key, getpid())
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        key = self._keys.get(id(item))
        result = self._result
        if not (key and result):
            return
        result["seconds"] += getattr(report, "duration", 0.0)
        if not report.passed and result["status"] != "failed":
            result.update(status=report.outcome, **_account_of(report))
        if report.when != "teardown":
            return
        if _settings["may_retry"]:
            shared = [*self._ties(item), *_shared_fixtures(item)]
            result["offers"] = [*shared, *(f"in {node.nodeid}" for node in item.listchain()[:-1])]
            result["needs"] = shared + (self._torn_down(item) if report.failed else [])
        self._note("result", key, result)

    def _torn_down(self, item: pytest.Item) -> list[str]:
        """The classes, modules and so on whose teardown counts as a part of this test's."""
        staying = self._next.listchain() if self._next else []
        return [f"in {node.nodeid}" for node in item.listchain()[:-1] if node not in staying]

    @pytest.hookimpl(optionalhook=True, trylast=True)
    def pytest_handlecrashitem(self, report: Any) -> None:
        """Adds to xdist's report of a dead worker what that worker has left."""
        stem = _folder / f"{self._turn}-{report.node.gateway.id}"
        why, output = _last_words.of(stem)
        report.longrepr = _Crash(why or "it ended its worker's process", output)
        report.when = "call"
        if report.failed:
            with self._lost.open("a") as file:
                file.write(f"{json.dumps(report.nodeid)}\n")
        else:  # a plugin will run it again, and the JUnit report would leave this try nameless
            for plugin in self._config.pluginmanager.get_plugins():
                if type(plugin).__name__ == "LogXML":
                    plugin._opentestcase(report)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if not self._worker:
            self._note("end")
            # Nothing fell to this shard. `collect` checks that the others had some.
            if exitstatus == _NOTHING_COLLECTED:
                session.exitstatus = 0


class _Crash:
    """What pytest shows of a failure."""

    def __init__(self, message: str, text: str) -> None:
        self.message = message
        self.reprcrash = self
        self._text = text

    def __str__(self) -> str:
        return f"{self.message}\n{self._text}"


def _account_of(report: Any) -> dict[str, str]:
    """Why a test failed or was skipped, worded as in pytest's JUnit report."""
    told = report.longrepr
    if isinstance(told, tuple):
        return {"message": str(told[-1])}
    crash = getattr(told, "reprcrash", None)
    message = crash.message if crash else str(told)
    if report.failed and report.when != "call":
        message = f'failed on {report.when} with "{message}"'
    return {"message": message[:_LONGEST_TEXT], "text": str(told)[-_LONGEST_TEXT:]}


def _shared_fixtures(item: pytest.Item) -> Iterator[str]:
    """Names the project's own fixtures through which other tests can reach this one."""
    known = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    for name, definitions in known.items():
        for fixture in definitions:
            code = getattr(fixture.func, "__code__", None)
            is_installed = code and "-packages" in code.co_filename and not fixture.baseid
            if fixture.scope != "function" and not is_installed:
                is_local = fixture.scope in ("class", "module")
                yield f"fixture {name} {item.nodeid.partition('::')[0] if is_local else ''}"

"""Keeps one shard's tests and notes how each ended. A copy of it runs in the user's Python."""

from __future__ import annotations

import json
import os
import re
import uuid
from collections.abc import Generator
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

_NOTHING_COLLECTED = 5  # an exit code, which has no name before pytest 5

_balancing = import_module("benchyard_balancing")
_settings = json.loads(Path(os.environ["BENCHYARD_SHARD_SETTINGS"]).read_bytes())
_folder = Path(_settings["folder"])
_keys: dict[int, str] = {}
"""The key of each collected test, by the id of its item."""
_failed: set[str] = set()


def _note(*row: Any) -> None:
    """Adds a line to this process's notes, which benchyard reads when the shard has ended."""
    with (_folder / f"{os.getpid()}.notes").open("a") as file:
        file.write(json.dumps(row) + "\n")


def _key(nodeid: str) -> str:
    """A test's name as pytest's JUnit report has it, since durations come from there."""
    address, bracket, parameters = nodeid.partition("[")
    path, *names = address.split("::")
    module = re.sub(r"\.py$", "", path).replace("/", ".")
    *groups, name = [module, *names]
    return str(_balancing.key_of(".".join(groups), name + bracket + parameters))


def _is_ours(config: pytest.Config) -> bool:
    """Whether this is the shard's pytest, and not one that a test started in this process."""
    return "BENCHYARD_SHARD_SETTINGS" in os.environ or hasattr(config, "benchyard_shard")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if _is_ours(config):
        vars(config)["benchyard_shard"] = True
        config.option.xmlpath = os.path.join(_settings["reports"], f"{uuid.uuid4().hex}.xml")
        if wanted := _settings["filter"]:
            own = config.option.keyword
            config.option.keyword = f"({own}) and ({wanted})" if own else wanted
        if not hasattr(config, "workerinput"):
            _note("start")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not _is_ours(config):
        return
    keys = [_key(item.nodeid) for item in items]
    done = set(_settings["done"])
    # A script may run the same tests twice, so a note also says which pytest it is from.
    turn = sum(path.read_text().count('["start"]\n') for path in _folder.glob("*.notes"))
    _keys.update({id(item): f"{turn} {_key(item.nodeid)}" for item in items})
    places = _balancing.balance(keys, _settings["weights"], _settings["usual"], _settings["count"])
    mine = {f"{turn} {key}" for key in keys if places[key] == _settings["index"]} - done
    _note("listing", _balancing.listing_of(keys), len(keys))
    config.hook.pytest_deselected(items=[item for item in items if _keys[id(item)] not in mine])
    items[:] = [item for item in items if _keys[id(item)] in mine]


def pytest_collection_finish(session: pytest.Session) -> None:
    if _is_ours(session.config):
        _note("due", [_keys[id(item)] for item in session.items if id(item) in _keys])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol() -> None:
    """Restores the environment, so that a pytest which a test starts is not split too."""
    if os.environ.pop("BENCHYARD_SHARD_SETTINGS", None):
        for name, value in _settings["environment"].items():
            if value:
                os.environ[name] = value
            else:
                os.environ.pop(name, None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if key := _keys.get(id(item)):
        if report.when == "setup":
            _failed.discard(key)
        if report.failed:
            _failed.add(key)
        if report.when == "teardown":
            _note("failed" if key in _failed else "done", key)


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    if hasattr(session.config, "benchyard_shard") and not hasattr(session.config, "workerinput"):
        _note("end")
        # Nothing fell to this shard. `collect` checks that the others had some.
        if exitstatus == _NOTHING_COLLECTED:
            session.exitstatus = 0

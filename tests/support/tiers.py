"""A pytest plugin for the tiers: what a test of each may use, its time limit, and its turn."""

from typing import NamedTuple

import pytest


class Tier(NamedTuple):
    name: str
    seconds: int
    """The time limit of each test. It is for hangs, and leaves room for a slow, loaded machine."""


UNIT = Tier("unit", 120)
COMMANDS = Tier("commands", 300)
CONTRACT = Tier("contract", 600)
SYSTEM = Tier("system", 900)
TIERS = (UNIT, COMMANDS, CONTRACT, SYSTEM)
"""From the lowest, which may use the least."""

_SHARED_FIXTURES = {"minio", "programs", "nvml", "clickhouse_server"}
"""These are made once for many tests, so only the first would call `need`."""
_running = SYSTEM


def tier_of(item):
    folder = item.path.relative_to(item.config.rootpath / "tests").parts[0]
    for tier in TIERS:
        if tier.name == folder:
            return tier
    folders = ", ".join(f"tests/{tier.name}" for tier in TIERS)
    raise pytest.UsageError(f"{item.path} is in no tier. Move it to one of {folders}.")


def refuse_in(tiers, what):
    """Fails the running test if it is in one of these tiers."""
    if _running in tiers:
        home = "tests/system" if COMMANDS in tiers else "tests/commands"
        message = f"A test in tests/{_running.name} may not use {what}. Move it to {home}."
        pytest.fail(message, pytrace=False)


def refuse_in_lower_tiers(what):
    refuse_in((UNIT, COMMANDS), what)


def pytest_configure(config):
    config.addinivalue_line("markers", "long: takes a minute or so, and is started first")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if not item.get_closest_marker("timeout") and config.getoption("timeout") is None:
            item.add_marker(pytest.mark.timeout(tier_of(item).seconds))
    if hasattr(config, "workerinput"):  # so that no worker is left alone with a long test
        items.sort(key=_turn)


def _turn(item):
    return not item.get_closest_marker("long"), -TIERS.index(tier_of(item))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    global _running
    _running = tier_of(item)
    _refuse_shared_fixtures(item.fixturenames)


@pytest.fixture(autouse=True)
def _check_late_fixtures(request):
    """Those from `getfixturevalue` are known only after the test."""
    yield
    _refuse_shared_fixtures(request.fixturenames)


def _refuse_shared_fixtures(names):
    if shared := _SHARED_FIXTURES.intersection(names):
        refuse_in_lower_tiers(f"the fixture {min(shared)}")

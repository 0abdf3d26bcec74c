"""A pytest plugin that compares text with golden files, and renews them with `--renew`.

The files of `test_x.py` are in `tests/golden/x/`. A run of a whole test module that leaves one of
them unused fails, and with `--renew` deletes it.
"""

import difflib
from collections import defaultdict
from pathlib import Path

import pytest

from support import ROOT

GOLDEN = ROOT / "tests" / "golden"
_ADVICE = "If the change is meant, run the same tests again with: scripts/test --renew"
_USED = "golden file"
_SELECTING_OPTIONS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "collectonly")


def folder_of(module):
    """The folder with the golden files of the test module at this path."""
    return GOLDEN / Path(module).stem.removeprefix("test_")


def pytest_addoption(parser):
    parser.addoption("--renew", action="store_true", help="Write golden files instead of checking.")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # under xdist, only the controller sees every test
        config.pluginmanager.register(_UnusedFiles())


def pytest_collection_modifyitems(config, items):
    if config.getoption("renew"):  # no other test has anything to renew
        others = [item for item in items if "golden" not in item.fixturenames]
        config.hook.pytest_deselected(items=others)
        items[:] = [item for item in items if "golden" in item.fixturenames]


@pytest.fixture
def golden(request):
    """`golden(text, name)` checks the text against this module's file of that name.

    An absolute path may name any file, such as a page of the docs.
    """

    def check(text, path_or_name):
        __tracebackhide__ = True
        path = folder_of(request.path) / path_or_name
        request.node.user_properties.append((_USED, str(path)))
        kept = path.read_bytes().decode() if path.exists() else None
        if text == kept:
            return
        if not request.config.getoption("renew"):
            pytest.fail(_mismatch(path, kept, text), pytrace=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    return check


def _mismatch(path, kept, text):
    if kept is None:
        return f"{path} does not exist. It would hold:\n\n{text}\n{_ADVICE}"
    diff = difflib.unified_diff(kept.split("\n"), text.split("\n"), "golden", "actual", lineterm="")
    return "\n".join((f"The output differs from {path}:", "", *diff, "", _ADVICE))


class _UnusedFiles:
    """Finds the files that no test used, in the folders of modules whose tests all ran."""

    def __init__(self):
        self.used = set()
        self.outcomes = defaultdict(set)
        self.unused = []

    def pytest_runtest_logreport(self, report):
        self.outcomes[folder_of(report.fspath)].add(report.outcome)
        self.used.update(Path(value) for name, value in report.user_properties if name == _USED)

    def pytest_sessionfinish(self, session):
        if session.exitstatus != pytest.ExitCode.OK or _selects_tests(session.config):
            return
        for folder, outcomes in self.outcomes.items():
            if outcomes == {"passed"}:
                files = filter(Path.is_file, folder.rglob("*"))
                self.unused += sorted(set(files) - self.used)
        if session.config.getoption("renew"):
            for path in self.unused:
                path.unlink()
        elif self.unused:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter, config):
        remedy = "It was deleted." if config.getoption("renew") else "--renew deletes it."
        for path in self.unused:
            terminalreporter.line(f"No test uses {path}. {remedy}", red=True)


def _selects_tests(config):
    """Whether the command line may leave out some tests of a module."""
    if any("::" in argument for argument in config.args):
        return True
    return any(config.getoption(name, None) for name in _SELECTING_OPTIONS)

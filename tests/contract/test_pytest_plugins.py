"""The golden files and the tiers, tried on small suites that have a copy of our set-up."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT
from support.cli import Result
from support.golden import GOLDEN, folder_of

TWO_TEXTS = """
def test_first(golden): golden("one\\ntwo\\n", "first.txt")
def test_second(golden): golden("three\\n", "second.txt")
"""


@pytest.fixture
def suite():
    shutil.copy(ROOT / "pyproject.toml", ".")
    for folder in ("tests/support", "examples/backfill"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copy(ROOT / "tests" / "conftest.py", "tests")

    def run(files, *arguments, code):
        for name, text in files.items():
            Path("tests", name).parent.mkdir(parents=True, exist_ok=True)
            Path("tests", name).write_text(text)
        plugins = ("-p", "xdist.plugin", "-p", "pytest_timeout")
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *plugins, *arguments],
            env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
        )
        return Result(done.returncode, done.stdout + done.stderr).expect(code).out

    return run


def test_a_mismatch_shows_a_diff_and_renewing_mends_it(suite):
    files = {"unit/test_x.py": TWO_TEXTS, "golden/x/first.txt": "one\n2\n", "golden/x/old": ""}
    said = suite(files, code=1)
    assert " one\n-2\n+two\n" in said and "scripts/test --renew" in said
    assert "second.txt does not exist" in said
    suite({}, "--renew", code=0)
    kept = {path.name: path.read_text() for path in Path("tests/golden/x").iterdir()}
    assert kept == {"first.txt": "one\ntwo\n", "second.txt": "three\n"}


def test_an_unused_golden_file_fails_a_run_of_its_whole_module(suite):
    texts = {"first.txt": "one\ntwo\n", "second.txt": "three\n", "old.txt": ""}
    files = {f"golden/x/{name}": text for name, text in texts.items()}
    said = suite({"unit/test_x.py": TWO_TEXTS, **files}, "-n", "2", code=1)
    assert "2 passed" in said and said.count("No test uses") == 1 and "old.txt" in said
    suite({}, "-k", "first", "--renew", code=0)
    assert len(os.listdir("tests/golden/x")) == 3


def test_each_folder_of_golden_files_has_its_module():
    assert set(GOLDEN.iterdir()) <= {folder_of(path) for path in ROOT.glob("tests/**/test_*.py")}


def test_the_lower_tiers_cannot_use_programs_and_servers(suite):
    uses = """
from support.programs import need
def test_program(): need("git")
def test_bucket(bucket): pass
def test_late(request): request.getfixturevalue("programs")
def test_act(act): pass
def test_github(github): pass
"""
    files = {"unit/test_u.py": uses, "commands/test_c.py": uses}
    said = suite(files, "-rA", code=1)
    passed = [line for line in said.splitlines() if line.startswith("PASSED")]
    assert passed == ["PASSED tests/commands/test_c.py::test_github"]
    assert "tests/commands may not use the fixture minio. Move it to tests/system." in said
    assert "is in no tier" in suite({"test_loose.py": "def test(): pass"}, code=4)


def test_a_hung_test_fails_and_its_worker_goes_on(suite):
    hangs = """
import pytest
from support.cli import benchyard

@pytest.mark.timeout(2)
def test_hangs(): benchyard("run", "--command", "sleep 600")
def test_next(request): assert request.node.get_closest_marker("timeout").args == (120,)
"""
    said = suite({"unit/test_x.py": hangs}, "-n", "1", code=1)
    assert "1 failed, 1 passed" in said and "Timeout" in said

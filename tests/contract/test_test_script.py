"""What scripts/test installs and runs, in a copy whose only programs note their calls."""

import shutil
import subprocess
import sys

import pytest

from support import ROOT
from support.gpus import script

INSTALLERS = ("uv", "micromamba", "brew", "apt-get", "npm")
LINTERS = ("ruff", "mypy", "lint-imports", "python", "actionlint", "zizmor")


class Clone:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "calls"
        for name in ("scripts", "bootstrap", "requirements"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "pyproject.toml", folder)
        (folder / "tests" / "unit" / "model").mkdir(parents=True)
        for name in (*INSTALLERS, *LINTERS, "pytest"):
            self.provide(name)

    def provide(self, name, code=0):
        place = "installers" if name in INSTALLERS else ".venv/bin"
        text = f'#!/bin/sh\necho {name} "$@" >> "{self.log}"\nexit {code}\n'
        script(self.folder / place / name, text)

    def test(self, *arguments, code=0):
        """Runs scripts/test, and returns the command lines that it started."""
        self.log.write_text("")
        done = subprocess.run(
            [sys.executable, self.folder / "scripts" / "test", *arguments],
            env={"PATH": str(self.folder / "installers")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return self.log.read_text().splitlines()


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path / "clone")


def programs_in(calls):
    return {call.split()[0] for call in calls}


def test_quick_installs_only_the_libraries_and_only_once(clone):
    first = clone.test("--quick")
    assert programs_in(first) == {"uv", "pytest"} and "lnt.txt" not in str(first)
    (call,) = clone.test("--quick")
    assert call.startswith("pytest -q -n ") and call.endswith(" tests/unit")


@pytest.mark.parametrize("name", ["pyproject.toml", "requirements/test.txt", "requirements/uv.txt"])
def test_a_changed_list_of_libraries_is_installed(clone, name):
    clone.test("--quick")
    with (clone.folder / name).open("a") as file:
        file.write("\n")
    assert programs_in(clone.test("--quick")) == {"uv", "pytest"}


def test_a_failed_install_is_tried_again(clone):
    clone.provide("uv", code=1)
    assert programs_in(clone.test("--quick", code=1)) == {"uv"}
    clone.provide("uv")
    assert programs_in(clone.test("--quick")) == {"uv", "pytest"}


def test_quick_passes_on_flags_and_paths(clone):
    assert clone.test("--renew", "--quick")[-1].endswith(" tests/unit --renew")
    assert "tests/unit " not in clone.test("--quick", "tests/unit/model")[-1]


def test_only_a_whole_run_asks_again_for_missing_programs(clone):
    assert programs_in(clone.test("tests/system")) == {*INSTALLERS, "pytest"}
    assert clone.test("tests/system", "-x") == ["pytest -q tests/system -x"]
    assert programs_in(clone.test()) == {*INSTALLERS, *LINTERS, "pytest"}


@pytest.mark.parametrize("failing", ["pytest", "mypy", "zizmor"])
def test_any_failure_is_red_and_the_rest_still_runs(clone, failing):
    clone.provide(failing, code=1)
    assert programs_in(clone.test(code=1)) >= {*LINTERS, "pytest"}

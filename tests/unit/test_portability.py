"""What differs on Windows and macOS, as far as it can be tried here."""

import json
import os
from pathlib import Path

import pytest

from benchyard.archives import safe_name
from benchyard.errors import InputError
from benchyard.flows import options
from benchyard.log import Log
from benchyard.model.measurement import Results
from benchyard.model.run import from_iso
from benchyard.runner import shell
from benchyard.runner.process import run_process
from support.cli import benchyard
from support.data import START, measurements
from support.workflow_run import junit


def ran(script, **environment):
    settings = {"subject": "it", "folder": Path.cwd(), "timeout": 60, "log": Log(), "echo": False}
    return run_process(script, environment={**os.environ, **environment}, **settings)


@pytest.mark.parametrize("is_windows", [False, True])
def test_a_script_and_its_arguments_arrive_unchanged(monkeypatch, is_windows):
    monkeypatch.setattr(shell, "IS_WINDOWS", is_windows)
    arguments = ("C:\\a\\\\b", "*", 'it\'s "é"')
    text = 'printf \'%s\\n\' "$@" "$DYLD_X"\nfalse | true\necho not reached'
    ended = ran(shell.Script(text, arguments), DYLD_X="a b")
    assert (ended.code, ended.last_lines) == (1, (*arguments, "a b"))


def test_a_shell_that_loses_the_loaders_variables_gets_them_back():
    with shell.Script("echo $DYLD_X").argv({"DYLD_X": "a;b"}) as argv:
        assert ran(argv).last_lines == ("a;b",)


def test_windows_gets_gits_bash_and_never_wsl(monkeypatch, tmp_path):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    found = {"bash": "/Windows/System32/bash.exe", "git": str(tmp_path / "Git/cmd/git.exe")}
    monkeypatch.setattr(shell.shutil, "which", found.get)
    with pytest.raises(InputError, match="Git for Windows"):
        ran(shell.Script("true"))
    (bash := tmp_path / "Git/bin/bash.exe").parent.mkdir(parents=True)
    bash.touch()
    with shell.Script("a\r\nb").argv({}) as argv:
        assert argv[0] == str(bash) and b"\r" not in Path(argv[-1]).read_bytes()


def test_arguments_keep_a_windows_path(monkeypatch):
    assert options.words("a\\ b #c") == ("a b", "#c")
    monkeypatch.setattr(options, "IS_WINDOWS", True)
    assert options.words('--in=D:\\x "a b\\"') == ("--in=D:\\x", "a b\\")


@pytest.mark.parametrize("spelling", ["D:\\a\\w\\", "d:/a/w/", "/d/a/w/"])
def test_no_spelling_of_the_checkout_stays_in_a_name(spelling):
    results = Results(measurements({f"run {spelling}x": 1, "D:/a/work/x": 1}))
    assert [item.name for item in results.outside("D:\\a\\w").measurements] == [
        "run x",
        "D:/a/work/x",
    ]


@pytest.mark.parametrize(
    "text", ["00:00:00.123456789Z", "01:00:00 +0100", "01:00:00,5+01", "00:00", "05:30:00+05:30"]
)
def test_every_python_reads_the_same_times(text):
    assert from_iso(f"2026-01-01T{text}") == from_iso(f"2026-01-01 {text}") == START


def test_names_are_legal_everywhere():
    names = ("nul.xml", "COM1", "a.", "..", "a:b", "null.xml")
    assert list(map(safe_name, names)) == ["_nul.xml", "_COM1", "a_", "._", "a_b", "null.xml"]


def test_a_shards_reports_can_be_an_artifact():
    Path("r.xml").write_text(junit(a="pass"))
    script = 'cd $BENCHYARD_REPORTS; mkdir 12:00; cp "$OLDPWD/r.xml" "12:00/a:b.xml"'
    benchyard("shard", "--files", "r.xml", "--shards", 1, "--command", script)
    benchyard("run-shard", "tests-1")
    assert not any(":" in path.name for path in Path("benchyard-shards").rglob("*"))
    assert json.loads(benchyard("collect", "--json").out)["tests"]["passed"] == 1
    flags = ("--files", "r.xml", "--shards", 1, "--directory", "C:/x", "--", "true")
    assert "must lie within" in benchyard("shard", *flags, code=2).err

"""Long work shows progress on a terminal, and nowhere else."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from benchyard.log import strip_colours
from benchyard.store import open_store
from benchyard.store.watched import MANY
from support.cli import COMMAND, benchyard
from support.data import make_run

pty = pytest.importorskip("pty")

AT = ("--store", "store")
HIDE_CURSOR = "\x1b[?25l"
SHOW_CURSOR = "\x1b[?25h"


@pytest.fixture(autouse=True)
def store():
    open_store("store", None).add_all(make_run(number, {"parse": 1}) for number in range(MANY))


def on_a_terminal(*arguments, is_output_too=False):
    """What standard output and the terminal got, when standard error is that terminal."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with tempfile.TemporaryFile("w+") as out:
        streams = {"stdout": theirs if is_output_too else out, "stderr": theirs}
        with subprocess.Popen([*COMMAND, *arguments], env=environment, **streams):
            os.close(theirs)
            shown = b""
            with suppress(OSError):  # how Linux says that the other side is closed
                while piece := os.read(ours, 1 << 16):
                    shown += piece
        os.close(ours)
        out.seek(0)
        return out.read(), shown.decode()


@pytest.mark.parametrize(
    "call",
    [
        ("query", "SELECT count(*) FROM measurements", *AT),
        ("dashboard", *AT),
        ("detect", *AT),
        ("history", "--machine", "box", *AT),
        ("verify", *AT),
    ],
    ids=lambda call: call[0],
)
def test_reading(call):
    out, shown = on_a_terminal(*call, "--json")
    plain = benchyard(*call, "--json")
    assert "Reading runs" in shown and shown.rindex(SHOW_CURSOR) > shown.rindex(HIDE_CURSOR)
    assert out == plain.out and "\x1b" not in plain.err and "Reading runs" not in plain.err
    assert all(line in strip_colours(shown) for line in plain.err.splitlines())


def test_writing():
    _, shown = on_a_terminal("copy", "store", "other")
    assert "Writing runs" in shown and f"of {MANY}" in shown
    assert "Packing" in on_a_terminal("pack", *AT)[1]


def test_a_jobs_log_gets_no_bar_though_act_gives_it_a_terminal(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    _, shown = on_a_terminal("detect", *AT)
    assert "Suite default" in shown and "\x1b" not in shown


def test_an_error_comes_after_the_bars_are_gone():
    max(Path("store").rglob("*.gz")).write_bytes(b"damaged")
    _, shown = on_a_terminal("query", "FROM measurements", *AT)
    assert shown.index("error: cannot read") > shown.rindex(SHOW_CURSOR) > shown.rindex(HIDE_CURSOR)


def test_no_bar_runs_through_lines_that_stream_to_the_terminal():
    _, shown = on_a_terminal("history", "--machine", "box", "--json", *AT, is_output_too=True)
    assert "Reading runs" not in shown and shown.count('"parse"') == MANY

"""Runs commands in forks of one warm process, which is quick enough for hundreds of them.

In a fork, waits between retries are short. A signal comes at the given act of I/O, as Python's
audit events count them, or a little after it. A full disk is a limit on the size of any file.
"""

import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module

from botocore import handlers, loaders, session

from support import ROOT

_ACTS = ("open", "os.", "shutil.", "socket.connect", "subprocess.Popen", "http.client.send")
PATIENCE = 0.5
"""Seconds, in place of every time limit on a socket, for a run that is told to be impatient."""


class Forks:
    def __enter__(self):
        command = [sys.executable, "-m", "support.forking"]
        self._process = subprocess.Popen(
            command, cwd=ROOT / "tests", stdin=-1, stdout=-1, text=True
        )
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def run(self, call, **harm):
        """`call` is the CLI's arguments, or an action's name. Gives the code, output and acts."""
        order = {"call": call, "folder": os.getcwd(), "env": dict(os.environ), **harm}
        print(json.dumps(order), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def _harm(order, acts):
    sleep, settimeout, count = time.sleep, socket.socket.settimeout, 0
    time.sleep = lambda seconds: sleep(min(seconds, 0.02))
    if order.get("impatient"):
        socket.socket.settimeout = lambda self, seconds: settimeout(self, seconds and PATIENCE)
    if size := order.get("page_size"):  # a proxy could not change a signed request
        listing = "before-parameter-build.s3.ListObjectsV2"
        handlers.BUILTIN_HANDLERS.append((listing, lambda params, **_: params.update(MaxKeys=size)))
    if "disk" in order:
        resource.setrlimit(resource.RLIMIT_FSIZE, (order["disk"],) * 2)

    def count_act(event, _):
        nonlocal count
        if event.startswith(_ACTS):
            count += 1
            os.write(acts, b".")
            if count == order.get("at"):
                threading.Timer(order["delay"], os.killpg, (0, order["signal"])).start()

    sys.addaudithook(count_act)


def _child(order, output, acts):
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.stderr = os.fdopen(2, "w", buffering=1)  # the old one may take itself for a file
    os.chdir(order["folder"])
    os.environ.clear()
    os.environ.update(order["env"])
    signal.alarm(120)
    call, code = order["call"], 99
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # before and after the command, as in any program
    try:
        _harm(order, acts)
        if isinstance(call, str):
            code = sys.modules["_action"].main(import_module(f"benchyard.commands.{call}"))
        else:
            code = sys.modules["benchyard.cli"].main(call)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)


def _warm_up():
    sys.path.append(str(ROOT / "entrypoints"))
    for name in (
        "_action",
        "boto3",
        "github",
        "jsonschema",
        "psutil",
        "rich.progress",
        "rich.table",
    ):
        import_module(name)
    for path in (ROOT / "src" / "benchyard" / "commands").glob("[a-z]*.py"):
        import_module(f"benchyard.commands.{path.stem}")
    import_module("benchyard.cli")
    # Reading the description of S3 is half of what a small command costs.
    loader = loaders.create_loader()
    session.create_loader = lambda *_: loader
    session.Session().create_client("s3", "us-east-1", "2006-03-01", False, None, None, "a", "b")


def _serve():
    _warm_up()
    for order in map(json.loads, sys.stdin):
        (out, their_out), (acts, their_acts) = os.pipe(), os.pipe()
        if not (child := os.fork()):
            _child(order, their_out, their_acts)
        os.close(their_out)
        os.close(their_acts)
        with open(out, errors="replace") as text, open(acts, "rb") as dots:
            said, count = text.read(), len(dots.read())
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps([code, said, count]), flush=True)


if __name__ == "__main__":
    _serve()

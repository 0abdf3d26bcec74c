"""Runs one program to its end, and leaves none of its processes behind."""

import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from benchyard.log import Log, inert
from benchyard.model.measurement import Problem
from benchyard.runner.shell import Script

if TYPE_CHECKING:
    import psutil

_MARK = "BENCHYARD_PROCESS_"
_GRACE_SECONDS = 2  # a cancelled step has 7.5 s in all
_HEARTBEAT_SECONDS = 60
_LONGEST_LINE = 1 << 16
_KEPT_LINES = 30
_DRAIN_SECONDS = 10  # for the last output, which a process that we could not end may hold back
_CHECK_SECONDS = 1.0  # between two looks at a running program's limits
_ENDING_CHECK_SECONDS = 0.02


class Stopped(Exception):
    """A program was ended because its `stop` was set. Whoever set it reports why."""


@dataclass(frozen=True)
class Ended:
    """How a program ended. It has no `code` if it never started, or ran into a limit."""

    problem: Problem | None
    last_lines: tuple[str, ...] = ()
    code: int | None = None


class Watcher:
    """Follows a running program. This one changes nothing; others know a test runner's output."""

    def hear(self, lines: str) -> str:
        """Takes whole lines of output, and returns what to show of them."""
        return lines

    def is_sign_of_life(self, data: bytes) -> bool:
        """Whether this output breaks a silence."""
        return True

    def look(self, pid: int, silence: str | None) -> str | None:
        """Returns why the program must end, if it must. It is asked once a second.

        `silence` says that the program has printed nothing for too long.
        """
        return silence


def run_process(
    program: Sequence[str] | Script,
    *,
    subject: str,
    folder: Path,
    environment: Mapping[str, str],
    timeout: float | None,
    log: Log,
    echo: bool = True,
    stdout_copy: IO[bytes] | None = None,
    stop: threading.Event | None = None,
    silence: float | None = None,
    watcher: Watcher | None = None,
) -> Ended:
    """Runs a program, and ends whatever it has left running.

    `subject` names the program in a problem. Without `echo`, output shows only on failure.
    `silence` is how long it may print nothing. Another thread may set `stop`, which ends the
    program and raises `Stopped`.
    """
    with ExitStack() as stack:
        if isinstance(program, Script):
            program = stack.enter_context(program.argv(environment))
        mark = _MARK + uuid.uuid4().hex.upper()
        try:
            child = subprocess.Popen(
                program,
                cwd=folder,
                env={**environment, mark: "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if stdout_copy else subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            return Ended(Problem("exit", subject, f"it could not be started: {error.strerror}"))

        output = _Output(log if echo else None, watcher or Watcher())
        readers = [
            threading.Thread(target=output.relay, args=(pipe, copy), daemon=True)
            for pipe, copy in ((child.stdout, stdout_copy), (child.stderr, None))
            if pipe
        ]
        try:
            for reader in readers:
                reader.start()
            problem = _wait(
                child, subject, output, log, timeout=timeout, silence=silence, stop=stop
            )
        finally:
            _end_tree(child, mark)
            for reader in readers:
                if reader.is_alive():
                    reader.join(_DRAIN_SECONDS)
    if problem and not echo and output.tail:
        log.info("\n".join(output.tail))
    is_late = problem is not None and problem.kind == "timeout"
    return Ended(problem, tuple(output.tail), None if is_late else child.returncode)


class _Output:
    """Passes a program's output to the log, and keeps its last lines and when it last came."""

    def __init__(self, log: Log | None, watcher: Watcher) -> None:
        self._log = log
        self.watcher = watcher
        self.heard = time.monotonic()
        self.tail: deque[str] = deque(maxlen=_KEPT_LINES)

    def relay(self, pipe: IO[bytes], copy: IO[bytes] | None) -> None:
        """Reads a pipe to its end, and not by lines, since a row of dots is a sign of life too."""
        rest = b""
        with pipe:
            while data := os.read(pipe.fileno(), _LONGEST_LINE):
                if self.watcher.is_sign_of_life(data):
                    self.heard = time.monotonic()
                if copy:
                    copy.write(data)
                lines, end, rest = (rest + data).rpartition(b"\n")
                if end:
                    self._show(lines + end)
                if len(rest) >= _LONGEST_LINE:
                    self._show(rest)
                    rest = b""
        if rest:
            self._show(rest)

    def _show(self, lines: bytes) -> None:
        shown = self.watcher.hear(lines.decode(errors="replace"))
        if not shown:
            return
        text = inert(shown).removesuffix("\n")
        self.tail.extend(text.rsplit("\n", _KEPT_LINES)[-_KEPT_LINES:])
        if self._log:
            with suppress(OSError):  # if our log is gone, the child must still not block
                self._log.info(text)


def _wait(
    child: "subprocess.Popen[bytes]",
    subject: str,
    output: _Output,
    log: Log,
    *,
    timeout: float | None,
    silence: float | None,
    stop: threading.Event | None,
) -> Problem | None:
    """Waits until the child ends or meets a limit, and returns what was wrong, if anything."""
    # A thread blocks on the child, since Popen.wait polls and would disturb what is measured.
    done = threading.Event()

    def watch() -> None:
        child.wait()
        done.set()

    threading.Thread(target=watch, daemon=True).start()
    started = time.monotonic()
    beats = 1
    while True:
        elapsed = time.monotonic() - started
        if stop and stop.is_set():
            raise Stopped
        if timeout and elapsed >= timeout:
            return Problem("timeout", subject, f"it was stopped at the time limit of {timeout:g} s")
        is_silent = silence and time.monotonic() - output.heard >= silence
        complaint = f"it was stopped after {silence:g} s of silence" if is_silent else None
        if why := output.watcher.look(child.pid, complaint):
            return Problem("timeout", subject, why)
        if is_silent:  # the watcher has ended what hung, and the program goes on
            output.heard = time.monotonic()
        if elapsed >= beats * _HEARTBEAT_SECONDS:
            log.info(f"{subject} is still running after {beats} min")
            beats += 1
        if done.wait(min(_CHECK_SECONDS, timeout - elapsed) if timeout else _CHECK_SECONDS):
            return problem_of_exit(subject, child.returncode)


def problem_of_exit(subject: str, code: int) -> Problem | None:
    """What an exit code says went wrong, if anything. A negative one is a signal."""
    if code < 0:
        names = {member.value: member.name for member in signal.Signals}
        return Problem("signal", subject, f"it was killed by {names.get(-code, f'signal {-code}')}")
    return Problem("exit", subject, f"it exited with code {code}") if code else None


def _end_tree(child: "subprocess.Popen[bytes]", mark: str) -> None:
    """Ends the child and all that it started: asks first, then kills.

    The oldest go first, or a runner would see its test die and start the next.
    It looks again until none is left, since a dying process may start another.
    """
    deadline = time.monotonic() + _GRACE_SECONDS
    known: set[psutil.Process] = set()
    asked = False
    while known := _members(child, mark, known):
        late = time.monotonic() - deadline
        if late > _GRACE_SECONDS:
            return  # stuck in the kernel, or another user's
        if late > 0 or not asked:
            for process in sorted(known, key=birth_of):
                with suppress(Exception):
                    if late > 0:
                        process.kill()
                    else:
                        process.terminate()
            asked = True
        try:
            time.sleep(_ENDING_CHECK_SECONDS)
        except KeyboardInterrupt:  # a second cancellation must not leave survivors
            deadline = time.monotonic()


def birth_of(process: "psutil.Process") -> tuple[float, int]:
    """When a process began. Its id orders those that began in one tick of the clock."""
    import psutil

    with suppress(psutil.Error):
        return process.create_time(), process.pid
    return 0.0, process.pid


def _members(
    child: "subprocess.Popen[bytes]", mark: str, known: "set[psutil.Process]"
) -> "set[psutil.Process]":
    """The live processes in the child's session, below it, or with its mark, as a daemon has."""
    import psutil

    found = set(known)
    with suppress(psutil.Error):
        if child.returncode is None:
            top = psutil.Process(child.pid)
            found |= {top, *top.children(recursive=True)}
    began = psutil.Process().create_time()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.create_time() < began:
                continue
            in_session = sys.platform != "win32" and os.getsid(process.pid) == child.pid
            if in_session or mark in process.environ():
                found.add(process)

    def is_alive(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return set(filter(is_alive, found))

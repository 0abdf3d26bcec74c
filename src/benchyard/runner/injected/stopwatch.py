"""Runs a command several times, and writes the time and memory that each run took.

    stopwatch.py OUT WARM_UPS LEAST MOST SECONDS PROGRAM ARGUMENT...

It is a program of its own, so that benchyard's threads and memory are no part of the figures.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from typing import IO

PR_SET_CHILD_SUBREAPER = 36
LONGEST_ERRORS = 4000  # bytes of a failed run's standard error
# Leaves a process that waits for a line on the shell's input, and then becomes the command.
# Without job control, a shell would make it ignore SIGINT. Only bash has that with no terminal.
LAUNCHER = 'exec 3<&0; (read -r _ <&3; exec "$@" 3<&- </dev/null) >/dev/null & echo $!'
BASH = shutil.which("bash")
SHELL = [BASH, "-p", "-c", f"set -m; {LAUNCHER}"] if BASH else ["/bin/sh", "-c", LAUNCHER]


def adopt_orphans() -> None:
    import ctypes

    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def run_on_linux(argv: list[str], errors: IO[bytes]) -> tuple[int, dict[str, float]]:
    """Runs the command once, as the orphan of a shell.

    Linux starts a child's peak memory at that of its parent. Python's would hide any below 8 MB.
    """
    shell = subprocess.Popen(
        [*SHELL, "sh", *argv],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        bufsize=0,
    )
    assert shell.stdin and shell.stdout
    with shell.stdin, shell.stdout:
        process = int(shell.stdout.readline())
        shell.wait()
        started = time.perf_counter()
        shell.stdin.write(b"\n")
        return finish(process, started)


def run_elsewhere(argv: list[str], errors: IO[bytes]) -> tuple[int, dict[str, float]]:
    """Runs the command once. Windows tells only how long it took."""
    started = time.perf_counter()
    nothing = subprocess.DEVNULL
    child = subprocess.Popen(argv, stdin=nothing, stdout=nothing, stderr=errors)
    if sys.platform == "win32":
        return child.wait(), {"time": time.perf_counter() - started}
    child.returncode, used = finish(child.pid, started)
    return child.returncode, used


def finish(process: int, started: float) -> tuple[int, dict[str, float]]:
    """Waits for a process. Returns its exit code, and what it and its children used."""
    _, status, usage = os.wait4(process, 0)
    used = {
        "time": time.perf_counter() - started,
        "cpu_time": usage.ru_utime + usage.ru_stime,
        "peak_memory": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    }
    return os.waitstatus_to_exitcode(status), used


def repeat(
    argv: list[str], warm_ups: int, least: int, most: int, seconds: float
) -> dict[str, object]:
    """Runs the command until it has run often enough, or fails."""
    run = run_elsewhere
    if sys.platform == "linux":
        adopt_orphans()
        run = run_on_linux
    runs: list[dict[str, float]] = []
    while len(runs) < least or (len(runs) < most and sum(r["time"] for r in runs) < seconds):
        with tempfile.TemporaryFile() as errors:
            code, used = run(argv, errors)
            if code:
                errors.seek(max(errors.seek(0, os.SEEK_END) - LONGEST_ERRORS, 0))
                return {"code": code, "errors": errors.read().decode(errors="replace")}
        if warm_ups:
            warm_ups -= 1
        else:
            runs.append(used)
    return {"code": 0, "runs": runs}


def main() -> None:
    out, warm_ups, least, most, seconds, *argv = sys.argv[1:]
    result = repeat(argv, int(warm_ups), int(least), int(most), float(seconds))
    with open(out, "w", encoding="utf-8") as file:
        json.dump(result, file)


if __name__ == "__main__":
    main()

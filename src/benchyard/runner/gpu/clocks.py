"""Locks a GPU's clock, and restores it however this process ends."""

import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from benchyard.environment import child_environment
from benchyard.errors import DeviceError
from benchyard.log import Log
from benchyard.runner.gpu.device import ClockCommands
from benchyard.runner.gpu.lock import Lock

_AS_ANYONE = '"$@" || sudo -n "$@"'
# It waits for the end of its input, which comes when we close it or are killed.
_GUARDIAN = f'trap "" HUP INT TERM; read -r _; {_AS_ANYONE}'
_COMMAND_SECONDS = 60
_LONGEST_QUOTE = 400


def _environment() -> dict[str, str]:
    """A child's environment without the tracking id, by which the runner kills it after a job."""
    return {k: v for k, v in child_environment().items() if k != "RUNNER_TRACKING_ID"}


def attempt(command: Sequence[str], keep_open: Sequence[int] = ()) -> str | None:
    """Runs a command, with sudo if need be. Returns what it said if it failed, or else None."""
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", _AS_ANYONE, "sh", *command],
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=keep_open,
            timeout=_COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return "it did not end"
    said = " ".join(done.stdout.decode(errors="replace").split())[:_LONGEST_QUOTE]
    # nvidia-smi exits with 0 on a card that cannot do it.
    if done.returncode or "not supported" in said.lower():
        return said or "it failed"
    return None


@contextmanager
def locked_clocks(commands: ClockCommands, lock: Lock, log: Log) -> Iterator[None]:
    """Keeps the clock locked. A guardian process restores it, even if we are killed.

    The guardian shares the device's lock, so no job starts before the clock is restored.
    """
    note = lock.note
    guardian = subprocess.Popen(
        ["/bin/sh", "-c", _GUARDIAN, "sh", *commands.restore],
        env=_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[lock.descriptor],
        start_new_session=True,
    )
    assert guardian.stdin
    failure = None
    try:
        lock.write(**note, clocks_locked=True)  # for the next holder, should both of us be killed
        if failure := attempt(commands.lock, [guardian.stdin.fileno()]):
            raise DeviceError(
                f"`{shlex.join(commands.lock)}` could not lock the clock: {failure} "
                "Let this user run it through sudo with no password, or leave out lock-clocks."
            )
        yield
    finally:
        guardian.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            guardian.wait(_COMMAND_SECONDS)
        if failure or guardian.returncode == 0:
            lock.write(**note)
        else:
            log.warning(f"The GPU's clock is still locked; run `{shlex.join(commands.restore)}`.")

"""Locks a GPU's clock, and restores it however this process ends."""

import shlex
import subprocess
import tempfile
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


def _failure(code: int | None, output: bytes, confirmation: str) -> str | None:
    """What a command said if it failed, or else None."""
    said = " ".join(output.decode(errors="replace").split())
    # nvidia-smi exits with 0 on a card that cannot do it.
    if code != 0 or "not supported" in said.lower() or confirmation not in said:
        return said[:_LONGEST_QUOTE] or "it failed"
    return None


def attempt(command: Sequence[str], confirmation: str, keep_open: Sequence[int] = ()) -> str | None:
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
    return _failure(done.returncode, done.stdout, confirmation)


@contextmanager
def locked_clocks(commands: ClockCommands, lock: Lock, log: Log) -> Iterator[None]:
    """Keeps the clock locked. A guardian process restores it, even if we are killed.

    The guardian shares the device's lock, so no job starts before the clock is restored.
    """
    note = lock.note
    # A file, since writing to a pipe would end the guardian's command once we are gone.
    with tempfile.TemporaryFile() as output:
        guardian = subprocess.Popen(
            ["/bin/sh", "-c", _GUARDIAN, "sh", *commands.restore],
            env=_environment(),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            pass_fds=[lock.descriptor],
            start_new_session=True,
        )
        assert guardian.stdin
        failure = None
        try:
            # For the next holder, should both of us be killed.
            lock.write(**note, clocks_locked=True)
            failure = attempt(commands.lock, commands.confirmation, [guardian.stdin.fileno()])
            if failure:
                raise DeviceError(
                    f"`{shlex.join(commands.lock)}` could not lock the clock: {failure} "
                    "Let this user run it through sudo with no password, or leave out lock-clocks."
                )
            yield
        finally:
            guardian.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                guardian.wait(_COMMAND_SECONDS)
            output.seek(0)
            is_restored = not _failure(guardian.returncode, output.read(), commands.confirmation)
            if failure or is_restored:
                lock.write(**note)
            else:
                restore = shlex.join(commands.restore)
                log.warning(f"The GPU's clock is still locked; run `{restore}`.")

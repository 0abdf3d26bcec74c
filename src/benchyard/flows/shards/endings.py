"""How a shard or one of its processes has ended, in words."""

import signal

from benchyard.model.shards import Status
from benchyard.runner.process import Ended

_SIGNAL_OFFSET = 128  # which a shell adds to a signal's number
_LARGEST_EXIT_CODE = 0xFFFF  # above it lie Windows' codes for crashes


class ShardOver(Exception):
    """The shard is over, and is not tried again."""

    def __init__(self, status: Status, message: str) -> None:
        self.status = status
        self.message = message


def crash_of(ended: Ended) -> str | None:
    """Says how a process crashed or failed to start. Returns None if it exited by itself."""
    code = ended.code
    said = ended.problem.message if ended.problem else None
    if code is None or code < 0 or code > _LARGEST_EXIT_CODE:
        return said
    names = {member.value + _SIGNAL_OFFSET: member.name for member in signal.Signals}
    return f"{said}, which stands for {names[code]}" if code in names else None


def how_it_died(ended: Ended) -> str:
    """Says what became of a process that a test has ended."""
    if crash := crash_of(ended):
        return crash
    return f"it ended the whole process, with exit code {ended.code}"


def fault_of(ended: Ended, *, has_failed_test: bool) -> ShardOver | None:
    """What went wrong with a process that no test has ended, if failed tests do not explain it."""
    if not ended.problem:
        return None
    if ended.problem.kind == "timeout":
        return ShardOver("timed out", ended.problem.message)
    if crash := crash_of(ended):
        return ShardOver("crashed" if ended.code else "not run", crash)
    return None if has_failed_test else ShardOver("failed", ended.problem.message)


def failure_of(ended: Ended) -> str:
    """Why a process failed, or an empty text. Raises `ShardOver` unless it came to its own end."""
    if fault := fault_of(ended, has_failed_test=True):
        raise fault
    return ended.problem.message if ended.problem else ""


def shown(key: str) -> str:
    """A test's, file's or item's key as people know it."""
    group, _, name = key.partition("::")
    return group if name in ("", group) else key.removeprefix("::")

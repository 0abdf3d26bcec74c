"""What differs in the image, where we are root and the workspace is mounted somewhere else."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_ROOT = 0


def _is_inside() -> bool:
    return "BENCHYARD_CONTAINER" in os.environ


def outside(value: str) -> str:
    """Makes a path within the workspace relative, the only form that holds outside the image."""
    if not _is_inside():
        return value
    return value.removeprefix(os.path.join(os.environ["GITHUB_WORKSPACE"], ""))


@contextmanager
def as_a_guest() -> Iterator[None]:
    """Gives what we wrote to the workspace's owner, whose next checkout could not remove it."""
    if sys.platform != "linux" or not _is_inside():
        yield
        return
    # Under `docker run` there is none. git trusts a checkout within it, whoever owns that.
    workspace = os.environ.setdefault("GITHUB_WORKSPACE", os.getcwd())
    began = time.time() - 1  # a file's time may be rounded down
    try:
        yield
    finally:
        owner = os.stat(workspace)
        if os.getuid() == _ROOT and owner.st_uid != _ROOT:
            for path in _made_by_root(workspace, began):
                with suppress(OSError):
                    os.lchown(path, owner.st_uid, owner.st_gid)


def _made_by_root(top: str, since: float) -> Iterator[str]:
    for place, folders, files in os.walk(top):
        for name in (*folders, *files):
            path = os.path.join(place, name)
            try:
                status = os.lstat(path)
            except OSError:
                continue
            if status.st_uid == _ROOT and status.st_ctime >= since:
                yield path

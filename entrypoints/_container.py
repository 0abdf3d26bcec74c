"""What differs in the image, where we are root and the workspace is mounted somewhere else."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def _is_inside() -> bool:
    return "BENCHYARD_CONTAINER" in os.environ


def outside(value: str) -> str:
    """A path within the workspace becomes relative, which is the only form that holds outside."""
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
    workspace, began = os.environ.setdefault("GITHUB_WORKSPACE", os.getcwd()), time.time() - 1
    try:
        yield
    finally:
        owner = os.stat(workspace)
        for place, folders, files in os.walk(workspace) if owner.st_uid and not os.getuid() else ():
            for path in (os.path.join(place, name) for name in (*folders, *files)):
                with suppress(OSError):
                    if (own := os.lstat(path)).st_uid == 0 and own.st_ctime >= began:
                        os.lchown(path, owner.st_uid, owner.st_gid)

"""A lock on one device, between all jobs and users of a host. It dies with its holder."""

import json
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchyard.errors import DeviceError

FOLDER_VARIABLE = "BENCHYARD_LOCK_DIR"
_FOLDER = "/tmp/benchyard-locks"  # not TMPDIR, which differs between users and jobs
_LONGEST_NOTE = 4096


class Lock:
    """A locked file. It is never deleted, as two jobs could then each lock one of that name."""

    def __init__(self, name: str) -> None:
        folder = Path(os.environ.get(FOLDER_VARIABLE) or _FOLDER)
        path = folder / (re.sub(r"[^\w-]", "_", name) + ".lock")
        try:
            self.descriptor = _open(path)
        except OSError as error:
            raise DeviceError(
                f"cannot open the GPU's lock, {path}: {error.strerror}. Run `chmod 1777` on its "
                f"folder, or set {FOLDER_VARIABLE} to a folder that all jobs of this host share."
            ) from None

    def take(self) -> bool:
        """Takes the lock if it is free, and returns whether it was."""
        import fcntl

        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        os.close(self.descriptor)

    @property
    def note(self) -> dict[str, Any]:
        """What the holder, or the last one, wrote."""
        with suppress(ValueError, RecursionError):
            found = json.loads(os.pread(self.descriptor, _LONGEST_NOTE, 0))
            if isinstance(found, dict):
                return found
        return {}

    def write(self, **note: Any) -> None:
        with suppress(OSError):  # the lock holds without it
            os.ftruncate(self.descriptor, 0)
            os.pwrite(self.descriptor, json.dumps(note).encode(), 0)


def _open(path: Path) -> int:
    """Opens a lock's file, which is made so that every user can lock it and write to it."""
    is_ours = not path.parent.exists() or (
        str(path.parent) == _FOLDER and not path.parent.is_symlink()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_ours:  # also when Docker made it for a mount
        with suppress(PermissionError):
            path.parent.chmod(0o1777)
    # Anyone may write in this folder, so a link there must not lead us to write elsewhere.
    flags = os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(FileExistsError):
        descriptor = os.open(path, flags | os.O_RDWR | os.O_CREAT | os.O_EXCL)
        os.fchmod(descriptor, 0o666)
        return descriptor
    status = path.lstat()
    is_plain = stat.S_ISREG(status.st_mode) and status.st_nlink == 1
    access = os.O_RDWR if is_plain and os.access(path, os.W_OK) else os.O_RDONLY
    return os.open(path, flags | access)

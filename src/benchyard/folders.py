"""Removes folders that we made."""

import os
import shutil
import stat
import sys
from collections.abc import Callable
from pathlib import Path


def remove_tree(folder: Path) -> None:
    """Removes read-only files and folders too, as git and some build tools leave them."""

    def force(function: Callable[..., object], path: str, _: object) -> None:
        try:
            os.chmod(os.path.dirname(path), stat.S_IRWXU)
            if not os.path.islink(path):
                os.chmod(path, stat.S_IRWXU)
            function(path)
        except (OSError, TypeError):
            pass  # a leftover in the temporary folder is no reason to fail

    if sys.version_info >= (3, 12):
        shutil.rmtree(folder, onexc=force)
    else:
        shutil.rmtree(folder, onerror=force)

"""Keeps the harnesses' own files, under the names that hipCUB's upload script gives them."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from benchyard.runner.workspace import Workspace

_LISTING_COMMANDS = (["rocminfo"], ["deviceQuery"], ["nvidia-smi", "-q"])
_LISTING_SECONDS = 60


def keep_file(folder: Path, path: Path, *tags: str) -> None:
    """Copies a file into `folder` as `<tag>_<tag>_<tag>.json`."""
    stem = re.sub(r'[\x00-\x20"*/:<>?\\|]', "-", "_".join(tags))
    shutil.copyfile(path, folder / f"{stem}.json")


def keep_device_listings(workspace: Workspace, folder: Path) -> None:
    """Saves the output of each of the vendors' listing tools that is here and works."""
    quiet = replace(workspace, echo=False, timeout=_LISTING_SECONDS)
    for tool, *arguments in _LISTING_COMMANDS:
        if program := shutil.which(tool):
            path = folder / f"{tool}.txt"
            with path.open("wb") as copy:
                ended = quiet.run([program, *arguments], tool, copy)
            if ended.problem:
                path.unlink()

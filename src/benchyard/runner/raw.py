"""Keeps the harnesses' own files, under the names that hipCUB's upload script gives them."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from benchyard.runner.workspace import Workspace


def keep_file(folder: Path, path: Path, *tags: str) -> None:
    """Copies it to `<tag>_<tag>_<tag>.json`."""
    stem = re.sub(r'[\x00-\x20"*/:<>?\\|]', "-", "_".join(tags))
    shutil.copyfile(path, folder / f"{stem}.json")


def keep_device_listings(workspace: Workspace, folder: Path) -> None:
    """Saves the output of each of these tools that is here and works."""
    for tool, *arguments in (["rocminfo"], ["deviceQuery"], ["nvidia-smi", "-q"]):
        if program := shutil.which(tool):
            with (folder / f"{tool}.txt").open("wb") as copy:
                ended = replace(workspace, echo=False, timeout=60).run(
                    [program, *arguments], tool, copy
                )
            if ended.problem:
                (folder / f"{tool}.txt").unlink()

"""Brings other files than reports back from the shards, such as those of coverage."""

import os
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchyard.archives import ArchiveError, Limits, unpack
from benchyard.errors import InputError
from benchyard.files import label_of, matching, remove_tree
from benchyard.model.shards import BROUGHT_BACK

_MARK = ".gitignore"
_MARK_TEXT = "# benchyard replaces this folder with each run.\n*\n"


class Luggage:
    """Packs a shard's files after each process, since the next one may write over them.

    They travel in a zip, as an artifact leaves out hidden files such as `.coverage`.
    """

    def __init__(self, shard: str, patterns: Sequence[str], folder: Path, own: Path, out: Path):
        self._shard = shard
        self._patterns = patterns
        self._folder = folder
        self._own = own
        self._archive = out / BROUGHT_BACK
        self._packed = 0
        own.mkdir()
        self._seen = self._stamps()
        self.unmatched = set(patterns)
        """The patterns for which nothing has been written yet."""

    def _stamps(self) -> dict[Path, int]:
        paths = [path for text in self._patterns for path in matching(text, self._folder)]
        paths += filter(Path.is_file, self._own.rglob("*"))
        return {path: path.stat().st_mtime_ns for path in paths}

    def pass_over(self) -> None:
        """Leaves behind what has been written so far."""
        self._seen = self._stamps()

    def pack(self) -> None:
        """Adds what was written since the last call, in a folder of its own."""
        before = self._seen
        self._seen = self._stamps()
        fresh = {path for path, stamp in self._seen.items() if before.get(path) != stamp}
        if not fresh:
            return
        self._packed += 1
        place = self._shard if self._packed == 1 else f"{self._shard}.{self._packed}"
        with zipfile.ZipFile(
            self._archive, "a", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as zip:
            for path in sorted(fresh):
                top = self._own if path.is_relative_to(self._own) else self._folder
                parts = [part for part in label_of(path, top).split("/") if part not in ("", "..")]
                zip.write(path, "/".join((place, *parts)))
        self.unmatched = {
            text for text in self.unmatched if fresh.isdisjoint(matching(text, self._folder))
        }


def gather(results: Iterable[Path], target: Path, limits: Limits) -> bool:
    """Unpacks the files of these shards' folders into `target`. Returns whether there were any.

    An earlier run's files go, or they would be merged with these.
    """
    archives = [path for folder in results if (path := folder / BROUGHT_BACK).is_file()]
    mark = target / _MARK
    try:
        if mark.is_file() and mark.read_bytes() == _MARK_TEXT.encode():
            remove_tree(target)
        if not archives:
            return False
        target.mkdir(parents=True, exist_ok=True)
        if os.listdir(target):
            raise InputError(f"{target} has other files; name an empty folder in `files-to`")
        mark.write_bytes(_MARK_TEXT.encode())
        for archive in archives:
            unpack(archive, target, limits)
    except (ArchiveError, OSError) as error:
        raise InputError(f"cannot put the shards' files into {target}: {error}") from None
    return True

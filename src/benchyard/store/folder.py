"""A store in a folder."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from benchyard.errors import ServiceError

_UNFINISHED = ".unfinished"


class FolderBackend:
    is_git = False

    def __init__(self, root: Path) -> None:
        self.address = str(root)
        self._root = root.absolute()
        self.place = str(self._root)
        if sys.platform == "win32" and not str(self._root).startswith("\\\\"):
            self._root = Path("\\\\?\\" + os.path.abspath(root))  # lifts the 260-character limit

    @contextmanager
    def _failing_to(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ServiceError(
                f"cannot {verb} the store {self.address}: {error.strerror or error} "
                f"({error.filename or self._root}). Check the path, its permissions and free space."
            ) from None

    def exists(self) -> bool:
        with self._failing_to("read"):
            try:
                os.scandir(self._root).close()
            except FileNotFoundError:
                os.stat(self._root.parent)  # a missing mount is not an empty store
                return False
        return True

    def put(self, objects: Iterable[tuple[str, IO[bytes]]]) -> list[str]:
        with self._failing_to("write to"):
            taken = []
            for key, stream in objects:
                if not self._create(self._root / key, stream):
                    taken.append(key)
            return taken

    def _create(self, path: Path, stream: IO[bytes]) -> bool:
        """Writes a file atomically. Returns False, and changes nothing, if it exists."""
        if path.exists():
            return False
        draft = self._root / _UNFINISHED / uuid.uuid4().hex
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                shutil.copyfileobj(stream, file)
                file.flush()
                os.fsync(file.fileno())
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(draft, path)  # unlike a rename, it fails if the key is taken
            except FileExistsError:
                return False
            except OSError:  # a file system without hard links
                if path.exists():
                    return False
                os.rename(draft, path)
            return True
        finally:
            draft.unlink(missing_ok=True)

    def get(self, keys: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        for key in keys:
            with self._failing_to("read"):
                file = (self._root / key).open("rb")
            with file:
                yield key, file

    def keys(self, prefix: str) -> Iterator[str]:
        folder, _, _ = prefix.rpartition("/")
        with self._failing_to("list"):
            yield from self._walk(f"{folder}/" if folder else "", prefix)

    def _walk(self, folder: str, prefix: str) -> Iterator[str]:
        try:
            entries = list(os.scandir(self._root / folder))
        except FileNotFoundError:
            return
        for entry in entries:
            key = folder + entry.name
            if not key.startswith(prefix) or key == _UNFINISHED:
                continue
            if entry.is_dir():
                yield from self._walk(f"{key}/", prefix)
            else:
                yield key

    def content_ids(self, keys: Iterable[str]) -> dict[str, str]:
        return {}

    def delete(self, keys: Sequence[str]) -> None:
        with self._failing_to("delete from"):
            for key in keys:
                (self._root / key).unlink(missing_ok=True)

    def close(self) -> None:
        pass

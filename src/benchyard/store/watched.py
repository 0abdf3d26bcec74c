"""A back end that tells how far it has come with many runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import IO, TypeVar

from benchyard.store.backend import Backend
from benchyard.store.keys import KINDS

T = TypeVar("T")
Task = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]
"""Takes a title and a total, if that is known. It gives the function that counts steps."""

MANY = 200
"""Work on fewer objects is over before anyone could read of it."""


class WatchedBackend:
    """Passes each call on. Shards' files are not counted, as tests print while those are read."""

    def __init__(self, backend: Backend, task: Task) -> None:
        self.address = backend.address
        self.place = backend.place
        self.is_git = backend.is_git
        self._backend = backend
        self._task = task

    def exists(self) -> bool:
        return self._backend.exists()

    def put(self, objects: Iterable[tuple[str, IO[bytes]]]) -> list[str]:
        with ExitStack() as stack:  # in git, the task lasts through the push
            counted = self._counted("Writing runs", objects, lambda each: each[0], stack)
            return self._backend.put(counted)

    def get(self, keys: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        if len(keys) < MANY or not keys[0].startswith(KINDS):
            yield from self._backend.get(keys)
            return
        with self._task("Reading runs", len(keys)) as advance:
            for each in self._backend.get(keys):
                advance(1)
                yield each

    def keys(self, prefix: str) -> Iterator[str]:
        with ExitStack() as stack:
            yield from self._counted("Listing runs", self._backend.keys(prefix), str, stack)

    def content_ids(self, keys: Iterable[str]) -> dict[str, str]:
        return self._backend.content_ids(keys)

    def delete(self, keys: Sequence[str]) -> None:
        if len(keys) < MANY:
            self._backend.delete(keys)
            return
        with self._task(f"Removing {len(keys):,} objects", None):
            self._backend.delete(keys)

    def close(self) -> None:
        self._backend.close()

    def _counted(
        self, title: str, items: Iterable[T], key_of: Callable[[T], str], stack: ExitStack
    ) -> Iterator[T]:
        """Yields items of an unknown number, and begins a task in `stack` once they are many."""
        advance = None
        for count, item in enumerate(items, 1):
            if advance:
                advance(1)
            elif count == MANY and key_of(item).startswith(KINDS):
                advance = stack.enter_context(self._task(title, None))
                advance(count)
            yield item

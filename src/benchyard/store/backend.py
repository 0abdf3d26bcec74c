"""What a place must offer to hold a store."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Protocol


class Backend(Protocol):
    """Immutable objects under `/`-separated keys. Any failure is a `BenchyardError`."""

    address: str
    """The `--store` value, without credentials."""

    place: str
    """What tells it from every other store, in whichever folder or checkout it is opened."""

    is_git: bool
    """It keeps what is deleted and is part of every clone, so nothing bulky goes into it."""

    def exists(self) -> bool:
        """Whether anything was ever stored here. A place that cannot be reached is an error."""

    def put(self, objects: Iterable[tuple[str, IO[bytes]]]) -> list[str]:
        """Creates each object atomically. Returns the keys that were taken, and left as they are.

        Streams must be seekable, and are read before the next is asked for.
        """

    def get(self, keys: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        """The objects in order. A stream lasts until the next; a missing key is an error."""

    def keys(self, prefix: str) -> Iterator[str]:
        """The keys that begin with `prefix`, in any order."""

    def content_ids(self, keys: Iterable[str]) -> dict[str, str]:
        """An id of the content under each of these keys that exists. Only git has such ids."""

    def delete(self, keys: Sequence[str]) -> None:
        """Removes objects. A key that is not there is no error."""

    def close(self) -> None: ...

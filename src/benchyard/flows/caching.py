"""Opens the cache that a command names. docs/data.md says what it holds."""

import os
import sys
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchyard.flows.options import option, optional, size
from benchyard.flows.session import Session
from benchyard.store import Store
from benchyard.store.cache import Cache
from benchyard.store.memo import Memo

_VARIABLE = "BENCHYARD_STORE_CACHE"


@dataclass(frozen=True, kw_only=True)
class CacheOptions:
    cache: str | None = optional(
        str,
        "A folder for what is derived from the store, which makes the next call quicker. By "
        f"default `{_VARIABLE}`, or else one in the user's cache folder for the CLI and none for "
        "an action.",
        metavar="DIR",
    )
    cache_size: int = option(
        size, "1GiB", "The most that `cache` may hold; 0 turns it off.", metavar="SIZE"
    )


def open_cache(options: CacheOptions, store: Store, session: Session) -> Cache | None:
    """Opens a store's cache, unless it is turned off. It is trimmed when the session ends."""
    named = options.cache or os.environ.get(_VARIABLE)
    folder = Path(os.path.expanduser(named)) if named else None
    if not folder and not session.is_action:  # most runners do not outlive their job
        folder = _users_folder()
    if not folder or not options.cache_size:
        return None
    cache = Cache(folder.absolute(), options.cache_size, store.backend.place)

    def close() -> None:
        cache.trim()
        if cache.problem:
            session.log.warning(
                f"The cache in {cache.folder} could not keep everything: {cache.problem}. That "
                "only costs time. Name another folder with `cache`, or change `cache-size`; 0 "
                "turns it off."
            )

    session.cleanup.callback(close)
    return cache


def _users_folder() -> Path | None:
    """Our folder where this system keeps a user's caches, or None if the user has no home."""
    if os.path.isabs(os.environ.get("XDG_CACHE_HOME", "")):
        caches = os.environ["XDG_CACHE_HOME"]
    elif sys.platform == "win32":
        caches = os.environ.get("LOCALAPPDATA", "")
    elif sys.platform == "darwin":
        caches = os.path.expanduser("~/Library/Caches")
    else:
        caches = os.path.expanduser("~/.cache")
    return Path(caches, "benchyard") if os.path.isabs(caches) else None


@contextmanager
def memo_of(
    cache: Cache | None, suite: str, machine: str, last: int | None = None
) -> Iterator[MutableMapping[str, str] | None]:
    """What earlier searches for changes found in a history, or in its `last` runs.

    The results that get used or added are kept, and the others go. With no cache it is None.
    """
    if not cache:
        yield None
        return
    memo = Memo(cache, (suite, machine, last))
    yield memo
    memo.save()

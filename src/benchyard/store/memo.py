"""Results of pure functions, by a digest of their arguments, kept in the cache."""

from collections.abc import Iterator, MutableMapping

from benchyard.store.cache import Cache


class Memo(MutableMapping[str, str]):
    """What was kept under a topic. `save` keeps only the items that were used since."""

    def __init__(self, cache: Cache, topic: object) -> None:
        self._cache = cache
        self._topic = ("memo", topic)
        self._entries = cache.entries(self._topic)
        self._known: dict[str, str] = {}
        self._used: dict[str, str] = {}
        for entry in self._entries:
            self._known.update(entry.label)

    def __getitem__(self, key: str) -> str:
        self._used[key] = self._known[key]
        return self._known[key]

    def __setitem__(self, key: str, value: str) -> None:
        self._used[key] = value
        self._known[key] = value

    def __delitem__(self, key: str) -> None:
        del self._known[key]
        self._used.pop(key, None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)

    def save(self) -> None:
        if [entry.label for entry in self._entries] == [self._used]:
            return
        for entry in self._entries:
            self._cache.drop(entry)
        if self._used:
            self._cache.keep(self._topic, self._used)

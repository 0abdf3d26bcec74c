"""Copy a store's runs into another store. It can be repeated, and changes nothing that is there."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from benchyard.errors import BAD_NEWS, OK, InputError
from benchyard.flows.options import optional
from benchyard.flows.session import Outcome, Session
from benchyard.render.words import plural
from benchyard.store import STORE_FORMS, Store
from benchyard.store.keys import RUNS

_BATCH = 2000  # in git, one commit and one push


@dataclass(frozen=True, kw_only=True)
class Options:
    source: str | None = optional(str, f"The store to read: {STORE_FORMS}.", positional=True)
    destination: str | None = optional(str, "The store to add to.", positional=True)


@dataclass(frozen=True)
class Copied(Outcome):
    copied: int
    present: int
    conflicts: tuple[str, ...]
    damaged: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.conflicts or self.damaged else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield vars(self)

    def text(self) -> str:
        parts = [f"{plural(self.copied, 'run')} copied", f"{self.present} already there"]
        if self.conflicts:
            parts.append(f"{len(self.conflicts)} different there")
        if self.damaged:
            parts.append(f"{len(self.damaged)} damaged")
        return ", ".join(parts)


def execute(options: Options, session: Session) -> Copied:
    if not (options.source and options.destination):
        raise InputError("name both stores: benchyard copy SOURCE DESTINATION")
    source = session.open_store(options.source)
    destination = session.open_store(options.destination)
    source.require()
    keys = source.object_keys()
    if not keys:
        raise InputError(f"{source.address} holds no runs; name the folder that has {RUNS} in it")
    present = set(keys).intersection(destination.object_keys())
    wanted = [key for key in keys if key not in present]
    damaged: list[str] = []

    def whole(batch: list[str]) -> Iterator[tuple[str, IO[bytes]]]:
        for key, stream in source.backend.get(batch):
            data = stream.read()
            if _is_whole(data):
                yield key, io.BytesIO(data)
            else:
                damaged.append(key)
                session.log.error(f"{key} is damaged and was not copied. Restore or delete it.")

    for start in range(0, len(wanted), _BATCH):
        present.update(destination.backend.put(whole(wanted[start : start + _BATCH])))
        session.log.info(f"Copied {min(start + _BATCH, len(wanted))} of {len(wanted)}")

    both = sorted(present)
    pairs = zip(both, _digests(source, both), _digests(destination, both), strict=True)
    conflicts = tuple(key for key, ours, theirs in pairs if ours != theirs)
    for key in conflicts:
        session.log.error(
            f"{key} differs between the stores and was left as it is. "
            "Either two runs were given one id, or one is damaged; `benchyard verify` tells that."
        )
    copied = len(keys) - len(both) - len(damaged)
    return Copied(copied, len(both) - len(conflicts), conflicts, tuple(damaged))


def _is_whole(data: bytes) -> bool:
    """Whether this is gzip that holds something, and whose checksum is right."""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            return file.seek(0, io.SEEK_END) > 0
    except (OSError, EOFError, zlib.error):
        return False


def _digests(store: Store, keys: list[str]) -> list[bytes]:
    return [hashlib.sha256(stream.read()).digest() for _, stream in store.backend.get(keys)]

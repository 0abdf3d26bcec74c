"""What sharded runs keep in a folder or S3: bundles, plans, results and passes.

Each key but a blob's has its date, by which `prune` knows its age.
"""

import gzip
import hashlib
import io
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, NamedTuple

from benchyard.errors import InputError, ServiceError
from benchyard.model.run import from_iso, iso
from benchyard.model.shards import Plan, decode_plan, encode
from benchyard.store.backend import Backend
from benchyard.store.keys import escape

BLOBS = "bundles/blobs/"
USES = "bundles/uses/"
SHARDS = "shards/"

_LARGEST_BLOB = 256 << 20
_SAMPLE = 1 << 15
_DENSE = 0.95
"""A blob is not compressed if a sample from its middle keeps more than this share of its size."""
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_WORTH_A_LISTING = 4
"""From this many wanted blobs on, their whole folder is listed."""
_PARALLEL = 8
_NEWEST_PLANS = 5
"""So many are read to find the newest, since a key has the time only to the second."""
_DAY = 24 * 3600
_DATED = re.compile(
    r"/(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)\d*_(?P<name>\w*)(\.\w+|/[^/]+\.zip)?$"
)


class Ages(NamedTuple):
    old: list[str]
    """The dated keys from before a day."""
    used: dict[str, int]
    """The bundles that were used since, each with the day of its last use."""


def blob_key(name: str) -> str:
    return f"{BLOBS}{name[:2]}/{name}.gz"


def _stamp(seconds: float) -> str:
    """A time as YYYYMMDDHHMMSS."""
    return re.sub(r"\D", "", iso(int(seconds)))


def _packed(data: bytes) -> bytes:
    sample = data[len(data) // 2 :][:_SAMPLE]
    is_dense = len(sample) == _SAMPLE and len(zlib.compress(sample, 1)) > _DENSE * _SAMPLE
    return gzip.compress(data, compresslevel=0 if is_dense else 1, mtime=0)


class ShardStore:
    def __init__(self, backend: Backend) -> None:
        if backend.is_git:
            raise InputError("bundles never go into git; name an S3 store or a shared folder")
        self._backend = backend
        self.address = backend.address

    def mark_used(self, bundle: str) -> None:
        """Notes that a bundle is in use today, so that `prune` leaves its blobs. Call it first."""
        today = _stamp(time.time())[: len("YYYYMMDD")]
        self._backend.put([(f"{USES}{today}_{bundle}", io.BytesIO())])

    def lacking(self, names: Iterable[str]) -> list[str]:
        """The blobs that the store lacks. It asks for each, or for a folder that has many."""
        names = list(names)
        folders: dict[str, list[str]] = {}
        for key in map(blob_key, names):
            folder, _, _ = key.rpartition("/")
            folders.setdefault(f"{folder}/", []).append(key)
        prefixes = []
        for folder, keys in folders.items():
            prefixes += [folder] if len(keys) >= _WORTH_A_LISTING else keys
        wanted = set(map(blob_key, names))

        def present_under(prefix: str) -> set[str]:
            return wanted.intersection(self._backend.keys(prefix))

        self._backend.exists()  # connects, before the threads need it
        with ThreadPoolExecutor(_PARALLEL) as pool:
            present = set[str]().union(*pool.map(present_under, prefixes))
        return [name for name in names if blob_key(name) not in present]

    def add_blobs(self, names: Iterable[str], read: Callable[[str], bytes]) -> int:
        """Stores the blobs that the store lacks. Returns how many bytes were sent."""
        missing = self.lacking(names)
        sent = 0

        def objects() -> Iterator[tuple[str, IO[bytes]]]:
            nonlocal sent
            for name in missing:
                data = _packed(read(name))
                sent += len(data)
                yield blob_key(name), io.BytesIO(data)

        self._backend.put(objects())
        return sent

    def blobs(self, names: Sequence[str]) -> Iterator[bytes]:
        """The content of these blobs, in order, each checked against its hash."""
        if stray := [name for name in names if not re.fullmatch(r"[0-9a-f]{64}", name)]:
            raise InputError(f"{stray[0][:80]!r} is not the hash of a bundle or of a part of one")
        for name, (key, stream) in zip(
            names, self._backend.get(list(map(blob_key, names))), strict=True
        ):
            try:
                data = zlib.decompressobj(_GZIP_WINDOW).decompress(stream.read(), _LARGEST_BLOB)
            except zlib.error:
                data = b""
            if hashlib.sha256(data).hexdigest() != name:
                raise ServiceError(
                    f"{key} in {self.address} is damaged; delete it, and pack the files again"
                )
            yield data

    def add_plan(self, plan: Plan) -> None:
        key = f"{SHARDS}plans/{escape(plan.name)}/{_stamp(plan.made)}_{plan.id}.json"
        self._backend.put([(key, io.BytesIO(encode(plan)))])

    def plan(self, name: str) -> Plan:
        """The plan with this id, or the newest of this name."""
        if re.fullmatch(r"[0-9a-f]{32}", name):
            keys = [k for k in self._backend.keys(f"{SHARDS}plans/") if k.endswith(f"_{name}.json")]
        else:
            keys = sorted(self._backend.keys(f"{SHARDS}plans/{escape(name)}/"))[-_NEWEST_PLANS:]
        plans = []
        for key, stream in self._backend.get(keys):
            try:
                plans.append(decode_plan(stream.read()))
                if not key.endswith(f"_{plans[-1].id}.json"):
                    raise ValueError("it is another plan than its key says")
            except ValueError as error:
                raise ServiceError(f"cannot use {key} in {self.address}: {error}") from None
        if not plans:
            raise InputError(
                f"{self.address} has no plan {name}; give the name and the store of its trigger"
            )
        return max(plans, key=lambda plan: (plan.made, plan.salt))

    def _results_prefix(self, plan: Plan) -> str:
        return f"{SHARDS}results/{_stamp(plan.made)}_{plan.id}/"

    def add_result(self, plan: Plan, label: str, archive: IO[bytes]) -> None:
        self._backend.put([(f"{self._results_prefix(plan)}{escape(label)}.zip", archive)])

    def results(self, plan: Plan) -> list[str]:
        return sorted(self._backend.keys(self._results_prefix(plan)))

    def add_pass(self, key: str, archive: IO[bytes]) -> None:
        """Keeps the results of a task that passed, for a later run with the same `key`."""
        self._backend.put([(f"{SHARDS}passed/{key}/{_stamp(time.time())}_.zip", archive)])

    def newest_pass(self, key: str) -> str | None:
        return max(self._backend.keys(f"{SHARDS}passed/{key}/"), default=None)

    def by_age(self, before: int) -> Ages:
        """Parts the dated keys into the days that had ended by `before`, and the rest."""
        ages = Ages(old=[], used={})
        for key in sorted((*self._backend.keys(USES), *self._backend.keys(SHARDS))):
            if found := _DATED.search(key):
                day = from_iso(f"{found['year']}-{found['month']}-{found['day']}")
                if day + _DAY <= before:
                    ages.old.append(key)
                elif key.startswith(USES):
                    ages.used[found["name"]] = day
        return ages

    def archives(self, keys: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        return self._backend.get(keys)

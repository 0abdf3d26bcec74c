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
from typing import IO

from benchyard.errors import InputError, ServiceError
from benchyard.model.run import from_iso, iso
from benchyard.model.shards import Plan, decode_plan, encode
from benchyard.store.backend import Backend
from benchyard.store.keys import escape

BLOBS, USES, SHARDS = "bundles/blobs/", "bundles/uses/", "shards/"

_LARGEST_BLOB = 256 << 20
_SAMPLE = 1 << 15


def blob_key(name: str) -> str:
    return f"{BLOBS}{name[:2]}/{name}.gz"


def _stamp(seconds: float) -> str:
    return re.sub(r"\D", "", iso(int(seconds)))


def _packed(data: bytes) -> bytes:
    sample = data[len(data) // 2 :][:_SAMPLE]
    is_dense = len(sample) == _SAMPLE and len(zlib.compress(sample, 1)) > 0.95 * _SAMPLE
    return gzip.compress(data, 0 if is_dense else 1, mtime=0)


class ShardStore:
    def __init__(self, backend: Backend) -> None:
        if backend.is_git:
            raise InputError("bundles never go into git; name an S3 store or a shared folder")
        self._backend, self.address = backend, backend.address

    def mark_used(self, bundle: str) -> None:
        """Before its blobs are looked for, so that `prune` leaves them from then on."""
        self._backend.put([(f"{USES}{_stamp(time.time())[:8]}_{bundle}", io.BytesIO())])

    def lacking(self, names: Iterable[str]) -> list[str]:
        """A request for each blob, or for each folder where many are asked for."""
        folders: dict[str, list[str]] = {}
        for key in map(blob_key, names := list(names)):
            folders.setdefault(key[: len(BLOBS) + 3], []).append(key)
        prefixes = [p for at, keys in folders.items() for p in (keys if len(keys) < 4 else [at])]
        wanted = set(map(blob_key, names))
        self._backend.exists()  # connects, before the threads need it
        with ThreadPoolExecutor(8) as pool:
            present = set[str]().union(
                *pool.map(lambda prefix: wanted.intersection(self._backend.keys(prefix)), prefixes)
            )
        return [name for name in names if blob_key(name) not in present]

    def add_blobs(self, names: Iterable[str], read: Callable[[str], bytes]) -> int:
        """Those that the store lacks. Returns how many bytes were sent."""
        sent = 0

        def objects() -> Iterator[tuple[str, IO[bytes]]]:
            nonlocal sent
            for name in missing:
                sent += len(data := _packed(read(name)))
                yield blob_key(name), io.BytesIO(data)

        missing = self.lacking(names)
        self._backend.put(objects())
        return sent

    def blobs(self, names: Sequence[str]) -> Iterator[bytes]:
        if stray := [name for name in names if not re.fullmatch(r"[0-9a-f]{64}", name)]:
            raise InputError(f"{stray[0][:80]!r} is not the hash of a bundle or of a part of one")
        for name, (key, stream) in zip(
            names, self._backend.get(list(map(blob_key, names))), strict=True
        ):
            try:
                data = zlib.decompressobj(31).decompress(stream.read(), _LARGEST_BLOB)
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
        """By its id, or the newest of that name."""
        if re.fullmatch(r"[0-9a-f]{32}", name):
            keys = [k for k in self._backend.keys(f"{SHARDS}plans/") if k.endswith(f"_{name}.json")]
        else:
            keys = sorted(self._backend.keys(f"{SHARDS}plans/{escape(name)}/"))[-5:]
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
        self._backend.put([(f"{SHARDS}passed/{key}/{_stamp(time.time())}_.zip", archive)])

    def newest_pass(self, key: str) -> str | None:
        return max(self._backend.keys(f"{SHARDS}passed/{key}/"), default=None)

    def by_age(self, before: int) -> tuple[list[str], dict[str, int]]:
        """The dated keys from before that day, and when each bundle was used since."""
        old, used = [], {}
        for key in sorted((*self._backend.keys(USES), *self._backend.keys(SHARDS))):
            if found := re.search(r"/(\d{4})(\d\d)(\d\d)\d*_(\w*)(\.\w+|/[^/]+\.zip)?$", key):
                day = from_iso("-".join(found.groups()[:3]))
                if day + 86400 <= before:
                    old.append(key)
                elif key.startswith(USES):
                    used[found[4]] = day
        return old, used

    def archives(self, keys: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        return self._backend.get(keys)

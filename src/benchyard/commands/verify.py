"""Check that every stored run is whole and under its right key, and report the store's size."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchyard.errors import InputError
from benchyard.flows.session import Outcome, Session, exit_code_of
from benchyard.flows.store_size import warn_if_large
from benchyard.flows.stores import existing_store, store_option
from benchyard.model.runfile import NewerFormat, RunFileError
from benchyard.render.words import plural
from benchyard.store import Store, testruns, twins
from benchyard.store.keys import CASES, RUNS, key_of
from benchyard.store.runs import UNKNOWN_KEY, unpack

_BETWEEN_PROGRESS_LINES = 1000  # objects


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()


@dataclass(frozen=True)
class Verified(Outcome):
    runs: int
    size: int
    problems: tuple[str, ...]
    newer: tuple[str, ...] = ()
    """The keys of the objects that only a later version can check."""
    shared_ids: tuple[tuple[str, ...], ...] = ()
    """For each id that runs with different results have, their keys."""

    @property
    def exit_code(self) -> int:
        # A newer object is no damage, and yet the store was not checked: as for any other command
        # that meets one, the store could not be read.
        return exit_code_of(is_red=bool(self.problems), service_failed=bool(self.newer))

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield {
            "runs": self.runs,
            "bytes": self.size,
            "problems": list(self.problems),
            "newer": list(self.newer),
            "shared_ids": list(map(list, self.shared_ids)),
        }

    def text(self) -> str:
        parts = [plural(self.runs, "whole run")]
        if self.problems:
            parts.append(f"{len(self.problems)} damaged")
        elif not self.newer:
            parts.append("none damaged")
        if self.newer:
            parts.append(f"{plural(len(self.newer), 'newer object')} (upgrade benchyard)")
        return ", ".join([*parts, f"{self.size / 2**20:.2f} MiB"])


def execute(options: Options, session: Session) -> Verified:
    store = existing_store(options.store, session)
    keys = store.object_keys()
    if not keys:
        session.log.warning(
            f"{store.address} holds no runs; a store is the folder with {RUNS} in it"
        )
    size = 0
    whole = []
    problems = []
    newer = []
    for number, (key, stream) in enumerate(store.backend.get(keys), 1):
        data = stream.read()
        size += len(data)
        try:
            _check(key, data)
        except NewerFormat as error:
            newer.append(key)
            session.log.error(f"{key}: {error}.")
        except (RunFileError, InputError) as error:
            problems.append(f"{key}: {error}")
            session.log.error(f"{problems[-1]}. Restore it from a copy, or delete it.")
        else:
            if not key.startswith(CASES):  # a test run counts once, by its summary
                whole.append(key)
        if number % _BETWEEN_PROGRESS_LINES == 0:
            session.log.info(f"Checked {number} of {len(keys)}")
    warn_if_large(store, size, session)
    shared_ids = _shared_ids(whole, store)
    for group in shared_ids:
        session.log.warning(
            f"These runs have one id and different results, and each counts: {', '.join(group)}"
        )
    return Verified(len(whole), size, tuple(problems), tuple(newer), shared_ids)


def _shared_ids(whole: Sequence[str], store: Store) -> tuple[tuple[str, ...], ...]:
    """The keys of the runs that have one id and different results, in a group for each id."""
    of_benchmarks = filter(None, (twins.entry_of(key) for key in whole if key.startswith(RUNS)))
    of_tests = filter(None, (twins.entry_of(key) for key in whole if not key.startswith(RUNS)))
    groups = [
        *twins.groups_of(store.distinct(list(of_benchmarks))),
        *twins.groups_of(testruns.TestStore(store.backend).distinct(list(of_tests))),
    ]
    return tuple(tuple(entry.key for entry in group) for group in groups)


def _check(key: str, data: bytes) -> None:
    """Raises unless the object is whole and under its right key.

    The error is `NewerFormat` for one that a later version wrote, unless its gzip shows damage.
    """
    try:
        if twins.entry_of(key) is None:
            raise NewerFormat(UNKNOWN_KEY)
        if key.startswith(RUNS):
            _check_benchmark_run(key, data)
        else:
            testruns.check(key, io.BytesIO(data))
    except NewerFormat:
        _check_gzip(data)
        raise


def _check_benchmark_run(key: str, data: bytes) -> None:
    right = key_of(unpack(io.BytesIO(data), strict=True))
    if right != key:
        raise RunFileError(f"it holds the run that belongs at {right}")


def _check_gzip(data: bytes) -> None:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            length = file.seek(0, io.SEEK_END)
    except (OSError, EOFError, zlib.error) as error:
        raise RunFileError(f"it is cut off or is not gzipped ({error})") from None
    if not length:
        raise RunFileError("it is empty")

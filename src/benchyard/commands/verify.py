"""Check that every stored run is whole and under its right key, and report the store's size."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.errors import BAD_NEWS, OK, InputError
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import existing_store, store_option
from benchyard.model.runfile import RunFileError
from benchyard.render.words import plural
from benchyard.store import testruns
from benchyard.store.keys import CASES, RUNS, key_of
from benchyard.store.runs import unpack

LARGE_FOR_GIT = 200 << 20
_BETWEEN_PROGRESS_LINES = 1000  # objects


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()


@dataclass(frozen=True)
class Verified(Outcome):
    runs: int
    size: int
    problems: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.problems else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield {"runs": self.runs, "bytes": self.size, "problems": list(self.problems)}

    def text(self) -> str:
        damaged = f"{len(self.problems)} damaged" if self.problems else "none damaged"
        return f"{plural(self.runs, 'whole run')}, {damaged}, {self.size / 2**20:.2f} MiB"


def execute(options: Options, session: Session) -> Verified:
    store = existing_store(options.store, session)
    keys = store.object_keys()
    if not keys:
        session.log.warning(
            f"{store.address} holds no runs; a store is the folder with {RUNS} in it"
        )
    size = whole = 0
    problems = []
    for number, (key, stream) in enumerate(store.backend.get(keys), 1):
        data = stream.read()
        size += len(data)
        try:
            _check(key, data)
        except (RunFileError, InputError) as error:
            problems.append(f"{key}: {error}")
            session.log.error(f"{problems[-1]}. Restore it from a copy, or delete it.")
        else:
            if not key.startswith(CASES):  # a test run counts once, by its summary
                whole += 1
        if number % _BETWEEN_PROGRESS_LINES == 0:
            session.log.info(f"Checked {number} of {len(keys)}")
    if size > LARGE_FOR_GIT and store.backend.is_git:
        session.log.warning(
            f"{store.address} is past {LARGE_FOR_GIT >> 20} MiB, and a branch is part of every "
            "clone. `benchyard copy` can move it to S3, or to a ref such as "
            "git:refs/benchyard/data."
        )
    return Verified(whole, size, tuple(problems))


def _check(key: str, data: bytes) -> None:
    """Raises unless the object is whole and under its right key."""
    if not key.startswith(RUNS):
        testruns.check(key, io.BytesIO(data))
        return
    right = key_of(unpack(io.BytesIO(data), strict=True))
    if right != key:
        raise RunFileError(f"it holds the run that belongs at {right}")

"""Check that every stored run is whole and under its right key, and report the store's size."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.errors import BAD_NEWS, OK, InputError
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import StoreOptions, store_of
from benchyard.model.runfile import RunFileError
from benchyard.render.words import plural
from benchyard.store import testruns
from benchyard.store.keys import CASES, RUNS, key_of
from benchyard.store.runs import unpack

LARGE_FOR_GIT = 200 << 20


@dataclass(frozen=True, kw_only=True)
class Options(StoreOptions):
    pass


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
    store = store_of(options, session)
    store.require()
    keys = store.object_keys()
    if not keys:
        session.log.warning(
            f"{store.address} holds no runs; a store is the folder with {RUNS} in it"
        )
    size, problems = 0, []
    for number, (key, stream) in enumerate(store.backend.get(keys), 1):
        data = stream.read()
        size += len(data)
        try:
            if not key.startswith(RUNS):
                testruns.check(key, io.BytesIO(data))
            elif (right := key_of(unpack(io.BytesIO(data), strict=True))) != key:
                raise RunFileError(f"it holds the run that belongs at {right}")
        except (RunFileError, InputError) as error:
            problems.append(f"{key}: {error}")
            session.log.error(f"{problems[-1]}. Restore it from a copy, or delete it.")
        if number % 1000 == 0:
            session.log.info(f"Checked {number} of {len(keys)}")
    if size > LARGE_FOR_GIT and store.backend.is_git:
        session.log.warning(
            f"{store.address} is past {LARGE_FOR_GIT >> 20} MiB, and a branch is part of every "
            "clone. `benchyard copy` can move it to S3, or to a ref such as "
            "git:refs/benchyard/data."
        )
    damaged = {problem.partition(": ")[0] for problem in problems}
    whole = sum(key not in damaged and not key.startswith(CASES) for key in keys)
    return Verified(whole, size, tuple(problems))

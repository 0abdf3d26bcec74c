"""Reads and packs shards' results, which travel as folders and as zip archives."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from benchyard.archives import ArchiveError, Limits, unpack
from benchyard.errors import InputError, ServiceError
from benchyard.flows.session import Session
from benchyard.log import Log
from benchyard.model.shards import (
    PLAN_FILE,
    RESULT_FILE,
    Plan,
    ShardResult,
    decode_plan,
    decode_result,
)
from benchyard.store.shards import ShardStore

_LARGEST_RESULT = 1 << 20  # bytes


@dataclass(frozen=True)
class Arrived:
    """A shard's result, and the folder with its log and reports."""

    result: ShardResult
    folder: Path


def open_shard_store(address: str, session: Session) -> ShardStore:
    return ShardStore(session.open_store(address).backend)


def read_plan(place: str) -> tuple[Plan, Path]:
    """Reads a plan from its file or its folder, and returns it with that folder."""
    path = Path(place, PLAN_FILE) if os.path.isdir(place) else Path(place)
    try:
        return decode_plan(path.read_bytes()), path.parent.absolute()
    except OSError as error:
        raise InputError(
            f"cannot read the plan {path}: {error.strerror}. Download the plan's artifact first."
        ) from None
    except ValueError as error:
        raise InputError(f"{path} is not a plan of `shard`: {error}") from None


def results_in(folder: Path, log: Log) -> Iterator[Arrived]:
    """Finds the results under a folder. One that cannot be read is left out, and so is missing."""
    for place, below, names in os.walk(folder):
        below.sort()
        if RESULT_FILE in names:
            below.clear()  # what a test wrote there is no result
            try:
                with Path(place, RESULT_FILE).open("rb") as file:
                    yield Arrived(decode_result(file.read(_LARGEST_RESULT)), Path(place))
            except (OSError, ValueError) as error:
                log.warning(f"{Path(place, RESULT_FILE)} is not a shard's result: {error}")


@contextmanager
def zipped(folders: Mapping[str, Path]) -> Iterator[IO[bytes]]:
    """Gives a temporary zip that holds each folder under its name."""
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name, folder in folders.items():
                for path in sorted(filter(Path.is_file, folder.rglob("*"))):
                    archive.write(path, f"{name}/{path.relative_to(folder).as_posix()}")
        file.seek(0)
        yield file


def downloaded(
    store: ShardStore, keys: Sequence[str], scratch: Path, limits: Limits, log: Log
) -> Iterator[Arrived]:
    """Unpacks stored archives into `scratch`, and yields the results in them."""
    for key, stream in store.archives(keys):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        with (folder / "zip").open("wb") as file:
            shutil.copyfileobj(stream, file)
        try:
            unpack(folder / "zip", folder / "files", limits)
        except ArchiveError as error:
            raise ServiceError(f"cannot unpack {key} in {store.address}: {error}") from None
        yield from results_in(folder / "files", log)

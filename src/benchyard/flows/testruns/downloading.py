"""Downloads the chosen artifacts of a run into its folder, and keeps the folder's manifest."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from benchyard.analysis.testruns.artifacts import Artifact, Wanted
from benchyard.archives import ArchiveError, Limits, safe_name, unpack
from benchyard.errors import ServiceError
from benchyard.files import write_whole
from benchyard.flows.testruns.fetching import Sources
from benchyard.log import Log
from benchyard.model.fetched import MANIFEST, Fetched, Part
from benchyard.model.measurement import Problem
from benchyard.model.run import digest
from benchyard.services.github.api import Expired, TooLarge

_AT_ONCE = 8
_ZIP_START = b"PK"

Advance = Callable[[int], None]
"""Hears the size of each piece that has come."""


class Downloads(NamedTuple):
    parts: list[Part]
    problems: list[Problem]


def write_manifest(fetched: Fetched, folder: Path) -> None:
    write_whole(folder / MANIFEST, json.dumps(asdict(fetched), indent=1).encode())


def download_all(
    wanted: Sequence[Wanted], sources: Sources, folder: Path, limits: Limits, log: Log
) -> Downloads:
    """Downloads several artifacts at once. Only a job's newest attempt is a problem if it fails."""
    with _progress(sum(each.artifact.size for each in wanted), log) as advance:
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            ends = list(pool.map(lambda each: _get(each, sources, folder, limits, advance), wanted))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    parts = []
    problems = []
    lost_slots = set()
    for each, end in zip(wanted, ends, strict=True):
        if isinstance(end, Part):
            parts.append(end)
        elif each.is_newest:
            problems.append(end)
            lost_slots.add(each.slot)
        else:
            log.warning(f"{end}. It is of an earlier attempt.")
    # An earlier attempt must not stand in for a newest one that is lost.
    newest = {(each.slot, each.attempt) for each in wanted if each.is_newest}
    kept = [p for p in parts if p.slot not in lost_slots or (p.slot, p.attempt) in newest]
    return Downloads(kept, problems)


def _get(
    wanted: Wanted, sources: Sources, folder: Path, limits: Limits, advance: Advance
) -> Part | Problem:
    """Downloads one artifact, or says why it cannot be had.

    Its folder appears whole or not at all, so one that is there needs no download.
    """
    artifact = wanted.artifact
    name = f"{safe_name(artifact.name.removesuffix('.zip'))}-{digest(artifact.id, length=6)}"
    place = Path(safe_name(wanted.config or "reports"), name)
    part = Part(place.as_posix(), wanted.slot, wanted.attempt, wanted.config)
    if (folder / place).is_dir():
        return part
    try:
        if artifact.is_expired:
            raise Expired("it has expired")
        with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
            file = Path(scratch, "download")
            content = Path(scratch, "content")
            content.mkdir()
            sources.download(artifact, file, limits.size, advance)
            if _is_zip(artifact, file):
                unpack(file, content, limits)
            else:  # uploaded with `archive: false`
                shutil.move(file, content / safe_name(artifact.name))
            (folder / place).parent.mkdir(exist_ok=True)
            content.rename(folder / place)
    except Expired as error:
        return Problem("stale", artifact.name, f"{error}; run its job again")
    except TooLarge:
        why = f"it is past the limit of {limits.size / 2**20:g} MiB; raise {limits.option}"
        return Problem("unreadable", artifact.name, why)
    except ArchiveError as error:
        return Problem("unreadable", artifact.name, str(error))
    except (ServiceError, OSError) as error:
        return Problem("exit", artifact.name, str(error))
    return part


def _is_zip(artifact: Artifact, path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(len(_ZIP_START)) == _ZIP_START:
            return True
    return artifact.name.endswith(".zip") and zipfile.is_zipfile(path)


@contextmanager
def _progress(total: int, log: Log) -> Iterator[Advance]:
    """Shows a bar on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    columns = ("Downloading", BarColumn(), DownloadColumn())
    console = Console(stderr=True, quiet=not log.has_a_terminal)
    with Progress(*columns, console=console, transient=True, disable=console.quiet) as progress:
        task = progress.add_task("", total=total or None)
        yield lambda size: progress.advance(task, size)

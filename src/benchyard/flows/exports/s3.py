"""Sends JSON documents or any file to a plain S3 key. Sending again replaces the object."""

import gzip
import json
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from benchyard.errors import InputError, ServiceError
from benchyard.flows.exports.common import ExportProgress, files_named
from benchyard.flows.options import at_least, boolean, option, optional
from benchyard.flows.session import Session
from benchyard.formats.reader import FormatError
from benchyard.formats.text import decode
from benchyard.store.s3 import S3Backend

_LARGEST = 1 << 30
_NOT_SPACE = re.compile(r"\S")
_GZIP_LEVEL = 6
_HEADERS_OF_DOCUMENTS = {"ContentEncoding": "gzip", "ContentType": "application/json"}


@dataclass(frozen=True, kw_only=True)
class S3Options:
    collection: str | None = optional(
        str,
        "S3: send the files' JSON documents to `<collection>/<run id>/<attempt>`.",
        metavar="NAME",
    )
    run_id: int | None = optional(
        at_least(0),
        "S3: the run id in `collection`'s key. By default this workflow run's.",
        metavar="ID",
    )
    attempt: int | None = optional(
        at_least(1), "S3: the attempt in `collection`'s key. By default this one.", metavar="N"
    )
    key: str | None = optional(str, "S3: send one file as it is, to this key.")
    read: bool = option(boolean, "false", "S3: print the documents there.", only="cli")


def _key(options: S3Options, session: Session) -> str:
    """The key that is named, or else that of a workflow run's documents."""
    if bool(options.key) == bool(options.collection):
        raise InputError("give either collection, for JSON documents, or key, for one file")
    if options.key:
        return options.key.lstrip("/")
    job = session.job
    if options.run_id is not None:
        place = f"{options.run_id}/{options.attempt or 1}"
    elif job and job.started_by:  # after `workflow_run`, the documents are about that run
        place = f"{job.started_by.id}/{options.attempt or job.started_by.attempt or 1}"
    elif job:
        place = f"{job.run_id}/{options.attempt or job.attempt or 1}"
    else:
        raise InputError("outside a workflow, give run-id")
    return f"{options.collection}/{place}".lstrip("/")


def _documents(path: Path) -> Iterator[Any]:
    """Yields the documents of a file, which holds JSON Lines, one document, or a list of them."""
    reader = json.JSONDecoder(parse_constant=lambda _: None)
    try:
        text = decode(path.read_bytes(), _LARGEST)
        end = 0
        while start := _NOT_SPACE.search(text, end):
            value, end = reader.raw_decode(text, start.start())
            yield from value if isinstance(value, list) else [value]
    except (ValueError, RecursionError, FormatError) as error:
        raise InputError(f"{path} is not JSON ({error}); `key` sends a file as it is") from None


@contextmanager
def _gzipped_documents(paths: Sequence[Path]) -> Iterator[IO[bytes]]:
    """Gives a temporary file with the documents of all these files, as gzipped JSON Lines."""
    with tempfile.TemporaryFile() as file:
        with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as packed:
            for path in paths:
                for document in _documents(path):
                    packed.write(json.dumps(document).encode() + b"\n")
        file.seek(0)
        yield file


def send(
    url: str, options: S3Options, files: Sequence[str], progress: ExportProgress, session: Session
) -> None:
    key = _key(options, session)
    with closing(S3Backend(url)) as bucket:
        paths = files_named(files)
        if options.key and len(paths) > 1:
            raise InputError(f"a key holds one file, and {len(paths)} were named")
        progress.noun = "object"
        progress.due = [f"{bucket.address}/{key}"]
        if options.key:
            with paths[0].open("rb") as file:
                bucket.replace(key, file, {})
        else:
            with _gzipped_documents(paths) as documents:
                bucket.replace(key, documents, _HEADERS_OF_DOCUMENTS)
    progress.sent = progress.due


def read(url: str, options: S3Options, session: Session) -> Iterator[Any]:
    """Yields the documents that `send` stored."""
    key = _key(options, session)
    bucket = S3Backend(url)
    with closing(bucket):
        for _, stream in bucket.get([key]):
            try:
                with gzip.GzipFile(fileobj=stream, mode="rb") as file:
                    for line in filter(bytes.strip, file):
                        yield json.loads(line, parse_constant=lambda _: None)
            except (ValueError, OSError, EOFError, zlib.error) as error:
                raise ServiceError(
                    f"{bucket.address}/{key} is not gzipped JSON Lines: {error}"
                ) from None

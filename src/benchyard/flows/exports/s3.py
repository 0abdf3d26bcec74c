"""JSON documents or any file at a plain S3 key. Sending again replaces the object."""

import gzip
import json
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchyard.errors import InputError, ServiceError
from benchyard.flows.exports.common import ExportProgress, files_named
from benchyard.flows.options import at_least, boolean, option, optional
from benchyard.flows.session import Session
from benchyard.formats.reader import FormatError
from benchyard.formats.text import decode
from benchyard.store.s3 import S3Backend

_LARGEST = 1 << 30
_SPACE = re.compile(r"\s*")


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
    if bool(options.key) == bool(options.collection):
        raise InputError("give either collection, for JSON documents, or key, for one file")
    run_id, attempt, job = options.run_id, options.attempt, session.job
    if run_id is None and job:
        source = job.started_by  # after `workflow_run`, the documents are about that run
        run_id = source.id if source else job.run_id
        attempt = attempt or (source or job).attempt
    if options.collection and run_id is None:
        raise InputError("outside a workflow, give run-id")
    key = options.key or f"{options.collection}/{run_id}/{attempt or 1}"
    return key.lstrip("/")


def _documents(path: Path) -> Iterator[Any]:
    """Of JSON Lines, of one document, or of a list of them."""
    try:
        text, end = decode(path.read_bytes(), _LARGEST), 0
        reader = json.JSONDecoder(parse_constant=lambda _: None)
        while (start := len(_SPACE.match(text, end)[0]) + end) < len(text):  # type: ignore[index]
            value, end = reader.raw_decode(text, start)
            yield from value if isinstance(value, list) else [value]
    except (ValueError, RecursionError, FormatError) as error:
        raise InputError(f"{path} is not JSON ({error}); `key` sends a file as it is") from None


def send(
    url: str, options: S3Options, files: Sequence[str], progress: ExportProgress, session: Session
) -> None:
    key = _key(options, session)
    bucket = S3Backend(url)
    paths = files_named(files)
    if options.key and len(paths) > 1:
        raise InputError(f"a key holds one file, and {len(paths)} were named")
    progress.noun, progress.due = "object", [f"{bucket.address}/{key}"]
    with closing(bucket), paths[0].open("rb") if options.key else tempfile.TemporaryFile() as file:
        headers = {}
        if options.collection:
            headers = {"ContentEncoding": "gzip", "ContentType": "application/json"}
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                for document in (each for path in paths for each in _documents(path)):
                    packed.write(json.dumps(document).encode() + b"\n")
            file.seek(0)
        bucket.replace(key, file, headers)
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

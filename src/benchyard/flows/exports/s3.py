"""JSON documents or any file at a plain S3 key. Sending again replaces the object."""

import gzip
import json
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from benchyard.errors import InputError, ServiceError
from benchyard.flows.exports.common import ExportOptions, ExportProgress
from benchyard.flows.session import Session
from benchyard.formats.reader import FormatError
from benchyard.formats.text import decode
from benchyard.store.s3 import S3Backend

_LARGEST = 1 << 30
_SPACE = re.compile(r"\s*")


def _place(options: ExportOptions, session: Session) -> tuple[S3Backend, str]:
    if bool(options.key) == bool(options.collection):
        raise InputError("give either collection, for JSON documents, or key, for one file")
    run, attempt, job = options.run_id, options.attempt, session.job
    if run is None and job:  # after `workflow_run`, the documents are about that run
        source = job.started_by
        run, own = (source.id, source.attempt) if source else (job.run_id, job.attempt)
        attempt = attempt or own
    if options.collection and run is None:
        raise InputError("outside a workflow, give run-id")
    key = options.key or f"{options.collection}/{run}/{attempt or 1}"
    return S3Backend(options.url or ""), key.lstrip("/")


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


def send(options: ExportOptions, tally: ExportProgress, session: Session) -> None:
    (bucket, key), paths = _place(options, session), options.paths()
    if options.key and len(paths) > 1:
        raise InputError(f"a key holds one file, and {len(paths)} were named")
    tally.noun, tally.due = "object", [f"{bucket.address}/{key}"]
    with closing(bucket), paths[0].open("rb") if options.key else tempfile.TemporaryFile() as file:
        headers = {}
        if options.collection:
            headers = {"ContentEncoding": "gzip", "ContentType": "application/json"}
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                for document in (each for path in paths for each in _documents(path)):
                    packed.write(json.dumps(document).encode() + b"\n")
            file.seek(0)
        bucket.replace(key, file, headers)
    tally.sent = tally.due


def read(options: ExportOptions, session: Session) -> Iterator[Any]:
    bucket, key = _place(options, session)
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

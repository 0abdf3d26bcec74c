"""Sends JSON documents or any file to a plain S3 key. Sending again replaces the object."""

import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from benchyard.errors import InputError, ServiceError
from benchyard.flows.exports.common import ExportProgress, files_named
from benchyard.flows.exports.documents import NO_DOCUMENTS, documents_in, gathered
from benchyard.flows.options import at_least, boolean, option, optional
from benchyard.flows.session import Session
from benchyard.formats.documents import DECODER
from benchyard.store.s3 import S3Backend

_HEADERS_OF_DOCUMENTS = {
    "ContentEncoding": "gzip",
    "ContentType": "application/json",
    "CacheControl": "no-transform",  # or Google Cloud Storage would unpack it for each reader
}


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
    documents: bool = option(
        boolean, "false", "With `key`: send the files' JSON documents, as gzipped JSON Lines."
    )
    read: bool = option(boolean, "false", "S3: print the documents there.", only="cli")


def _key(options: S3Options, session: Session) -> str:
    """The key that is named, or else that of a workflow run's documents."""
    if bool(options.key) == bool(options.collection):
        raise InputError("give either collection, for a workflow run's documents, or key")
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


def send(
    url: str, options: S3Options, files: Sequence[str], progress: ExportProgress, session: Session
) -> None:
    key = _key(options, session)
    is_verbatim = bool(options.key) and not options.documents
    with closing(S3Backend(url)) as bucket:
        paths = files_named(files)
        if is_verbatim and len(paths) > 1:
            raise InputError(
                f"a key holds one file, and {len(paths)} were named; `documents` joins JSON files"
            )
        progress.noun = "object"
        progress.due = [f"{bucket.address}/{key}"]
        if is_verbatim:
            with paths[0].open("rb") as file:
                bucket.replace(key, file, {})
        else:
            count = write_at(bucket, key, documents_in(paths))
            if not count:
                session.log.warning(NO_DOCUMENTS)
    progress.sent = progress.due


def write_at(bucket: S3Backend, key: str, documents: Iterable[object]) -> int:
    """Stores the documents as one object of gzipped JSON Lines. Returns how many they are."""
    with gathered(documents) as packed:
        bucket.replace(key, packed.file, _HEADERS_OF_DOCUMENTS)
    return packed.count


def read(url: str, options: S3Options, session: Session) -> Iterator[Any]:
    """Yields the documents that `send` stored."""
    return read_at(url, _key(options, session))


def read_at(url: str, key: str) -> Iterator[Any]:
    """Yields the documents in an object of gzipped JSON Lines."""
    with closing(S3Backend(url, may_be_public=True)) as bucket:
        for _, stream in bucket.get([key]):
            try:
                with gzip.GzipFile(fileobj=stream, mode="rb") as file:
                    for line in filter(bytes.strip, file):
                        yield DECODER.decode(line.decode("utf-8-sig"))
            except (ValueError, RecursionError, OSError, EOFError, zlib.error) as error:
                raise ServiceError(
                    f"{bucket.address}/{key} is not gzipped JSON Lines: {error}. "
                    "`export` writes those with `collection`, or with `key` and `documents`."
                ) from None

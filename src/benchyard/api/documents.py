"""Writes and reads JSON documents, as `benchyard export` does."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from benchyard.errors import InputError
from benchyard.flows.exports import s3
from benchyard.flows.exports import table as tables
from benchyard.flows.exports.documents import check_row, documents_in
from benchyard.services.clickhouse import ClickHouse
from benchyard.store.s3 import S3Backend


def write_documents(address: str, documents: Iterable[object]) -> int:
    """Stores documents as gzipped JSON Lines at `s3://BUCKET/KEY`. Returns how many they are.

    An object that is there is replaced, and only once all the documents have been taken.
    """
    bucket, key = _bucket_and_key(address)
    _refuse_a_single(documents)
    with closing(S3Backend(bucket)) as backend:
        return s3.write_at(backend, key, documents)


def read_documents(source: str | os.PathLike[str]) -> Iterator[Any]:
    """Yields the documents at `s3://BUCKET/KEY`, or in a file of JSON Lines or a JSON list.

    An object in S3 must be gzipped JSON Lines, and a file may be gzipped. Nothing is read, and so
    nothing is raised, before the first document is asked for.
    """
    if isinstance(source, str) and "://" in source:
        yield from s3.read_at(*_bucket_and_key(source))
    else:
        yield from documents_in([Path(source)])


def insert_documents(
    url: str,
    table: str,
    documents: Iterable[Mapping[str, object]],
    *,
    database: str = "benchyard",
    batch_size: int = tables.USUAL_BATCH,
    skip: int = 0,
    drop_unknown_fields: bool = False,
) -> int:
    """Sends documents to a ClickHouse table that exists, as rows. Returns how many were sent.

    The keywords are the flags of `benchyard export`, and the credentials are CLICKHOUSE_USER and
    CLICKHOUSE_PASSWORD. After a failed batch, the `ServiceError` says what to give as `skip`.
    """
    if batch_size < 1 or skip < 0:
        raise InputError(
            f"batch_size is {batch_size} and skip is {skip}; they must be at least 1 and 0"
        )
    _refuse_a_single(documents)
    options = tables.TableOptions(skip=skip, drop_unknown_fields=drop_unknown_fields)
    progress = tables.RowProgress()
    tables.send(ClickHouse(url, database), table, options, _rows(documents), batch_size, progress)
    return progress.sent


def _rows(documents: Iterable[Mapping[str, object]]) -> Iterator[dict[str, object]]:
    for number, document in enumerate(documents, 1):
        check_row(document, f"document {number:,}")
        yield dict(document)


def _bucket_and_key(address: str) -> tuple[str, str]:
    found = re.fullmatch(r"(?is)(s3://[^/]+)/+([^/].*)", str(address))
    if not found:
        raise InputError(f"{str(address)!r} names no object; write s3://BUCKET/KEY")
    return found[1], found[2]


def _refuse_a_single(documents: object) -> None:
    """Refuses what could be gone through, but would give its keys or its letters."""
    if isinstance(documents, Mapping | str | bytes):
        raise InputError(f"documents is one {type(documents).__name__}; put it in a list")

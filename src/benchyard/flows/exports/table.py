"""Sends JSON documents to a ClickHouse table of the user's, a row for each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from benchyard.errors import InputError, ServiceError, Unanswered
from benchyard.flows.exports.documents import gathered
from benchyard.flows.options import at_least, boolean, option, optional
from benchyard.services.clickhouse import ClickHouse

USUAL_BATCH = 5000
_FULL_BATCH = 32 << 20  # bytes at which a batch ends, however few its documents


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    table: str | None = optional(
        str, "ClickHouse: send the files' JSON documents to this table.", metavar="NAME"
    )
    skip: int = option(
        at_least(0),
        "0",
        "With `table`: leave out the first N documents, to go on after a failure.",
        metavar="N",
    )
    drop_unknown_fields: bool = option(
        boolean, "false", "With `table`: a field that has no column is left out, and is no error."
    )


@dataclass
class RowProgress:
    """How far an export of documents came. They are sent in order."""

    total: int = 0
    skipped: int = 0
    sent: int = 0

    @property
    def done(self) -> int:
        return self.skipped + self.sent


def send(
    server: ClickHouse,
    name: str,
    options: TableOptions,
    documents: Iterable[object],
    batch_size: int,
    progress: RowProgress,
) -> None:
    """Sends the documents in batches. A `ServiceError` says how many arrived."""
    with gathered(documents) as rows:
        if options.skip > rows.count:
            raise InputError(f"skip is {options.skip:,}, past the {rows.count:,} documents given")
        progress.total = rows.count
        progress.skipped = options.skip
        table = server.table(name)
        for batch in _batches(islice(rows.lines(), options.skip, None), batch_size):
            start = progress.done
            end = start + len(batch)
            try:
                server.insert_documents(
                    table,
                    b"".join(batch),
                    token=f"{rows.digest}-{start}-{end}",
                    drops_unknown=options.drop_unknown_fields,
                )
            except ServiceError as error:
                raise ServiceError(f"{error}\n{_way_on(error, start, end, rows.count)}") from None
            progress.sent += len(batch)


def _batches(lines: Iterable[bytes], most: int) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if len(batch) >= most or size >= _FULL_BATCH:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _way_on(error: ServiceError, start: int, end: int, total: int) -> str:
    """Says what has arrived before the batch from `start` to `end` failed, and how to go on."""
    arrived = f"The table has the first {start:,} of {total:,} documents."
    batch = f"The batch of {start + 1:,} to {end:,}"
    if isinstance(error, Unanswered):
        return (
            f"{arrived} {batch} may have arrived too. "
            f"If it has, go on with --skip {end}, and otherwise with --skip {start}."
        )
    return f"{arrived} {batch} failed; go on with --skip {start}."

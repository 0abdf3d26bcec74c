"""Send results to ClickHouse, LNT, ONLYOFFICE or plain S3 keys. It can be repeated."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.errors import OK, SERVICE_FAILED, InputError, ServiceError
from benchyard.flows.exports import clickhouse, lnt, onlyoffice, s3, table
from benchyard.flows.exports.common import ExportProgress, Selection, files_named, required
from benchyard.flows.exports.documents import NO_DOCUMENTS, documents_in
from benchyard.flows.exports.lnt import LntOptions
from benchyard.flows.exports.onlyoffice import OnlyOfficeOptions
from benchyard.flows.exports.s3 import S3Options
from benchyard.flows.exports.table import RowProgress, TableOptions
from benchyard.flows.options import at_least, group, lines, one_of, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import (
    config_option,
    database_option,
    load_config,
    open_store,
    store_option,
)
from benchyard.log import inert
from benchyard.render import markdown
from benchyard.render.words import plural
from benchyard.services.clickhouse import ClickHouse

OUTPUTS = {
    "sent": "How many runs, files or documents were sent.",
    "not-sent": "How many are still due.",
}
TARGETS = ("clickhouse", "lnt", "onlyoffice", "s3")
_MOST_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    config: str | None = config_option()
    database: str = database_option()
    url: str | None = optional(str, "The target's address, or `s3://BUCKET/PREFIX`.")
    files: tuple[str, ...] = option(
        lines,
        "",
        "ONLYOFFICE, S3 and `table`: files, folders or globs, split by lines or commas.",
        metavar="PATH",
        positional=True,
    )
    suite: str | None = optional(str, "ClickHouse and LNT: only this suite.")
    machine: str | None = optional(
        str, "ClickHouse and LNT: only this machine. ONLYOFFICE: the GPU in the folder's name."
    )
    batch_size: int = option(
        at_least(1), str(table.USUAL_BATCH), "ClickHouse: rows to an insert.", metavar="N"
    )
    rows: TableOptions = group(TableOptions)
    lnt: LntOptions = group(LntOptions)
    onlyoffice: OnlyOfficeOptions = group(OnlyOfficeOptions)
    s3: S3Options = group(S3Options)
    to: str | None = optional(
        one_of(*TARGETS), f"{', '.join(f'`{name}`' for name in TARGETS)}.", metavar="TARGET"
    )


@dataclass(frozen=True)
class Exported(Outcome):
    progress: ExportProgress
    has_failed: bool

    @property
    def exit_code(self) -> int:
        return SERVICE_FAILED if self.has_failed else OK

    @property
    def left(self) -> list[str]:
        sent = set(self.progress.sent)
        return [name for name in self.progress.due if name not in sent]

    @property
    def skipped(self) -> dict[str, int]:
        return {why: count for why, count in self.progress.skipped.items() if count}

    def json_lines(self) -> Iterator[dict[str, Any]]:
        progress = self.progress
        counts = {"sent": len(progress.sent), "present": progress.present}
        yield {**counts, "not_sent": self.left, "skipped": self.skipped}

    def _lines(self) -> Iterator[str]:
        progress = self.progress
        left = self.left
        sent = plural(len(progress.sent), progress.noun)
        yield f"{sent} sent, {progress.present:,} already there"
        yield from (f"Left out: {count:,} {why}" for why, count in self.skipped.items())
        if left:
            yield f"Not sent, and due in the next export: {plural(len(left), progress.noun)}"
            yield from (f"  {name}" for name in left[:_MOST_SHOWN])

    def text(self) -> str:
        return inert("\n".join(self._lines()))

    def summary(self) -> str:
        return "".join(f"- {markdown.text(line)}\n" for line in self._lines())


@dataclass(frozen=True)
class Inserted(Outcome):
    """Documents that went to a table. Its JSON has the fields of `Exported`."""

    progress: RowProgress
    has_failed: bool

    @property
    def exit_code(self) -> int:
        return SERVICE_FAILED if self.has_failed else OK

    @property
    def left(self) -> list[str]:
        progress = self.progress
        if progress.done == progress.total:
            return []
        return [f"documents {progress.done + 1:,} to {progress.total:,}"]

    def json_lines(self) -> Iterator[dict[str, Any]]:
        counts = {"sent": self.progress.sent, "present": self.progress.skipped}
        yield {**counts, "not_sent": self.left, "skipped": {}}

    def text(self) -> str:
        parts = [f"{plural(self.progress.sent, 'document')} sent"]
        if self.progress.skipped:
            parts.append(f"{self.progress.skipped:,} skipped")
        parts += [f"{each} not sent" for each in self.left]
        return ", ".join(parts)

    def summary(self) -> str:
        return f"- {self.text()}\n"


@dataclass(frozen=True)
class Documents(Outcome):
    documents: Iterable[Any]

    def json_lines(self) -> Iterable[Any]:
        return self.documents


def execute(options: Options, session: Session) -> Exported | Inserted | Documents:
    target = required(options.to, "to")
    url = required(options.url, "url")
    if options.s3.read:
        if target != "s3":
            raise InputError("--read is for --to s3; `query --clickhouse` reads ClickHouse")
        return Documents(s3.read(url, options.s3, session))
    if options.s3.documents and target != "s3":
        raise InputError("documents is for S3; with `table`, ClickHouse gets documents")
    if options.rows.table:
        if target != "clickhouse":
            raise InputError(f"table is for ClickHouse, and the target is {target}")
        return _insert(url, options.rows.table, options, session)
    if options.rows != TableOptions():
        raise InputError("skip and drop-unknown-fields are for documents; name their table")
    if options.files and target in ("clickhouse", "lnt"):
        remedy = "`record` the files first"
        if target == "clickhouse":
            remedy += ", or name a table for their JSON documents with --table"
        raise InputError(f"{target} gets the runs of a store; {remedy}")
    progress = ExportProgress()
    has_failed = False
    try:
        _send(target, url, options, progress, session)
    except ServiceError as error:
        session.log.error(str(error))
        has_failed = True
    done = Exported(progress, has_failed)
    session.set_output("sent", str(len(progress.sent)))
    session.set_output("not-sent", str(len(done.left)))
    return done


def _insert(url: str, name: str, options: Options, session: Session) -> Inserted:
    """Sends the files' documents to the ClickHouse table of this name."""
    server = ClickHouse(url, options.database)
    documents = documents_in(files_named(options.files), as_rows=True)
    progress = RowProgress()
    has_failed = False
    try:
        table.send(server, name, options.rows, documents, options.batch_size, progress)
    except ServiceError as error:
        session.log.error(str(error))
        has_failed = True
    except KeyboardInterrupt:
        if progress.total:
            done = plural(progress.done, "document")
            session.log.info(f"The table has the first {done}, and perhaps one batch more.")
        raise
    if not progress.total:
        session.log.warning(NO_DOCUMENTS)
    session.set_output("sent", str(progress.sent))
    session.set_output("not-sent", str(progress.total - progress.done))
    return Inserted(progress, has_failed)


def _send(
    target: str, url: str, options: Options, progress: ExportProgress, session: Session
) -> None:
    if target == "s3":
        s3.send(url, options.s3, options.files, progress, session)
    elif target == "onlyoffice":
        onlyoffice.send(url, options.onlyoffice, options.files, options.machine, progress, session)
    elif target == "lnt":
        config = load_config(options.config, session)
        lnt.send(url, options.lnt, _selection(options, session), config, progress, session)
    else:
        server = ClickHouse(url, options.database)
        clickhouse.send(server, _selection(options, session), options.batch_size, progress, session)


def _selection(options: Options, session: Session) -> Selection:
    return Selection(open_store(options.store, session), options.suite, options.machine)

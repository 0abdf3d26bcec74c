"""Send results to ClickHouse, LNT, ONLYOFFICE or plain S3 keys. It can be repeated."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.errors import OK, SERVICE_FAILED, InputError, ServiceError
from benchyard.flows.exports import clickhouse, lnt, onlyoffice, s3
from benchyard.flows.exports.common import ExportOptions, ExportProgress
from benchyard.flows.options import one_of, optional
from benchyard.flows.session import Outcome, Session
from benchyard.log import inert
from benchyard.render import markdown
from benchyard.render.words import plural

OUTPUTS = {"sent": "How many runs or files were sent.", "not-sent": "How many are still due."}
TARGETS = {"clickhouse": clickhouse, "lnt": lnt, "onlyoffice": onlyoffice, "s3": s3}


@dataclass(frozen=True, kw_only=True)
class Options(ExportOptions):
    to: str | None = optional(
        one_of(*TARGETS), f"{', '.join(f'`{name}`' for name in TARGETS)}.", metavar="TARGET"
    )


@dataclass(frozen=True)
class Exported(Outcome):
    tally: ExportProgress
    has_failed: bool

    @property
    def exit_code(self) -> int:
        return SERVICE_FAILED if self.has_failed else OK

    @property
    def left(self) -> list[str]:
        sent = set(self.tally.sent)
        return [name for name in self.tally.due if name not in sent]

    def json_lines(self) -> Iterator[dict[str, Any]]:
        tally = self.tally
        counts = {"sent": len(tally.sent), "present": tally.present}
        yield {**counts, "not_sent": self.left, "skipped": dict(+tally.skipped)}

    def _lines(self) -> Iterator[str]:
        tally, left = self.tally, self.left
        yield f"{plural(len(tally.sent), tally.noun)} sent, {tally.present:,} already there"
        yield from (f"Left out: {count:,} {why}" for why, count in (+tally.skipped).items())
        if left:
            yield f"Not sent, and due in the next export: {plural(len(left), tally.noun)}"
            yield from (f"  {name}" for name in left[:10])

    def text(self) -> str:
        return inert("\n".join(self._lines()))

    def summary(self) -> str:
        return "".join(f"- {markdown.text(line)}\n" for line in self._lines())


@dataclass(frozen=True)
class Documents(Outcome):
    documents: Iterable[Any]

    def json_lines(self) -> Iterable[Any]:
        return self.documents


def execute(options: Options, session: Session) -> Exported | Documents:
    options.needs("to", "url")
    if options.read:
        if options.to != "s3":
            raise InputError("--read is for --to s3; `query --clickhouse` reads ClickHouse")
        return Documents(s3.read(options, session))
    if options.files and options.to in ("clickhouse", "lnt"):
        raise InputError(f"{options.to} gets the runs of a store; `record` the files first")
    done = Exported(ExportProgress(), has_failed=False)
    try:
        TARGETS[options.to or ""].send(options, done.tally, session)
    except ServiceError as error:
        session.log.error(str(error))
        done = Exported(done.tally, has_failed=True)
    session.set_output("sent", str(len(done.tally.sent)))
    session.set_output("not-sent", str(len(done.left)))
    return done

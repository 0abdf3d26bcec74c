"""Show benchmark files as benchyard understands them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.errors import BAD_NEWS, OK
from benchyard.flows.benchmarks.reading import (
    RESULTS_HELP,
    ReadOptions,
    log_problems,
    read_files,
    results_of,
)
from benchyard.flows.options import lines, option
from benchyard.flows.session import Outcome, Session
from benchyard.model.measurement import Results, combined
from benchyard.render import terminal


@dataclass(frozen=True, kw_only=True)
class Options(ReadOptions):
    results: tuple[str, ...] = option(lines, "", RESULTS_HELP, metavar="FILE", positional=True)


@dataclass(frozen=True)
class Shown(Outcome):
    results: Results

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.results.problems else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        return (item.as_json() for item in self.results.measurements)

    def text(self) -> str:
        return terminal.measurements(self.results.measurements)


def execute(options: Options, session: Session) -> Shown:
    results = combined([results_of(part) for part in read_files(options.results, options)])
    log_problems(results, session)
    return Shown(results)

"""Show benchmark files as benchyard understands them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchyard.errors import BAD_NEWS, OK
from benchyard.flows.benchmarks.options import RESULTS_HELP, ReadOptions
from benchyard.flows.benchmarks.reading import log_problems, read_files, results_of
from benchyard.flows.options import group, lines, option
from benchyard.flows.session import Outcome, Session
from benchyard.model.measurement import Results, combined
from benchyard.render import terminal


@dataclass(frozen=True, kw_only=True)
class Options:
    reading: ReadOptions = group(ReadOptions)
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
    parts = read_files(options.results, options.reading)
    results = combined([results_of(part) for part in parts])
    log_problems(results, session)
    return Shown(results)

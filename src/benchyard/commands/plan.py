"""List the commits that still need runs, the most urgent first."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from benchyard.analysis.changes.planning import Holding, Line, holdings, plan
from benchyard.errors import InputError
from benchyard.flows.changes.selection import SelectionOptions, wanted_commits
from benchyard.flows.changes.work_items import read_items, write_items
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.options import (
    at_least,
    boolean,
    comma_separated,
    group,
    lines,
    option,
    optional,
)
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import (
    benchmark_history,
    config_option,
    load_config,
    open_store,
    store_option,
)
from benchyard.git.repository import full_id
from benchyard.model.work import WorkItem
from benchyard.render import markdown, terminal
from benchyard.render.words import plural
from benchyard.services.lnt import LntSuite

OUTPUTS = {
    "plan-file": "The work items, for `dispatch`.",
    "runs": "How many runs they ask for.",
    "matrix": "The first 256 of those runs for `strategy.matrix`: `commit`, `machine`, `sample`. "
    "GitHub refuses an empty one, so guard the job with `runs != '0'`.",
}
_LARGEST_MATRIX = 256
_NAMES_SUGGESTED = 5


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    selection: SelectionOptions = group(SelectionOptions)
    config: str | None = config_option()
    machine: tuple[str, ...] = option(
        lines, "", "The machines to plan for, split by lines or commas. Required."
    )
    suite: str | None = optional(str, f"The suite. By default `{DEFAULT_SUITE}`.")
    samples: int = option(at_least(1), "3", "Runs wanted of each commit.", metavar="N")
    first: str | None = optional(str, "Work items from `detect`, which go first.", metavar="FILE")
    lnt_url: str | None = optional(
        str, "Ask this LNT server what exists, not the store.", metavar="URL"
    )
    test_suite: str | None = optional(
        str, "Another name for `suite`, as LNT calls it.", metavar="NAME"
    )
    commit_field: str = option(
        str, "git_sha", "The field of LNT's runs that holds the commit.", metavar="NAME"
    )
    allow_missing_machine: bool = option(
        boolean,
        "false",
        "Plan for a machine that has no runs yet, which is otherwise taken for a typo.",
    )
    output: str | None = optional(
        str, "Write the work items to this file, instead of printing them.", metavar="FILE"
    )
    quiet: bool = option(boolean, "false", "Leave out the table.", short="q")
    verbose: bool = option(boolean, "false", "List complete commits too.", short="v")


@dataclass(frozen=True)
class Planned(Outcome):
    items: list[WorkItem]
    is_written: bool

    @property
    def total(self) -> str:
        runs = sum(len(item.samples) for item in self.items)
        commits = len({item.commit for item in self.items})
        return f"Plan: {plural(runs, 'run')} across {plural(commits, 'commit')}"

    def json_lines(self) -> Iterator[dict[str, Any]]:
        if not self.is_written:
            yield from (item.as_json() for item in self.items)

    def summary(self) -> str:
        rows = [(i.commit[:12], i.machine, str(len(i.samples)), i.reason) for i in self.items]
        table = markdown.table(("commit", "machine", "runs", "reason"), rows)
        return f"### {self.total}\n\n{table}"


def execute(options: Options, session: Session) -> Planned:
    if not options.machine:
        raise InputError("name the machine to plan for, with --machine")
    suite = options.suite or options.test_suite
    if options.lnt_url and not suite:
        raise InputError("--lnt-url needs --test-suite, such as nts")
    suite = suite or DEFAULT_SUITE
    first = read_items(options.first) if options.first else []
    commits = wanted_commits(options.selection, session, may_be_none=bool(options.first))
    if options.lnt_url:
        held = _on_lnt(LntSuite.at(options.lnt_url, suite), suite, options, session)
    else:
        held = _in_store(suite, options, session)

    first = [item for item in first if item.machine in held and item.suite in (None, suite)]
    wanted = plan(first, commits, options.samples, held)
    items = [line.item for line in wanted if line.item]
    output = None if options.output == "-" else options.output
    path = session.output_file(output, "benchyard-plan.jsonl")
    if path:
        write_items(items, path)
        session.set_output("plan-file", str(path))
    runs = [
        {"commit": item.commit, "machine": item.machine, "sample": sample}
        for item in items
        for sample in item.samples
    ]
    session.set_output("runs", str(len(runs)))
    session.set_output("matrix", json.dumps({"include": runs[:_LARGEST_MATRIX]}))

    planned = Planned(items, is_written=path is not None)
    if not options.quiet:
        table = _table(wanted, with_machine=len(held) > 1, verbose=options.verbose)
        session.log.info("\n".join((*table, planned.total)))
    return planned


def _state(line: Line) -> str:
    if line.item:
        return "partial" if line.holding.good else "no data"
    return "complete" if line.holding.good >= line.want else "given up"


def _action(line: Line) -> str:
    if line.item:
        request = f"request {len(line.item.samples)}"
        return f"{request}, {line.reason}" if line.reason else request
    if _state(line) == "complete":
        return "ok"
    return "none, it is broken" if line.holding.broken else "none, it has failed too often"


def _table(wanted: list[Line], *, with_machine: bool, verbose: bool) -> Iterator[str]:
    counts = Counter(map(_state, wanted))
    states = ["no data", "partial", "complete"]
    if counts["given up"]:
        states.append("given up")
    yield f"{len(wanted)} wanted: {', '.join(f'{counts[state]} {state}' for state in states)}"
    rows = [
        (
            line.commit[:12],
            line.machine if with_machine else "",
            str(line.holding.good),
            str(line.want),
            _action(line),
        )
        for line in wanted
        if verbose or _state(line) != "complete"
    ]
    if rows:
        yield terminal.table(("COMMIT", "MACHINE", "HAVE", "WANT", "ACTION"), rows)


def _report_unknown(
    kind: str, name: str, known: Collection[str], where: str, options: Options, session: Session
) -> None:
    """Refuses a suite or machine that has no runs, or only warns of it if that is allowed."""
    by_lower = {other.lower(): other for other in known}
    near = get_close_matches(name.lower(), by_lower, _NAMES_SUGGESTED, cutoff=0)
    message = f"{where} has no {kind} {name}."
    if near:
        message += f" The nearest are: {', '.join(by_lower[other] for other in near)}."
    if not options.allow_missing_machine:
        raise InputError(f"{message} If it is new, set --allow-missing-machine.")
    session.log.warning(f"{message} Planning as if it were new.")


def _in_store(suite: str, options: Options, session: Session) -> dict[str, dict[str, Holding]]:
    """What the store has, by machine and commit."""
    store = open_store(options.store, session)
    config = load_config(options.config, session)
    known = {run.machine for run in store.listing(suite)}
    if not known:
        if suites := {run.suite for run in store.listing()}:
            _report_unknown("suite", suite, suites, store.address, options, session)
        else:
            session.log.warning(f"{store.address} holds no runs yet, so every commit is planned.")
    held = {}
    for machine in comma_separated(options.machine, known):
        if known and machine not in known:
            where = f"Suite {suite} in {store.address}"
            _report_unknown("machine", machine, known, where, options, session)
        runs = benchmark_history(store, suite, machine, config, options.selection.branch)
        held[machine] = holdings(runs)
    return held


def _on_lnt(
    server: LntSuite, suite: str, options: Options, session: Session
) -> dict[str, dict[str, Holding]]:
    """What an LNT server has, by machine and commit."""
    known = server.machine_names()
    field = options.commit_field
    held: dict[str, dict[str, Holding]] = {}
    for machine in comma_separated(options.machine, known):
        if machine not in known:
            _report_unknown("machine", machine, known, f"LNT's suite {suite}", options, session)
            held[machine] = {}
            continue
        _, runs = server.runs(machine)
        if options.verbose:
            session.log.info(f"{server.url} has {plural(len(runs), 'run')} of {machine}")
        named = [run for run in runs if str(run.get(field) or "").strip()]
        if len(named) < len(runs):
            message = f"{len(runs) - len(named)} of LNT's runs of {machine} lack {field}"
            if not named:
                raise InputError(f"{message}, which is all of them; see --commit-field")
            session.log.warning(f"{message}, and are not counted.")
        texts = (str(run[field]).strip().lower() for run in server.distinct(named))
        counts = Counter(
            full_id(text) or session.repository.resolve(text) or text for text in texts
        )
        held[machine] = {commit: Holding(count) for commit, count in counts.items()}
    return held

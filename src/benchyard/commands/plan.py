"""List the commits that still need runs, the most urgent first."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from benchyard.analysis.changes.planning import Holding, Line, holdings, plan
from benchyard.errors import InputError
from benchyard.flows import options as kinds
from benchyard.flows.benchmarks.evidence import history_runs
from benchyard.flows.changes.selection import SelectionOptions, wanted_commits
from benchyard.flows.changes.work_items import read_items, write_items
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.options import option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import ConfigOptions, StoreOptions, config_of, store_of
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


@dataclass(frozen=True, kw_only=True)
class Options(ConfigOptions, SelectionOptions, StoreOptions):
    machine: tuple[str, ...] = option(
        kinds.lines, "", "The machines to plan for, split by lines or commas. Required."
    )
    suite: str | None = optional(str, f"The suite. By default `{DEFAULT_SUITE}`.")
    samples: int = option(kinds.at_least(1), "3", "Runs wanted of each commit.", metavar="N")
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
        kinds.boolean,
        "false",
        "Plan for a machine that has no runs yet, which is otherwise taken for a typo.",
    )
    output: str | None = optional(str, "Write the work items here instead.", metavar="FILE")
    quiet: bool = option(kinds.boolean, "false", "Leave out the table.", short="q")
    verbose: bool = option(kinds.boolean, "false", "List complete commits too.", short="v")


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
        return (item.as_json() for item in self.items if not self.is_written)

    def summary(self) -> str:
        rows = [(i.commit[:12], i.machine, str(len(i.samples)), i.reason) for i in self.items]
        return f"### {self.total}\n\n" + markdown.table(
            ("commit", "machine", "runs", "reason"), rows
        )


def execute(options: Options, session: Session) -> Planned:
    if not options.machine:
        raise InputError("name the machine to plan for, with --machine")
    suite = options.suite or options.test_suite
    if options.lnt_url and not suite:
        raise InputError("--lnt-url needs --test-suite, such as nts")
    suite = suite or DEFAULT_SUITE
    first = read_items(options.first) if options.first else []
    commits = wanted_commits(options, session, may_be_none=bool(options.first))
    held = (_on_lnt if options.lnt_url else _in_store)(suite, options, session)

    first = [item for item in first if item.machine in held and item.suite in (None, suite)]
    lines = plan(first, commits, options.samples, held)
    items = [item for line in lines if (item := line.item)]
    path = Path(options.output) if options.output and options.output != "-" else None
    if path := path or (session.place_for("benchyard-plan.jsonl") if session.is_action else None):
        write_items(items, path)
        session.set_output("plan-file", str(path))
    runs = [
        {"commit": i.commit, "machine": i.machine, "sample": n} for i in items for n in i.samples
    ]
    session.set_output("runs", str(len(runs)))
    session.set_output("matrix", json.dumps({"include": runs[:_LARGEST_MATRIX]}))

    planned = Planned(items, is_written=path is not None)
    if not options.quiet:
        session.log.info("\n".join((*_table(lines, len(held) > 1, options.verbose), planned.total)))
    return planned


def _table(lines: list[Line], with_machine: bool, verbose: bool) -> Iterator[str]:
    def state(line: Line) -> str:
        if line.item:
            return "partial" if line.holding.good else "no data"
        return "complete" if line.holding.good >= line.want else "given up"

    def action(line: Line) -> str:
        if line.item:
            return f"request {len(line.item.samples)}" + (f", {line.reason}" if line.reason else "")
        why = "it is broken" if line.holding.broken else "it has failed too often"
        return "ok" if state(line) == "complete" else f"none, {why}"

    counts = Counter(map(state, lines))
    names = ("no data", "partial", "complete", *(["given up"] if counts["given up"] else []))
    yield f"{len(lines)} wanted: {', '.join(f'{counts[name]} {name}' for name in names)}"
    rows = [
        (
            line.commit[:12],
            line.machine * with_machine,
            str(line.holding.good),
            str(line.want),
            action(line),
        )
        for line in lines
        if verbose or state(line) != "complete"
    ]
    if rows:
        yield terminal.table(("COMMIT", "MACHINE", "HAVE", "WANT", "ACTION"), rows)


def _machines(options: Options, known: Collection[str]) -> list[str]:
    """Commas part a list, unless they are part of a name that exists."""
    parts = (
        part for name in options.machine for part in ([name] if name in known else name.split(","))
    )
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def _missing(
    kind: str, name: str, known: Collection[str], where: str, options: Options, session: Session
) -> None:
    by_lower = {other.lower(): other for other in known}
    near = [by_lower[other] for other in get_close_matches(name.lower(), by_lower, 5, 0)]
    message = f"{where} has no {kind} {name}." + (
        f" The nearest are: {', '.join(near)}." if near else ""
    )
    if not options.allow_missing_machine:
        raise InputError(f"{message} If it is new, set --allow-missing-machine.")
    session.log.warning(f"{message} Planning as if it were new.")


def _in_store(suite: str, options: Options, session: Session) -> dict[str, dict[str, Holding]]:
    store, config = store_of(options, session), config_of(options, session)
    known = {run.machine for run in store.listing(suite)}
    suites = set() if known else {run.suite for run in store.listing()}
    if suites:
        _missing("suite", suite, suites, store.address, options, session)
    elif not known:
        session.log.warning(f"{store.address} holds no runs yet, so every commit is planned.")
    held = {}
    for machine in _machines(options, known):
        if known and machine not in known:
            _missing(
                "machine", machine, known, f"Suite {suite} in {store.address}", options, session
            )
        held[machine] = holdings(history_runs(store, suite, machine, config, options.branch))
    return held


def _on_lnt(suite: str, options: Options, session: Session) -> dict[str, dict[str, Holding]]:
    server = LntSuite.at(options.lnt_url or "", suite)
    known = server.machine_names()
    held: dict[str, dict[str, Holding]] = {}
    for machine in _machines(options, known):
        held[machine] = {}
        if machine not in known:
            _missing("machine", machine, known, f"LNT's suite {suite}", options, session)
            continue
        runs = server.runs(machine)[1]
        if options.verbose:
            session.log.info(f"{server.url} has {plural(len(runs), 'run')} of {machine}")
        named = [run for run in runs if str(run.get(options.commit_field) or "").strip()]
        if len(named) < len(runs):
            message = (
                f"{len(runs) - len(named)} of LNT's runs of {machine} lack {options.commit_field}"
            )
            if not named:
                raise InputError(f"{message}, which is all of them; see --commit-field")
            session.log.warning(f"{message}, and are not counted.")
        texts = (str(run[options.commit_field]).strip().lower() for run in server.distinct(named))
        counts = Counter(
            text if len(text) >= 40 else session.repository.resolve(text) or text for text in texts
        )
        held[machine] = {commit: Holding(count) for commit, count in counts.items()}
    return held

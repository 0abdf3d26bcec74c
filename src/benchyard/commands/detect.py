"""Find changes in the stored history, say what would narrow them, and keep their issues."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchyard.analysis.changes.detecting import Change, find_changes
from benchyard.analysis.changes.planning import confirming, holdings, narrowing
from benchyard.errors import BAD_NEWS, OK, InputError, ServiceError
from benchyard.flows import options as kinds
from benchyard.flows.benchmarks.evidence import describe_contents, history_runs
from benchyard.flows.benchmarks.publishing import ThresholdOptions, load_config
from benchyard.flows.changes.issues import Keeper
from benchyard.flows.changes.timeline import branch_line, read_timeline
from benchyard.flows.changes.work_items import write_items
from benchyard.flows.github import GitHubOptions, github_of
from benchyard.flows.options import option, optional
from benchyard.flows.querying import is_packed, tables_of
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import StoreOptions, store_of
from benchyard.flows.yardstick import Lines, detect_series
from benchyard.model.work import WorkItem
from benchyard.render import changes as render
from benchyard.render.words import plural
from benchyard.services.github.api import Forbidden

OUTPUTS = {
    "work-file": "The work items, for the `first` input of `plan`.",
    "changes": "How many changes there are.",
    "regressions": "How many of them are regressions that still stand.",
}


@dataclass(frozen=True, kw_only=True)
class Options(GitHubOptions, ThresholdOptions, StoreOptions):
    suite: str | None = optional(str, "Only this suite.")
    machine: tuple[str, ...] = option(
        kinds.lines, "", "Only these machines, split by lines or commas."
    )
    branch: str | None = optional(str, "The branch to follow, if not the default one.")
    last: int | None = optional(kinds.at_least(5), "Only the newest N runs of each.", metavar="N")
    narrow: str = option(
        kinds.one_of("all", "regressions"),
        "all",
        "Ask for runs that narrow `all` changes, or only standing `regressions`.",
    )
    probes: int = option(
        kinds.at_least(1),
        "1",
        "Commits to ask for at a time for each change. More take fewer rounds and more runs.",
        metavar="N",
    )
    output: str | None = optional(str, "Write the work items here.", metavar="FILE")
    issues: bool = option(
        kinds.boolean, "false", "Keep a GitHub issue for each regression.", action_default="true"
    )
    label: str = option(str, "benchyard", "The label of those issues.")
    fail_on_regression: bool = option(
        kinds.boolean, "true", "Fail while a regression stands.", action_default="false"
    )
    series: str | None = optional(
        str, "Find the changes in each line of a yardstick file.", metavar="FILE", only="cli"
    )


@dataclass
class Detected(Outcome):
    is_gate: bool
    changes: list[Change] = field(default_factory=list)
    work: dict[str, list[WorkItem]] = field(default_factory=dict)
    urls: dict[str, str] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.is_gate and any(c.is_regression for c in self.changes) else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        for change in self.changes:
            timeline, shifts = change.timeline, render.benchmarks(change)
            yield {
                "id": change.id,
                "suite": timeline.suite,
                "machine": timeline.machine,
                "direction": change.direction,
                "change": shifts[0].change,
                "z": min(change.shifts[0].z, 1000),
                "cause": "setup" if change.setups else "commit",
                "setups": change.setups,
                "good": timeline.commits[change.good],
                "bad": timeline.commits[change.bad],
                "commits": change.bad - change.good if timeline.is_whole else None,
                "culprit": change.culprit,
                "confidence": change.location.likeliest[1]
                if change.location and timeline.is_whole
                else None,
                "recovered": change.has_recovered,
                "series": [
                    {"name": s.item.name, "metric": s.item.metric, "unit": s.item.unit}
                    | {"before": s.before, "after": s.after, "change": s.change}
                    for s in change.shifts
                ],
                "work": [item.as_json() for item in self.work[change.id]],
                "issue": self.urls.get(change.id),
            }

    @property
    def _rows(self) -> list[tuple[Change, bool]]:
        return [(change, bool(self.work[change.id])) for change in self.changes]

    def text(self) -> str:
        return render.table(self._rows)

    def summary(self) -> str:
        return render.summary(self._rows)


def execute(options: Options, session: Session) -> Detected | Lines:
    if options.series:
        return detect_series(Path(options.series))
    config, store = load_config(options, session), store_of(options, session)
    github = github_of(options, session) if options.issues else None
    if not session.is_action:  # a schedule's first round finds no store yet
        store.require()
    machines = {part.strip() for name in options.machine for part in (name, *name.split(","))}
    listed = {(run.suite, run.machine) for run in store.listing(options.suite)}
    chosen = sorted(pair for pair in listed if not machines or pair[1] in machines)
    known = {machine for _, machine in listed}
    typos = {p.strip() for n in options.machine if n not in known for p in n.split(",")} - known
    if chosen and typos:
        session.log.warning(
            f"There are no runs of {', '.join(sorted(typos))}. {describe_contents(store)}"
        )
    if options.branch and session.repository.top and not session.repository.find(options.branch):
        raise InputError(f"there is no branch {options.branch}")
    if not chosen:
        message = f"{store.address} has no such runs. {describe_contents(store)}"
        if not session.is_action:
            raise InputError(message)
        session.log.warning(message)

    done, found = Detected(options.fail_on_regression), []
    doubts: list[WorkItem] = []
    for suite, machine in chosen:
        runs = history_runs(store, suite, machine, config, options.branch)
        line = branch_line(session.repository, options.branch, runs) if runs else []
        source = tables_of(store, session) if is_packed(store, runs) else store
        if not (timeline := read_timeline(source, runs, line, options.last)):
            continue
        session.log.info(
            f"Suite {suite} on {machine}: {len(timeline.columns)} series in "
            f"{plural(len(timeline.places), 'run')}"
        )
        if not timeline.is_whole:
            session.log.warning(
                "No clone here has these commits, so they are in order of time and no commit can "
                "be named. Run in the repository."
            )
        (changes, odd), held = find_changes(timeline, config), holdings(runs)
        found.append((timeline, changes))
        done.changes += changes
        done.work.update({change.id: narrowing(change, held, options.probes) for change in changes})
        doubts += confirming(timeline, odd, held)

    dismissed: set[str] = set()
    try:
        if github:
            keeper = Keeper(*github, options.label, config.dashboard, session)
            for timeline, changes in found:
                keeper.keep(timeline, changes, {name for name, items in done.work.items() if items})
            done.urls, dismissed = keeper.urls, keeper.dismissed
    except Forbidden as error:
        raise ServiceError(
            f"{error}. Set `issues: false`, or give the job\n  permissions:\n    issues: write"
        ) from None
    finally:  # the search goes on while GitHub's issues fail
        _hand_on(done, doubts, dismissed, options, session)
    return done


def _hand_on(
    done: Detected, doubts: list[WorkItem], dismissed: set[str], options: Options, session: Session
) -> None:
    """The largest regression first. One whose issue a person closed is not worth more runs."""
    wanted = sorted((c for c in done.changes if c.id not in dismissed), key=lambda c: -c.weight)
    items = [item for change in wanted if change.is_regression for item in done.work[change.id]]
    items += doubts
    if options.narrow == "all":
        items += [
            item for change in wanted if not change.is_regression for item in done.work[change.id]
        ]
    items = list({(item.suite, item.machine, item.commit): item for item in items}.values())
    path = Path(options.output) if options.output else None
    if path := path or (session.place_for("benchyard-work.jsonl") if session.is_action else None):
        write_items(items, path)
        session.set_output("work-file", str(path))
    if items:
        advice = f"they are in {path}" if path else "--output writes them, for `plan --first`"
        session.log.info(f"{plural(len(items), 'more run')} would tell more; {advice}")
    session.set_output("changes", str(len(done.changes)))
    session.set_output("regressions", str(sum(change.is_regression for change in done.changes)))

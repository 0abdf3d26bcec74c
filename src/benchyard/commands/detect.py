"""Find changes in the stored history, say what would narrow them, and keep their issues."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchyard.analysis.changes.detecting import Change, find_changes
from benchyard.analysis.changes.planning import confirming, holdings, narrowing
from benchyard.analysis.changes.steps import CERTAIN_Z
from benchyard.analysis.order import is_retired
from benchyard.errors import BAD_NEWS, OK, ServiceError
from benchyard.flows.caching import CacheOptions, memo_of, open_cache
from benchyard.flows.changes.histories import HistoryOptions, chosen_histories, timeline_of
from benchyard.flows.changes.issues import Keeper
from benchyard.flows.changes.work_items import write_items
from benchyard.flows.commits import branch_line, left_out
from benchyard.flows.github import github_of, repository_option
from benchyard.flows.options import (
    at_least,
    boolean,
    group,
    one_of,
    option,
    optional,
)
from benchyard.flows.session import Outcome, Session
from benchyard.flows.store_size import check_size
from benchyard.flows.stores import (
    SettingsOptions,
    cached_tables,
    load_settings,
    open_store,
    store_option,
)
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
class Options:
    store: str | None = store_option()
    settings: SettingsOptions = group(SettingsOptions)
    repository: str | None = repository_option()
    chosen: HistoryOptions = group(HistoryOptions)
    last: int | None = optional(
        at_least(5), "Only the newest N runs of each suite and machine.", metavar="N"
    )
    narrow: str = option(
        one_of("all", "regressions"),
        "all",
        "Ask for runs that narrow `all` changes, or only standing `regressions`.",
    )
    probes: int = option(
        at_least(1),
        "1",
        "Commits to ask for at a time for each change. More take fewer rounds and more runs.",
        metavar="N",
    )
    output: str | None = optional(str, "Write the work items here.", metavar="FILE")
    issues: bool = option(
        boolean, "false", "Keep a GitHub issue for each regression.", action_default="true"
    )
    label: str = option(str, "benchyard", "The label of those issues.")
    fail_on_regression: bool = option(
        boolean, "true", "Fail while a regression stands.", action_default="false"
    )
    caching: CacheOptions = group(CacheOptions)
    series: str | None = optional(
        str, "Find the changes in each line of a yardstick file.", metavar="FILE", only="cli"
    )


@dataclass
class Detected(Outcome):
    is_gate: bool
    changes: list[Change] = field(default_factory=list)
    work: dict[str, list[WorkItem]] = field(default_factory=dict)
    """The runs that would narrow each change, by its id."""
    doubts: list[WorkItem] = field(default_factory=list)
    """The runs that would tell a spike from a change."""
    urls: dict[str, str] = field(default_factory=dict)
    """Each change's issue, by its id."""
    notes: list[str] = field(default_factory=list)
    """What was left out, and why."""

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.is_gate and any(c.is_regression for c in self.changes) else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        for change in self.changes:
            timeline = change.timeline
            confidence = None
            if change.location and timeline.is_whole:
                _, confidence = change.location.likeliest
            series = [
                {
                    "name": shift.item.name,
                    "metric": shift.item.metric,
                    "unit": shift.item.unit,
                    "before": shift.before,
                    "after": shift.after,
                    "change": shift.change,
                    "state": change.state_of(shift),
                    "standing": shift.standing,
                    "now": None if shift.is_gone else shift.today.now,
                }
                for shift in change.shifts
            ]
            first = render.benchmarks(change)[0]
            yield {
                "id": change.id,
                "suite": timeline.suite,
                "machine": timeline.machine,
                "direction": change.direction,
                "change": first.change,
                "state": change.state,
                "standing": first.standing,
                "gradual": change.is_gradual,
                "z": min(change.shifts[0].z, CERTAIN_Z),
                "cause": "setup" if change.setups else "commit",
                "setups": change.setups,
                "good": timeline.commits[change.good],
                "bad": timeline.commits[change.bad],
                "commits": change.bad - change.good if timeline.is_whole else None,
                "culprit": change.culprit,
                "confidence": confidence,
                "recovered": change.state == "recovered",
                "series": series,
                "work": [item.as_json() for item in self.work[change.id]],
                "issue": self.urls.get(change.id),
            }

    @property
    def narrowing(self) -> set[str]:
        """The ids of the changes that more runs can narrow."""
        return {change_id for change_id, items in self.work.items() if items}

    def text(self) -> str:
        return render.table(self.changes, self.narrowing)

    def summary(self) -> str:
        return render.summary(self.changes, self.narrowing, self.notes)


def execute(options: Options, session: Session) -> Detected | Lines:
    if options.series:
        return detect_series(Path(options.series))
    config = load_settings(options.settings, session)
    store = open_store(options.store, session)
    github = github_of(options.repository, session) if options.issues else None
    if not session.is_action:  # a schedule's first round finds no store yet
        store.require()

    done = Detected(options.fail_on_regression)
    found = []
    histories = chosen_histories(store, options.chosen, config, session)
    newest_time = max((run.commit_time for runs in histories for run in runs), default=0)
    cache = open_cache(options.caching, store, session)
    tables = cached_tables(store, histories, cache, session)
    for runs in histories:
        line = branch_line(options.chosen.branch, runs, session.repository)
        timeline = timeline_of(store, runs, line, options.last, session, tables)
        if note := left_out(runs, line, session.repository):
            session.log.warning(note)
            done.notes.append(note)
        if not timeline:
            continue
        timeline = replace(timeline, is_retired=is_retired(runs, newest_time))
        with (
            session.bars.task("Looking for changes"),
            memo_of(cache, timeline.suite, timeline.machine, options.last) as memo,
        ):
            changes, odd = find_changes(timeline, config, memo)
        held = holdings(runs)
        found.append((timeline, changes))
        done.changes += changes
        done.work.update({change.id: narrowing(change, held, options.probes) for change in changes})
        done.doubts += confirming(timeline, odd, held)
    check_size(store, session)

    dismissed: set[str] = set()
    try:
        if github:
            keeper = Keeper(*github, options.label, config.dashboard, session)
            keeper.keep(found, done.narrowing)
            done.urls = keeper.urls
            dismissed = keeper.dismissed
    except Forbidden as error:
        raise ServiceError(
            f"{error}. Set `issues: false`, or give the job\n  permissions:\n    issues: write"
        ) from None
    finally:  # the search goes on while GitHub's issues fail
        _hand_on(_work_items(done, dismissed, options.narrow), options.output, session)
        session.set_output("changes", str(len(done.changes)))
        regressions = [change for change in done.changes if change.is_regression]
        session.set_output("regressions", str(len(regressions)))
    return done


def _work_items(done: Detected, dismissed: set[str], narrow: str) -> list[WorkItem]:
    """The runs to ask for, those of the largest regression first.

    A change whose issue a person closed is not worth more runs.
    """
    wanted = [change for change in done.changes if change.id not in dismissed]
    wanted.sort(key=lambda change: -change.weight)
    items = [item for change in wanted if change.is_regression for item in done.work[change.id]]
    items += done.doubts
    if narrow == "all":
        others = [change for change in wanted if not change.is_regression]
        items += [item for change in others for item in done.work[change.id]]
    return list({(item.suite, item.machine, item.commit): item for item in items}.values())


def _hand_on(items: list[WorkItem], output: str | None, session: Session) -> None:
    path = session.output_file(output, "benchyard-work.jsonl")
    if path:
        write_items(items, path)
        session.set_output("work-file", str(path))
    if items:
        advice = f"they are in {path}" if path else "--output writes them, for `plan --first`"
        session.log.info(f"{plural(len(items), 'more run')} would tell more; {advice}")

"""Compare the branch with a tag, by default its newest release, from the stored runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchyard.analysis.changes.detecting import find_changes
from benchyard.analysis.changes.releases import Release, is_between
from benchyard.analysis.changes.since import Comparison, differences
from benchyard.analysis.order import is_usable, place
from benchyard.errors import BAD_NEWS, OK, InputError
from benchyard.flows.caching import CacheOptions, open_cache
from benchyard.flows.changes.histories import HistoryOptions, chosen_histories, timeline_of
from benchyard.flows.changes.releases import Releases
from benchyard.flows.commits import branch_line, left_out
from benchyard.flows.options import boolean, group, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import (
    SettingsOptions,
    cached_tables,
    existing_store,
    load_settings,
    store_option,
)
from benchyard.model.run import StoredRun
from benchyard.render import since as render
from benchyard.render.words import plural
from benchyard.store import Store

_EARLIER_RUNS = 1000  # before the tag, that are read for its level, its noise and its steps
_SHORT_ID = 7  # digits
_TAGS_SUGGESTED = 3


@dataclass(frozen=True, kw_only=True)
class Options:
    tag: str | None = optional(
        str, "A tag, branch or commit. By default the newest release.", positional=True
    )
    store: str | None = store_option()
    settings: SettingsOptions = group(SettingsOptions)
    chosen: HistoryOptions = group(HistoryOptions)
    caching: CacheOptions = group(CacheOptions)
    head: str | None = optional(
        str, "Compare up to this tag or commit, and not to the branch's newest.", metavar="REF"
    )
    markdown: bool = option(boolean, "false", "Print Markdown for release notes.")
    fail_on_regression: bool = option(boolean, "true", "Fail if a benchmark is worse.")


@dataclass(frozen=True)
class Compared(Outcome):
    comparisons: list[Comparison]
    options: Options
    dashboard: str | None
    left_out: list[str]
    """A sentence for each suite and machine that could not be compared."""

    @property
    def exit_code(self) -> int:
        is_worse = any(row.verdict == "regressed" for each in self.comparisons for row in each.rows)
        return BAD_NEWS if is_worse and self.options.fail_on_regression else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        for each in self.comparisons:
            for row in each.rows:
                yield {
                    "suite": each.timeline.suite,
                    "machine": each.timeline.machine,
                    "tag": each.base.name,
                    "base_commit": each.base.commit,
                    "head_commit": each.head.commit,
                    **{name: getattr(row.item, name) for name in ("name", "metric", "unit")},
                    "better": row.item.better,
                    **{name: getattr(row, name) for name in render.FIELDS},
                }

    def text(self) -> str:
        if self.options.markdown:
            return render.notes(self.comparisons, self.dashboard, self.left_out).rstrip("\n")
        return render.table(self.comparisons)


@dataclass(frozen=True)
class _History:
    """One suite on one machine, as far as a listing tells."""

    runs: Sequence[StoredRun]
    line: Sequence[str]
    places: list[int]
    """Of the usable runs on the line, in order."""
    releases: Releases


def execute(options: Options, session: Session) -> Compared:
    config = load_settings(options.settings, session)
    store = existing_store(options.store, session)
    repository = session.repository
    if not repository.top:
        raise InputError(f"tags are read from a clone, and {repository.folder} is not in one")
    listed = chosen_histories(store, options.chosen, config, session)
    histories = [history for runs in listed if (history := _placed(runs, options, session))]
    if not histories:
        raise InputError(
            f"{store.address} has no usable run of a commit of this branch. Run in the repository "
            "that was measured, and name another branch than its default one with --branch."
        )
    tag = options.tag or _newest_release(histories, options, session)

    tables = cached_tables(store, listed, open_cache(options.caching, store, session), session)
    comparisons = []
    uncompared = []
    for history in histories:
        base, head = _named(tag, history, session), _head(history, options, session)
        if base.place >= head.place:
            raise InputError(
                f"{head.name} has no more of the branch's commits than {tag}; name an earlier tag, "
                "or the branch that they are on with --branch"
            )
        _tell_of_own_runs(base, history, store, session)
        if not is_between(base, head, history.places):
            uncompared.append(_why_not(history, base))
            session.log.warning(uncompared[-1])
            continue
        last = sum(each > base.place for each in history.places) + _EARLIER_RUNS
        if timeline := timeline_of(store, history.runs, history.line, last, session, tables):
            changes, _ = find_changes(timeline, config)
            [rows] = differences(timeline, changes, config, [base.place], head.place)
            comparisons.append(Comparison(timeline, base, head, rows))
    if not comparisons:
        raise InputError(
            f"no suite has runs both up to {tag} and after it. Name another tag, or measure the "
            "commits that lack runs; `benchyard plan` lists them."
        )
    return Compared(comparisons, options, config.dashboard, uncompared)


def _placed(runs: Sequence[StoredRun], options: Options, session: Session) -> _History | None:
    """Puts runs on their branch's line. Returns None, with a warning, if none is on it."""
    line = branch_line(options.chosen.branch, runs, session.repository)
    placed = place([run for run in runs if is_usable(run)], line)
    if not placed.is_whole:
        session.log.warning(f"Left out {_name(runs)}, which has no usable run on this branch.")
        return None
    if note := left_out(runs, line, session.repository):
        session.log.warning(note)
    places = [placed.places[run.commit] for run in placed.runs]
    return _History(runs, line, places, Releases(list(placed.places), session.repository))


def _name(runs: Sequence[StoredRun]) -> str:
    return f"suite {runs[0].suite} on {runs[0].machine}"


def _why_not(history: _History, base: Release) -> str:
    when = "up to" if base.place < history.places[0] else "after"
    return f"Left out {_name(history.runs)}, which has no run {when} {base.name}."


def _tell_of_own_runs(base: Release, history: _History, store: Store, session: Session) -> None:
    """Warns if a tag's commit has only runs that were recorded for a tag, which are no history."""
    if any(run.commit == base.commit for run in history.runs):
        return
    of_tags = store.listing(history.runs[0].suite, history.runs[0].machine, "tag")
    if count := sum(run.commit == base.commit for run in of_tags):
        session.log.warning(
            f"Left out {plural(count, 'run')} of {_name(history.runs)} for the tag {base.name} "
            "itself, since only a branch's runs are history. `benchyard plan` can have that "
            "commit measured for the branch."
        )


def _head(history: _History, options: Options, session: Session) -> Release:
    if options.head:
        return _named(options.head, history, session)
    return history.releases.tip(options.chosen.branch or session.default_branch or "HEAD")


def _named(name: str, history: _History, session: Session) -> Release:
    """The tag, branch or commit that a user named, with its place."""
    repository = session.repository
    commit = repository.tags.get(name) or repository.find(name)
    if not commit and len(name) >= _SHORT_ID:  # a shallow checkout knows no short id
        commit = next((each for each in history.line if each.startswith(name.lower())), None)
    if not commit:
        newest = [release.name for release in history.releases.all()[:_TAGS_SUGGESTED]]
        advice = f"The newest releases are {', '.join(newest)}." if newest else ""
        raise InputError(
            f"there is no tag, branch or commit {name}; check it, or `git fetch --tags`. {advice}"
        )
    if not (release := history.releases.placed(name, commit)):
        raise InputError(f"{name} shares no history with the branch; name one of its commits")
    return release


def _newest_release(histories: Sequence[_History], options: Options, session: Session) -> str:
    """The newest release that some suite has runs on both sides of. Newer ones are told of."""
    heads = [_head(history, options, session) for history in histories]
    latest = max(range(len(histories)), key=lambda number: histories[number].places[-1])
    end = heads[latest]
    releases = [each for each in histories[latest].releases.all() if each.place < end.place]
    if not releases:
        raise InputError(
            f"no tag such as v1.2.3 comes before {end.name}. Name a tag or a commit, "
            "or `git fetch --tags`."
        )
    for release in releases:
        for history, head in zip(histories, heads, strict=True):
            base = history.releases.placed(release.name, release.commit)
            if base and is_between(base, head, history.places):
                if release is not releases[0]:
                    session.log.warning(
                        f"No run is newer than {releases[0].name}, so this compares with "
                        f"{release.name}."
                    )
                return release.name
    return releases[0].name

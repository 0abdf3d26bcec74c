"""Build a static site of a store's benchmarks and tests."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchyard.analysis.order import in_commit_order, place
from benchyard.errors import ServiceError
from benchyard.flows.commits import branch_line
from benchyard.flows.dashboard.series import described, read_series
from benchyard.flows.options import at_least, boolean, group, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import (
    SettingsOptions,
    is_history,
    load_settings,
    open_store,
    open_tables,
    store_option,
)
from benchyard.flows.testruns import tables as test_tables
from benchyard.git.command import GitError, git_text
from benchyard.model.config import Config
from benchyard.model.run import StoredRun
from benchyard.render.dashboard import data
from benchyard.render.dashboard.files import Site
from benchyard.render.dashboard.links import page_of
from benchyard.render.words import plural
from benchyard.store.tables import Tables
from benchyard.store.testruns import TestStore

OUTPUTS = {"path": "The folder of the site."}

_FIRST_ROWS, _MOST_FINDINGS = 1000, 100  # on the first page, which keeps it small


@dataclass(frozen=True, kw_only=True)
class Options:
    store: str | None = store_option()
    settings: SettingsOptions = group(SettingsOptions)
    out: str = option(str, "benchyard-site", "The folder for the site.", metavar="DIR")
    title: str | None = optional(str, "The site's heading. By default the repository's name.")
    repository_url: str | None = optional(
        str, "What commits link to. By default the job's repository, or the runs'.", metavar="URL"
    )
    branch: str | None = optional(str, "The branch to follow, if not the default one.")
    test_runs: int = option(at_least(1), "100", "How many runs a test page covers.", metavar="N")
    pack: bool = option(
        boolean,
        "false",
        "First bring the packs of a folder or S3 store up to date.",
        action_default="true",
    )


@dataclass
class Built(Outcome):
    path: Path = Path()
    tracks: dict[str, dict[str, Any]] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list)
    tests: list[dict[str, Any]] = field(default_factory=list)
    run_url: str = ""

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield {
            "path": str(self.path),
            "benchmarks": len({row["id"] for row in self.rows}),
            "findings": len(self.findings),
            "test_suites": len(self.tests),
        }

    def text(self) -> str:
        line = next(self.json_lines())
        counts = plural(line["benchmarks"], "benchmark"), plural(len(self.tests), "test suite")
        return f"Built a site of {' and '.join(counts)}: {self.path.absolute().as_uri()}"


def execute(options: Options, session: Session) -> Built:
    config = load_settings(options.settings, session)
    store = open_store(options.store, session)
    if not session.is_action:  # a workflow's first run finds no store yet
        store.require()
    if options.pack and not store.backend.is_git and store.backend.exists():
        try:
            open_tables(store, session).packs.renew()
        except ServiceError as error:
            session.log.warning(f"{error}\nThe site is built without new packs; see `pack`.")
    tables, built = open_tables(store, session, memory=500 << 20), Built()

    def by_suite(listed: Sequence[StoredRun]) -> dict[str, list[StoredRun]]:
        found: dict[str, list[StoredRun]] = {}
        for run in listed:
            if is_history(run, config, options.branch):
                found.setdefault(run.suite, []).append(run)
        return dict(sorted(found.items()))

    with closing(Site(Path(options.out))) as site:
        for runs in by_suite(store.listing()).values():
            line = branch_line(options.branch, runs, session.repository)
            _add_suite(runs, line, site, built, tables, config, session)
        for suite, runs in by_suite(TestStore(store.backend).listing()).items():
            line = branch_line(options.branch, runs, session.repository)
            runs = place(runs, line).runs[-options.test_runs :]
            page = data.test_page(test_tables.read(tables.narrow((), runs), runs))
            site.add(f"tests/{data.suite_id(suite)}", page)
            brief = {name: page[name] for name in ("suite", "failingCount", "flakyCount")}
            built.tests.append({"id": data.suite_id(suite), **brief, "last": page["runs"][-1]})
            built.run_url = page["runs"][-1]["url"] or built.run_url
        site.add("home", _home(built, options, config, session))
        if built.rows[_FIRST_ROWS:]:
            site.add("more", built.rows[_FIRST_ROWS:])
        built.path = site.finish()
    session.set_output("path", options.out)
    return built


def _add_suite(
    runs: list[StoredRun],
    line: list[str],
    site: Site,
    built: Built,
    tables: Tables,
    config: Config,
    session: Session,
) -> None:
    suite = runs[0].suite
    own = {
        machine: place([run for run in runs if run.machine == machine], line).runs
        for machine in sorted({run.machine for run in runs})
    }
    shown = in_commit_order([run for some in own.values() for run in some], line)
    times = {run.commit: run.commit_time for run in shown}
    places = {commit: number for number, commit in enumerate(times)}
    subjects = _subjects(line[0], session) if line else {}
    site.add(
        f"commits/{data.suite_id(suite)}",
        [(commit, when, subjects.get(commit, "")[:100]) for commit, when in times.items()],
    )
    for machine, some in own.items():
        session.log.info(f"Suite {suite} on {machine}: {plural(len(some), 'run')}")
        track = data.MachineHistory(suite, machine, some, places)
        every, changes = read_series(track, line, tables, config)
        about = described(track, tables)
        site.add(f"runs/{track.id}", about)
        built.run_url = next(filter(None, about["urls"][::-1]), built.run_url)
        mains: dict[str, data.Series] = {}
        for series in every:
            site.add(f"benchmarks/{page_of(suite, series.kind.name)}", data.page(track, series))
            mains.setdefault(series.kind.name, series)
        leading = list(mains.values())
        site.add(f"columns/{track.id}", data.columns(track, leading))
        for number, rows in enumerate(data.by_run(leading)):
            site.add(f"values/{track.id}-{number}", rows)
        last_whole = max((n for n, run in enumerate(some) if run.outcome == "ok"), default=0)
        built.rows += (data.overview(track, series, last_whole) for series in leading)
        built.findings += (data.finding(track, change, times) for change in changes)
        built.tracks[track.id] = {
            "suite": suite,
            "suiteId": data.suite_id(suite),
            "machine": machine,
            "runs": len(some),
            "last": (some[-1].commit, some[-1].commit_time, some[-1].outcome),
        }


def _subjects(tip: str, session: Session) -> dict[str, str]:
    log = ("log", "--first-parent", "--no-show-signature", "-z", "--format=%H %s", tip)
    try:
        text = git_text(session.repository.folder, *log)
    except GitError:  # a shallow checkout
        return {}
    return {entry.partition(" ")[0]: entry.partition(" ")[2] for entry in text.split("\0")}


def _home(built: Built, options: Options, config: Config, session: Session) -> dict[str, Any]:
    job = session.job
    url = options.repository_url or (f"{job.server_url}/{job.repository}" if job else "")
    if not url and (found := re.match(r"(.+)/actions/runs/", built.run_url)):
        url = found[1]
    top = session.repository.top
    newest = sorted(built.findings, key=lambda finding: -finding["time"])
    standing = [finding for finding in newest if finding["kind"] == "regressed"]
    others = [finding for finding in newest if finding["kind"] != "regressed"]
    built.rows.sort(key=lambda row: (row["gone"], row["name"].casefold()))
    return {
        "title": options.title or "/".join(url.rstrip("/").split("/")[3:]) or (top and top.name),
        "repository": url.rstrip("/"),
        "built": int(time.time()),
        "threshold": config.threshold,
        "runsToAFile": data.RUNS_TO_A_FILE,
        "tracks": built.tracks,
        "regressions": standing[:_MOST_FINDINGS],
        "regressionCount": len(standing),
        "others": others[:_MOST_FINDINGS],
        "rows": built.rows[:_FIRST_ROWS],
        "rowCount": len(built.rows),
        "tests": built.tests,
    }

"""Fills the dashboard's files from a store: each suite's pages, and then the first page."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.releases import is_between
from benchyard.analysis.changes.since import Comparison, differences
from benchyard.analysis.changes.timeline import Timeline
from benchyard.analysis.order import in_commit_order, is_retired, place
from benchyard.flows.changes.releases import Releases
from benchyard.flows.commits import branch_line, left_out
from benchyard.flows.dashboard.series import describe_runs, read_series
from benchyard.flows.session import Session
from benchyard.git.command import GitError, git_text
from benchyard.model.cases import TestRun
from benchyard.model.config import Config
from benchyard.model.run import StoredRun
from benchyard.render.dashboard import data, findings, testruns
from benchyard.render.dashboard.files import Site
from benchyard.render.dashboard.links import page_of
from benchyard.render.dashboard.releases import release_page
from benchyard.render.words import plural
from benchyard.store.tables import Tables

# These keep the first page small.
_FIRST_ROWS = 1000
_MOST_FINDINGS = 100

_MOST_RELEASES = 10
_LONGEST_SUBJECT = 100


@dataclass
class Overview:
    """What the first page lists."""

    histories: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each suite on each machine, by its id."""
    rows: list[dict[str, Any]] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list)
    tests: list[dict[str, Any]] = field(default_factory=list)


class SiteBuilder:
    """Adds pages to a site, and gathers what the first page will say of them."""

    def __init__(self, site: Site, tables: Tables, config: Config, session: Session) -> None:
        self._site = site
        self._tables = tables
        self._config = config
        self._session = session
        self._run_url = ""
        """Of some run, to find the repository by."""
        self._branch_name = ""
        self.overview = Overview()

    def add_benchmarks(self, suites: Collection[Sequence[StoredRun]], branch: str | None) -> None:
        """Adds the runs of each suite, along a branch or the default one."""
        self._branch_name = branch or self._session.default_branch or "HEAD"
        newest_time = max((run.commit_time for runs in suites for run in runs), default=0)
        for runs in suites:
            self._add_suite(runs, branch_line(branch, runs, self._session.repository), newest_time)

    def _add_suite(self, runs: Sequence[StoredRun], line: Sequence[str], newest_time: int) -> None:
        """Adds one suite's runs. `line` is their branch's commits, newest first."""
        suite = runs[0].suite
        stored: dict[str, list[StoredRun]] = {}
        for run in runs:
            stored.setdefault(run.machine, []).append(run)
        by_machine = {machine: place(stored[machine], line).runs for machine in sorted(stored)}
        shown = in_commit_order([run for own in by_machine.values() for run in own], line)
        times = {run.commit: run.commit_time for run in shown}
        subjects = self._subjects(line[0]) if line else {}
        commits = [(commit, when, subjects.get(commit, "")) for commit, when in times.items()]
        self._site.add(f"commits/{data.suite_id(suite)}", commits)

        places = {commit: number for number, commit in enumerate(times)}
        for machine, own in by_machine.items():
            self._session.log.info(f"Suite {suite} on {machine}: {plural(len(own), 'run')}")
            history = data.MachineHistory(suite, machine, own, places, is_retired(own, newest_time))
            self._add_history(history, line, times)
            if note := left_out(stored[machine], line, self._session.repository):
                self._session.log.warning(note)
                self.overview.histories[history.id].update(
                    leftOut=len(stored[machine]) - len(own), whyLeftOut=note
                )

    def _add_history(
        self, history: data.MachineHistory, line: Sequence[str], times: Mapping[str, int]
    ) -> None:
        all_series, timeline, changes = read_series(history, line, self._tables, self._config)
        about = describe_runs(history, self._tables)
        self._site.add(f"runs/{history.id}", about)
        self._run_url = next(filter(None, reversed(about["urls"])), self._run_url)

        main_by_name: dict[str, data.Series] = {}
        for series in all_series:
            page = page_of(history.suite, series.kind.name)
            self._site.add(f"benchmarks/{page}", data.page(history, series, findings.marks(series)))
            main_by_name.setdefault(series.kind.name, series)
        mains = list(main_by_name.values())
        self._site.add(f"columns/{history.id}", data.columns(history, mains))
        for number, rows in enumerate(data.by_run(mains)):
            self._site.add(f"values/{history.id}-{number}", rows)

        whole_runs = (number for number, run in enumerate(history.runs) if run.outcome == "ok")
        last_whole = max(whole_runs, default=0)
        newest = history.runs[-1]
        self.overview.rows += (findings.overview(history, series, last_whole) for series in mains)
        for change in changes:
            named = findings.benchmarks(history, change)
            self.overview.findings.append(findings.finding(history, change, named, times))
            if len(named) > findings.MOST_NAMED:
                self._site.add(f"findings/{change.id}", named)
        self.overview.histories[history.id] = {
            "suite": history.suite,
            "suiteId": data.suite_id(history.suite),
            "machine": history.machine,
            "runs": len(history.runs),
            "leftOut": 0,
            "releases": self._add_releases(history, timeline, changes) if timeline else [],
            "retired": history.is_retired,
            "last": (newest.commit, newest.commit_time, newest.outcome),
        }

    def _add_releases(
        self, history: data.MachineHistory, timeline: Timeline, changes: Sequence[Change]
    ) -> list[str]:
        """Adds a comparison with each of the newest releases, and returns their names."""
        if not timeline.is_whole:
            return []
        releases = Releases(timeline.commits, self._session.repository)
        head = releases.tip(self._branch_name)
        bases = [base for base in releases.all() if is_between(base, head, timeline.places)]
        bases = bases[:_MOST_RELEASES]
        if not bases:
            return []
        found = differences(timeline, changes, self._config, [b.place for b in bases], head.place)
        for number, (base, rows) in enumerate(zip(bases, found, strict=True)):
            page = release_page(Comparison(timeline, base, head, rows), self._config.dashboard)
            self._site.add(f"releases/{history.id}-{number}", page)
        return [base.name for base in bases]

    def _subjects(self, tip: str) -> dict[str, str]:
        """The first line of each commit's message, from `tip` back."""
        log = ("log", "--no-show-signature", "-z", "--format=%H %s", tip)
        try:
            text = git_text(self._session.repository.folder, *log)
        except GitError:  # a shallow checkout
            return {}
        entries = (entry.partition(" ") for entry in text.split("\0"))
        return {commit: subject[:_LONGEST_SUBJECT] for commit, _, subject in entries}

    def add_tests(self, suite: str, runs: Sequence[TestRun]) -> None:
        """Adds one suite's test runs, which come oldest first."""
        page = testruns.test_page(runs)
        newest = page["runs"][-1]
        self._site.add(f"tests/{data.suite_id(suite)}", page)
        brief = {name: page[name] for name in ("suite", "failingCount", "flakyCount")}
        self.overview.tests.append({"id": data.suite_id(suite), **brief, "last": newest})
        self._run_url = newest["url"] or self._run_url

    def add_first_page(self, title: str | None, repository_url: str | None) -> None:
        """Adds the overview of all that was added before."""
        url = (repository_url or self._repository_url()).rstrip("/")
        overview = self.overview
        rows = sorted(overview.rows, key=lambda row: (row["gone"], row["name"].casefold()))
        newest = sorted(overview.findings, key=lambda finding: -finding["time"])
        standing = [finding for finding in newest if finding["kind"] == "regressed"]
        standing.sort(key=lambda finding: -finding["size"])
        others = [finding for finding in newest if finding["kind"] != "regressed"]
        home = {
            "title": title or self._repository_name(url),
            "repository": url,
            "built": int(time.time()),
            "threshold": self._config.threshold,
            "runsToAFile": data.RUNS_TO_A_FILE,
            "tracks": overview.histories,
            "regressions": standing[:_MOST_FINDINGS],
            "regressionCount": len(standing),
            "others": others[:_MOST_FINDINGS],
            "rows": rows[:_FIRST_ROWS],
            "rowCount": len(rows),
            "tests": overview.tests,
        }
        self._site.add("home", home)
        if later_rows := rows[_FIRST_ROWS:]:
            self._site.add("more", later_rows)

    def _repository_url(self) -> str:
        """The job's repository, or else the one that a stored run was made in."""
        if job := self._session.job:
            return f"{job.server_url}/{job.repository}"
        found = re.match(r"(.+)/actions/runs/", self._run_url)
        return found[1] if found else ""

    def _repository_name(self, url: str) -> str | None:
        """The URL's path, such as `owner/name`, or else the name of the checkout's folder."""
        if path := url.partition("://")[2].partition("/")[2]:
            return path
        top = self._session.repository.top
        return top.name if top else None

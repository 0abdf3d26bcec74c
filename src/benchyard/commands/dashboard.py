"""Build a static site of a store's benchmarks and tests."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchyard.analysis.order import place
from benchyard.analysis.testruns.flakiness import troubled
from benchyard.errors import ServiceError
from benchyard.flows.caching import CacheOptions, open_cache
from benchyard.flows.commits import branch_line
from benchyard.flows.dashboard.building import Overview, SiteBuilder
from benchyard.flows.options import at_least, boolean, group, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.store_size import check_size
from benchyard.flows.stores import (
    SettingsOptions,
    is_history,
    load_settings,
    open_store,
    open_tables,
    store_option,
)
from benchyard.flows.testruns import tables as test_tables
from benchyard.flows.testruns.history import watching
from benchyard.model.run import StoredRun
from benchyard.render.dashboard.files import Site
from benchyard.render.words import plural
from benchyard.store.testruns import TestStore

OUTPUTS = {"path": "The folder of the site."}

_MEMORY_FOR_SQL = 500 << 20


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
    caching: CacheOptions = group(CacheOptions)


@dataclass(frozen=True)
class Built(Outcome):
    path: Path
    overview: Overview

    @property
    def _benchmarks(self) -> int:
        """How many there are. One that runs on several machines has a row for each."""
        return len({row["id"] for row in self.overview.rows})

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield {
            "path": str(self.path),
            "benchmarks": self._benchmarks,
            "findings": len(self.overview.findings),
            "test_suites": len(self.overview.tests),
        }

    def text(self) -> str:
        benchmarks = plural(self._benchmarks, "benchmark")
        suites = plural(len(self.overview.tests), "test suite")
        return f"Built a site of {benchmarks} and {suites}: {self.path.absolute().as_uri()}"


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
    cache = open_cache(options.caching, store, session)
    tables = open_tables(store, session, _MEMORY_FOR_SQL, cache)

    def by_suite(listed: Sequence[StoredRun]) -> dict[str, list[StoredRun]]:
        found: dict[str, list[StoredRun]] = {}
        for run in listed:
            if is_history(run, config, options.branch):
                found.setdefault(run.suite, []).append(run)
        return dict(sorted(found.items()))

    with closing(Site(Path(options.out))) as site, session.bars.task("Building the site"):
        builder = SiteBuilder(site, tables, config, session)
        builder.add_benchmarks(by_suite(store.listing()).values(), options.branch)
        for suite, runs in by_suite(TestStore(store.backend).listing()).items():
            line = branch_line(options.branch, runs, session.repository)
            newest = place(runs, line).runs[-options.test_runs :]
            read = test_tables.read(tables.narrow((), newest), newest)
            builder.add_tests(suite, watching(read, troubled(read), store))
        builder.add_first_page(options.title, options.repository_url)
        path = site.finish()
    session.set_output("path", options.out)
    check_size(store, session)
    return Built(path, builder.overview)

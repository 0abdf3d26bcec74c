"""The options of `tests`. `ReportOptions` is the part that `collect` shares."""

from dataclasses import dataclass

from benchyard.flows import options as kinds
from benchyard.flows.archives import ArchiveOptions
from benchyard.flows.identity import IdentityOptions
from benchyard.flows.options import option, optional
from benchyard.flows.querying import OnClickHouse
from benchyard.flows.stores import ACTION_STORE, ConfigOptions, StoreOptions

MOST_CASES_IN_GIT = 20_000


@dataclass(frozen=True, kw_only=True)
class ReportOptions(ArchiveOptions, ConfigOptions, IdentityOptions, StoreOptions):
    store: str | None = optional(
        str,
        "Where test runs are kept, as for benchmarks. Without it the CLI keeps none.",
        action_default=ACTION_STORE,
    )
    record: str = option(
        kinds.when,
        "auto",
        "`auto` stores every run, but in a git store only those that make history. Or "
        "`always`, or `never`.",
    )
    keep: str = option(
        kinds.one_of("auto", "all", "summary"),
        "auto",
        "Store `all` cases, or only a `summary`. `auto` is all, but in git only up to "
        f"{MOST_CASES_IN_GIT:,}.",
    )
    base: str | None = optional(
        str,
        "Compare with this commit. By default the pull request's base, or the parent.",
        metavar="SHA",
    )
    last: int = option(
        kinds.at_least(1), "30", "How many stored runs make the history.", metavar="N"
    )
    merge_repeats: bool = option(
        kinds.boolean,
        "false",
        "Entries with one name in a suite are attempts, as Gradle and gotestsum write them.",
    )
    comment: str = option(
        kinds.when,
        "auto",
        "`auto` comments once a test fails. Or `always`, or `never`.",
        metavar="WHEN",
        only="action",
    )
    check_run: bool = option(
        kinds.boolean, "true", "Create a check run, with annotations.", only="action"
    )
    max_report_size: int = option(kinds.size, "4GiB", "The largest report to read.", metavar="SIZE")


@dataclass(frozen=True, kw_only=True)
class Options(OnClickHouse, ReportOptions):
    LEFT_OUT = ("machine",)

    paths: tuple[str, ...] = option(
        kinds.lines,
        "",
        "Reports, folders, globs or zip archives, split by lines or commas.",
        metavar="PATH",
        positional=True,
    )
    history: bool = option(
        kinds.boolean,
        "false",
        "Instead of reading reports, list the failing, flakiest and slowest tests.",
    )
    baseline: str | None = optional(
        str, "With `candidate`: set two configurations side by side.", metavar="NAME"
    )
    candidate: str | None = optional(
        str, "A configuration of `fetch`, or a folder's name.", metavar="NAME"
    )
    fail_on_failure: bool = option(
        kinds.boolean, "true", "Fail when a test failed or a report is not whole."
    )
    fail_on_flaky: bool = option(
        kinds.boolean, "true", "Fail also for a test that history knows to be flaky."
    )
    allow_empty: bool = option(
        kinds.boolean, "false", "A report with no tests, or none at all, is no error."
    )

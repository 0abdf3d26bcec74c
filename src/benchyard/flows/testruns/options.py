"""The groups of options that `tests` shares with `collect`."""

from dataclasses import dataclass

from benchyard.flows.archives import ArchiveOptions
from benchyard.flows.identity import IdentityOptions
from benchyard.flows.options import at_least, boolean, group, one_of, option, optional, size, when
from benchyard.flows.stores import ACTION_STORE, config_option

MOST_CASES_IN_GIT = 20_000


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    """Which test runs are stored, and how much of each."""

    record: str = option(
        when,
        "auto",
        "`auto` stores every run, but in a git store only those that make history. Or "
        "`always`, or `never`.",
    )
    keep: str = option(
        one_of("auto", "all", "summary"),
        "auto",
        "Store `all` cases, or only a `summary`. `auto` is all, but in git only up to "
        f"{MOST_CASES_IN_GIT:,}.",
    )


@dataclass(frozen=True, kw_only=True)
class HistoryOptions:
    """Which stored runs a test run is compared with."""

    base: str | None = optional(
        str,
        "Compare with this commit. By default the pull request's base, or the parent.",
        metavar="SHA",
    )
    last: int = option(at_least(1), "30", "How many stored runs make the history.", metavar="N")


@dataclass(frozen=True, kw_only=True)
class PublishOptions:
    """What is written to GitHub."""

    comment: str = option(
        when,
        "auto",
        "`auto` comments once a test fails. Or `always`, or `never`.",
        metavar="WHEN",
        only="action",
    )
    check_run: bool = option(
        boolean, "true", "Create a check run, with annotations.", only="action"
    )


@dataclass(frozen=True, kw_only=True)
class FailOptions:
    """What is red."""

    fail_on_failure: bool = option(
        boolean, "true", "Fail when a test failed or a report is not whole."
    )
    fail_on_flaky: bool = option(
        boolean, "true", "Fail also for a test that history knows to be flaky."
    )
    allow_empty: bool = option(
        boolean, "false", "A report with no tests, or none at all, is no error."
    )


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """All that it takes to turn report files into an answer."""

    store: str | None = optional(
        str,
        "Where test runs are kept, as for benchmarks. Without it the CLI keeps none.",
        action_default=ACTION_STORE,
    )
    identity: IdentityOptions = group(IdentityOptions)
    config: str | None = config_option()
    archives: ArchiveOptions = group(ArchiveOptions)
    recording: RecordOptions = group(RecordOptions)
    history: HistoryOptions = group(HistoryOptions)
    merge_repeats: bool = option(
        boolean,
        "false",
        "Entries with one name in a suite are attempts, as Gradle and gotestsum write them.",
    )
    publishing: PublishOptions = group(PublishOptions)
    max_report_size: int = option(size, "4GiB", "The largest report to read.", metavar="SIZE")

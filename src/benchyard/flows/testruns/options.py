"""The groups of options that `tests` shares with `collect`."""

from dataclasses import dataclass
from typing import get_args

from benchyard.analysis.testruns.flakiness import USUAL_RUNS
from benchyard.analysis.testruns.gate import Gate
from benchyard.flows.archives import ArchiveOptions
from benchyard.flows.identity import IdentityOptions
from benchyard.flows.options import at_least, boolean, group, one_of, option, optional, size, when
from benchyard.flows.stores import ACTION_STORE, config_option
from benchyard.model.cases import FailOn

MOST_CASES_IN_GIT = 20_000
FAIL_ON_HELP = (
    "Fail for `any` failed test, or only for `new` ones: not for one that fails in the same way "
    "on the base."
)
FAIL_ON_FLAKY_HELP = "Fail also for a failure that history knows as a flake."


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
    last: int = option(
        at_least(1), str(USUAL_RUNS), "How many stored runs make the history.", metavar="N"
    )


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

    fail_on: FailOn = option(
        one_of(*get_args(FailOn)),
        "any",
        FAIL_ON_HELP,
        metavar="WHICH",
    )
    fail_on_failure: bool = option(
        boolean, "true", "Fail when a test failed or a report is not whole."
    )
    fail_on_flaky: bool = option(boolean, "true", FAIL_ON_FLAKY_HELP)
    outcome: str | None = optional(
        one_of("success", "failure", "cancelled", "skipped"),
        "The `steps.<id>.outcome` of the step that ran the tests, so that it is red if that failed "
        "for a reason that no report shows.",
        metavar="WORD",
    )
    allow_empty: bool = option(
        boolean, "false", "A report with no tests, or none at all, is no error."
    )

    @property
    def gate(self) -> Gate:
        return Gate(self.fail_on, self.fail_on_flaky)


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """All that it takes to turn report files into an answer."""

    store: str | None = optional(
        str,
        "Where test runs are kept, as for benchmarks. Without it the CLI keeps none.",
        action_default=ACTION_STORE,
    )
    identity: IdentityOptions = group(
        IdentityOptions,
        changes={
            "suite": {
                "help": "Name of this set of tests, which has a history, a comment and a check of "
                "its own. By default the workflow, job and matrix values; on a laptop, `default`."
            }
        },
    )
    config: str | None = config_option()
    archives: ArchiveOptions = group(ArchiveOptions)
    recording: RecordOptions = group(RecordOptions)
    history: HistoryOptions = group(HistoryOptions)
    merge_repeats: bool = option(
        boolean,
        "false",
        "Entries with one name in a suite are attempts, as Gradle writes them.",
    )
    publishing: PublishOptions = group(PublishOptions)
    max_report_size: int = option(size, "4GiB", "The largest report to read.", metavar="SIZE")

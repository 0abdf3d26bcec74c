"""The issue for a test that is flaky or has long been failing."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from benchyard.analysis.testruns.causes import Place, by_cause
from benchyard.analysis.testruns.issues import Showing, Trouble
from benchyard.log import printable
from benchyard.model.cases import title_of
from benchyard.model.patterns import common_start
from benchyard.render import markdown, words

STEADY = "**This test is steady now, or is gone.**"

_FLAKY = "Flaky test: "
_FAILING = "Failing test: "
OUR_TITLES = (_FLAKY, _FAILING)

_LONGEST_NAME = 200  # in a title, of which GitHub takes 256 characters
_MOST_PLACES = 30
_MOST_MESSAGES = 5
_MOST_OWNERS = 20
_ACCOUNT = re.compile(r"@[\w-]{1,100}(/[\w.-]{1,100})?", re.ASCII)
_NOT_IN_A_PATTERN = re.compile(r"[*\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True)
class Context:
    """What an issue says besides the test's record."""

    repository_url: str
    place: Place | None
    owners: Sequence[str]
    until: date
    """For the entry that it proposes."""
    has_other_suites: bool


def title(trouble: Trouble) -> str:
    name = " ".join(printable(title_of(("", *trouble.test))).split())
    return (_FAILING if trouble.is_broken else _FLAKY) + name[-_LONGEST_NAME:]


def body(trouble: Trouble, context: Context) -> str:
    state = "has been failing" if trouble.is_broken else "is flaky"
    text = f"{markdown.code(title_of(('', *trouble.test)))} {state}.\n\n{_whose(context)}\n\n"
    text += "| Suite | Runs | First at |\n|---|---|---|\n"
    text += "".join(_row(each, context) for each in trouble.showings[:_MOST_PLACES])
    if (more := len(trouble.showings) - _MOST_PLACES) > 0:
        text += markdown.table_row(f"and {more:,} more", "", "")
    if causes := by_cause(case for case in trouble.cases if case.message):
        text += "\n#### Messages\n\n"
        for _, cases in causes[:_MOST_MESSAGES]:
            text += f"- {markdown.code(cases[0].message)} ({words.plural(len(cases), 'time')})\n"
    return (
        f"{text}\nTo keep it from failing the check meanwhile, add this to `benchyard.toml`:\n\n"
        f"{markdown.block(_entry(trouble, context), 'toml')}"
        "<sub>benchyard keeps this issue up to date, and closes it when the test is steady. If you "
        "close it, it stays closed.</sub>\n"
    )


def _whose(context: Context) -> str:
    """The test's file, and its owners. These are the only mentions in the issue."""
    if not context.place:
        return "Its reports name no file of this repository, so its owner is unknown."
    path, line = context.place
    file = markdown.code(f"{path}:{line}" if line else path)
    if not context.owners:
        return f"It is in {file}, which has no owner in CODEOWNERS."
    owners = (
        owner if _ACCOUNT.fullmatch(owner) else markdown.code(owner)
        for owner in context.owners[:_MOST_OWNERS]
    )
    return f"It is in {file}. Owner: {' '.join(owners)}"


def _row(showing: Showing, context: Context) -> str:
    record = showing.record
    config, _, _ = record.key
    if showing.is_broken:
        rate = f"failed the last {len(record.streak)} of {len(record.outings)}"
        first = record.streak[0].commit
        is_first_known = record.last_good is not None
    else:
        share = len(record.flakes) / len(record.outings)
        rate = f"flaky in {len(record.flakes)} of {len(record.outings)} ({share:.0%})"
        first = record.flakes[0].commit
        is_first_known = True
    link = f"[`{first[:7]}`]({context.repository_url}/commit/{first})"
    suite = markdown.code(f"{showing.suite} [{config}]" if config else showing.suite)
    return markdown.table_row(suite, rate, link if is_first_known else f"{link} or earlier")


def _entry(trouble: Trouble, context: Context) -> str:
    """The entry for the quarantine. JSON's strings are TOML's too."""

    def quoted(pattern: str) -> str:
        return json.dumps(pattern, ensure_ascii=False)

    def exactly(name: str) -> str:
        return _NOT_IN_A_PATTERN.sub("?", name)

    lines = [
        "[[quarantine]]",
        f"test = {quoted(exactly(title_of(('', *trouble.test))))}",
        f"until = {context.until}",
        f"reason = {quoted('It has been failing.' if trouble.is_broken else 'It is flaky.')}",
    ]
    suites = sorted({showing.suite for showing in trouble.showings})
    if context.has_other_suites and (start := exactly(common_start(suites))):
        lines.append(f"suite = {quoted(start if len(suites) == 1 else f'{start}*')}")
    return "\n".join(lines)

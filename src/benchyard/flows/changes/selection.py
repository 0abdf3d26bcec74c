"""The commits that should be measured: those of a list, or a choice from git."""

import re
import sys
from dataclasses import dataclass

from benchyard.analysis.changes.planning import Period, anchors, period_start
from benchyard.errors import InputError
from benchyard.flows.changes.work_items import text_of
from benchyard.flows.commits import tip_of
from benchyard.flows.options import (
    at_least,
    comma_separated,
    lines,
    moment,
    one_of,
    option,
    optional,
)
from benchyard.flows.session import Session
from benchyard.git.command import GitError, git_text
from benchyard.git.repository import WHOLE_CLONE, Repository, full_id

_PERIODS: tuple[Period, ...] = ("day", "week", "month")
_SHORT_ID = re.compile(r"[0-9a-fA-F]{7,}")
_LONGEST_QUOTE = 80  # characters of a wrong word that an error repeats


@dataclass(frozen=True, kw_only=True)
class SelectionOptions:
    commit_list: str | None = optional(
        str,
        "A file of commits, the most urgent first. With no choice from git, standard input.",
        metavar="FILE",
    )
    range: str | None = optional(str, "Only these commits, such as `v1.0..main`.", metavar="A..B")
    every: Period | None = optional(
        one_of(*_PERIODS), "Only the first commit of each `day`, `week` or `month`."
    )
    last: int | None = optional(
        at_least(1), "Only the newest N of the chosen commits.", metavar="N"
    )
    since: int | None = optional(moment, "Only commits from this date on.", metavar="DATE")
    until: int | None = optional(moment, "Only commits before this date.", metavar="DATE")
    paths: tuple[str, ...] = option(
        lines, "", "Only commits that touch these, split by lines or commas.", metavar="PATH"
    )
    branch: str | None = optional(str, "The branch to follow, if not the default one.")


def wanted_commits(options: SelectionOptions, session: Session, *, may_be_none: bool) -> list[str]:
    """The commits that the options ask for, the most urgent first."""
    choices = (options.range, options.every, options.last, options.since, options.until)
    if options.paths or any(choice is not None for choice in choices):
        if options.commit_list:
            raise InputError("give either commit-list or a choice from git, such as every or last")
        return _from_git(options, session)
    if options.commit_list or not (may_be_none or session.is_action or sys.stdin.isatty()):
        return _listed(options.commit_list or "-", session.repository)
    if may_be_none:
        return []
    raise InputError("say which commits are wanted, with every, last, range or commit-list")


def _listed(name: str, repository: Repository) -> list[str]:
    """Reads a file of commits, which may have comments after `#`."""
    commits = []
    for number, line in enumerate(text_of(name).split("\n"), 1):
        for word in line.partition("#")[0].replace(",", " ").split():
            commit = full_id(word)
            if not commit and _SHORT_ID.fullmatch(word):
                commit = repository.resolve(word)
            if not commit:
                source = "standard input" if name == "-" else name
                raise InputError(
                    f"{source}, line {number}: {word[:_LONGEST_QUOTE]!r} is not a commit's id. "
                    "Give all 40 digits, or a short id that this clone knows."
                )
            commits.append(commit)
    return list(dict.fromkeys(commits))


def _from_git(options: SelectionOptions, session: Session) -> list[str]:
    """Chooses commits along first parents, newest first."""
    repository = session.repository
    if not repository.top:
        raise InputError(f"choosing commits needs a clone, and {repository.folder} is not in one")
    if repository.is_shallow:
        raise InputError(
            "this clone is shallow, so it lacks commits to plan from. Run `git fetch --unshallow`, "
            f"or write{WHOLE_CLONE}"
        )
    start, dots, end = (options.range or "").partition("..")
    if options.range and not (dots and start):
        raise InputError(f"range {options.range} must look like v1.0..main")
    for name in filter(None, (start, end, options.branch)):
        if not tip_of(name, repository):
            raise InputError(f"there is no branch, tag or commit {name} in this clone")
    if not (tip := tip_of(end or options.branch, repository)):
        raise InputError("this clone has no commit yet")

    times = _commit_times(tip, comma_separated(options.paths), repository)
    # Anchors come from all of history, so that no limit can change them.
    chosen = anchors(times, options.every) if options.every else set(times)
    if start:
        span = f"{tip_of(start, repository)}..{tip}"
        within = git_text(repository.top, "rev-list", "--first-parent", span).split()
        if not within:
            session.log.warning(f"The range {options.range} is empty; the older end comes first.")
        chosen &= set(within)
    commits = [c for c, time in times.items() if c in chosen and _is_in_time(time, options)]
    return commits[: options.last]


def _commit_times(tip: str, paths: list[str], repository: Repository) -> dict[str, int]:
    """The time of each first parent of `tip` that touches one of `paths`, or of each if none."""
    log = ("log", "--first-parent", "--no-show-signature", "--no-follow", "--format=%H %ct", "-s")
    try:
        listed = git_text(repository.folder, *log, tip, "--", *paths).splitlines()
    except GitError as error:
        raise InputError(f"paths {', '.join(paths)}: {error}") from None
    if not listed:
        raise InputError(f"no commit touches {', '.join(paths)}; check the paths")
    return {commit: int(time) for commit, time in map(str.split, listed)}


def _is_in_time(time: int, options: SelectionOptions) -> bool:
    """Whether a commit lies between `since` and `until`. With `every`, its period must too."""
    begun = period_start(time, options.every) if options.every else time
    if options.since is not None and begun < options.since:
        return False
    return options.until is None or time < options.until

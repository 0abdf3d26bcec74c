"""Download a workflow run's test reports, from GitHub's artifacts or from S3."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchyard.analysis.testruns.artifacts import Choice, Rules, choose
from benchyard.analysis.testruns.jobs import unexplained
from benchyard.analysis.testruns.uploaders import job_ends
from benchyard.archives import Limits
from benchyard.errors import BAD_NEWS, OK, SERVICE_FAILED, InputError
from benchyard.flows.archives import ArchiveOptions
from benchyard.flows.options import boolean, group, lines, option, optional, regex, size
from benchyard.flows.session import Outcome, Session
from benchyard.flows.testruns.downloading import download_all, write_manifest
from benchyard.flows.testruns.fetching import Listing, SourceOptions, Sources
from benchyard.flows.testruns.identity import is_superseded
from benchyard.log import inert
from benchyard.model.fetched import Fetched, JobEnd, WorkflowRun
from benchyard.model.measurement import Problem
from benchyard.render.words import plural

OUTPUTS = {
    "path": "The run's folder, for `tests`. It is set also when some reports are missing.",
    "artifacts": "How many artifacts are in it.",
}
_MOST_NAMED = 5  # artifacts, in a message


def _named_patterns(text: str) -> tuple[tuple[str, re.Pattern[str]], ...]:
    """Parses lines of NAME=REGEX. A name may refer to its pattern's groups."""
    found = []
    for line in lines(text):
        name, _, source = (part.strip() for part in line.partition("="))
        if not (name and source):
            raise ValueError("write NAME=REGEX, one to a line")
        pattern = regex(source)
        try:
            pattern.sub(name, "")  # only to check those references
        except (re.error, IndexError) as error:
            raise ValueError(f"{name} does not fit its pattern ({error})") from None
        found.append((name, pattern))
    return tuple(found)


@dataclass(frozen=True, kw_only=True)
class Options:
    source: SourceOptions = group(SourceOptions)
    archives: ArchiveOptions = group(ArchiveOptions)
    prefix: str | None = optional(str, "Only artifacts whose name starts with this.")
    pattern: tuple[str, ...] = option(
        lines, "", "Only artifacts whose name matches; `*` and `?` are wild.", metavar="GLOB"
    )
    configs: tuple[tuple[str, re.Pattern[str]], ...] = option(
        _named_patterns,
        "",
        "Only jobs whose name has a match, each as that configuration. They must upload a report.",
        metavar="NAME=REGEX",
        repeats=True,
    )
    pair: tuple[tuple[str, re.Pattern[str]], ...] = option(
        _named_patterns,
        "",
        r"For artifacts that do not end in `_<job id>`: their pattern, then their job's, as in "
        r"`reports-\1*=shard (\d+)`.",
        metavar="GLOB=REGEX",
        repeats=True,
    )
    all_attempts: bool = option(
        boolean,
        "false",
        "Also take a job's earlier attempts, which show flaky tests.",
        action_default="true",
    )
    out: str | None = optional(
        str, "Each run gets a folder in this one. By default `benchyard-reports`.", metavar="DIR"
    )
    skip_superseded: bool = option(
        boolean,
        "false",
        "Fetch nothing of a cancelled run whose pull request has moved on, and set no `path`.",
        only="action",
    )
    max_fork_size: int = option(
        size, "16MiB", "The most that an artifact of a fork may unpack to.", metavar="SIZE"
    )


@dataclass(frozen=True)
class Downloaded(Outcome):
    folder: Path
    fetched: Fetched

    @property
    def exit_code(self) -> int:
        problems = self.fetched.problems
        if any(problem.kind == "exit" for problem in problems):  # a download failed
            return SERVICE_FAILED
        return BAD_NEWS if problems else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        run = self.fetched.run
        parts = self.fetched.parts
        yield {
            "path": str(self.folder),
            "run_id": run.id,
            "attempt": run.attempt,
            "commit": run.commit,
            "artifacts": [{**vars(p), "folder": str(self.folder / p.folder)} for p in parts],
            "problems": list(map(str, self.fetched.problems)),
        }

    def text(self) -> str:
        return inert(f"{plural(len(self.fetched.parts), 'artifact')} in {self.folder}")


class Superseded(Outcome):
    def text(self) -> str:
        return "The run was cancelled, and its pull request has moved on, so nothing is fetched."


def execute(options: Options, session: Session) -> Downloaded | Superseded:
    with closing(Sources(options.source, session)) as sources:
        listing = sources.listed()
        run = listing.run
        if options.skip_superseded and is_superseded(run, session):
            return Superseded()
        choice, jobs = _choose(listing, options)
        for warning in choice.warnings:
            session.log.warning(warning)
        folder = _make_folder(run, options.out, session)
        limits = options.archives.limits
        if run.fork:
            limits = Limits(
                min(options.max_fork_size, limits.size), limits.entries, "max-fork-size"
            )
        downloads = download_all(choice.wanted, sources, folder, limits, session.log)

    fetched = Fetched(run, tuple(downloads.parts), (*choice.problems, *downloads.problems), jobs)
    for problem in fetched.problems:
        session.log.error(str(problem))
    write_manifest(fetched, folder)
    session.set_output("path", str(folder.absolute()))
    session.set_output("artifacts", str(len(fetched.parts)))
    return Downloaded(folder, fetched)


def _choose(listing: Listing, options: Options) -> tuple[Choice, tuple[JobEnd, ...]]:
    """Chooses the artifacts that the options ask for, and says how the jobs ended.

    It is a problem if there are no artifacts, or if a job died whose sibling has some.
    """
    artifacts = listing.artifacts
    named = [artifact for artifact in artifacts if artifact.name.startswith(options.prefix or "")]
    patterns = [part.strip() for line in options.pattern for part in line.split(",")]
    rules = Rules(patterns, options.configs, options.pair, options.all_attempts)
    choice = choose(named, listing.jobs, listing.run.attempt, rules)
    if not choice.wanted:
        some = ", ".join(sorted({artifact.name for artifact in artifacts})[:_MOST_NAMED]) or "none"
        why = f"no artifact was chosen; the run has {len(artifacts)}, such as: {some}"
        choice.problems.append(Problem("nothing", f"run {listing.run.id}", why))
    jobs = job_ends(listing.jobs, choice.wanted, listing.run.attempt, rules)
    named_already = {problem.subject for problem in choice.problems}
    silent = {job.name for job in jobs if not job.slots} - named_already
    choice.problems += [each for each in unexplained(jobs).problems if each.subject in silent]
    return choice, tuple(jobs)


def _make_folder(run: WorkflowRun, out: str | None, session: Session) -> Path:
    """Makes the run's folder. Until its manifest is written again, that says it is not whole."""
    top = Path(out) if out else session.place_for("benchyard-reports")
    if top.is_file():
        raise InputError(f"--out {top} is a file; name a folder")
    folder = top / f"{run.id}-{run.attempt}"
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = Problem("cut-off", f"run {run.id}", "its download was interrupted; fetch it again")
    write_manifest(Fetched(run, (), (unfinished,)), folder)
    return folder

"""Download a workflow run's test reports, from GitHub's artifacts or from S3."""

import json
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchyard.analysis.testruns.artifacts import Rules, Wanted, choose
from benchyard.archives import ArchiveError, Limits, safe_name, unpack
from benchyard.errors import BAD_NEWS, OK, SERVICE_FAILED, InputError, ServiceError
from benchyard.files import write_whole
from benchyard.flows.archives import ArchiveOptions
from benchyard.flows.options import boolean, group, lines, option, optional, regex, size
from benchyard.flows.session import Outcome, Session
from benchyard.flows.testruns.fetching import SourceOptions, Sources
from benchyard.log import inert
from benchyard.model.fetched import MANIFEST, Fetched, Part
from benchyard.model.measurement import Problem
from benchyard.model.run import digest
from benchyard.render.words import plural
from benchyard.services.github.api import Expired, TooLarge

OUTPUTS = {
    "path": "The run's folder, for `tests`. It is set also when some reports are missing.",
    "artifacts": "How many artifacts are in it.",
}
_AT_ONCE = 8


def _named_patterns(text: str) -> tuple[tuple[str, re.Pattern[str]], ...]:
    found = []
    for line in lines(text):
        name, _, pattern = (part.strip() for part in line.partition("="))
        if not (name and pattern):
            raise ValueError("write NAME=REGEX, one to a line")
        try:
            found.append((name, regex(pattern)))
            found[-1][1].sub(name, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"{name} does not fit its pattern ({error})") from None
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
    max_fork_size: int = option(
        size, "16MiB", "The most that an artifact of a fork may unpack to.", metavar="SIZE"
    )


@dataclass(frozen=True)
class Downloaded(Outcome):
    folder: Path
    fetched: Fetched
    has_failed: bool

    @property
    def exit_code(self) -> int:
        return SERVICE_FAILED if self.has_failed else BAD_NEWS if self.fetched.problems else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        run, problems = self.fetched.run, list(map(str, self.fetched.problems))
        parts = [
            {**vars(part), "folder": str(self.folder / part.folder)} for part in self.fetched.parts
        ]
        yield {
            "path": str(self.folder),
            "run_id": run.id,
            "attempt": run.attempt,
            "commit": run.commit,
        } | {"artifacts": parts, "problems": problems}

    def text(self) -> str:
        return inert(f"{plural(len(self.fetched.parts), 'artifact')} in {self.folder}")


def execute(options: Options, session: Session) -> Downloaded:
    with closing(Sources(options.source, session)) as sources:
        run, artifacts, jobs = sources.listed()
        patterns = [part.strip() for line in options.pattern for part in line.split(",")]
        named = [a for a in artifacts if a.name.startswith(options.prefix or "")]
        choice = choose(
            named,
            jobs,
            run.attempt,
            Rules(patterns, options.configs, options.pair, options.all_attempts),
        )
        for warning in choice.warnings:
            session.log.warning(warning)
        if not choice.wanted:
            some = ", ".join(sorted({artifact.name for artifact in artifacts})[:5]) or "none"
            why = f"no artifact was chosen; the run has {len(artifacts)}, such as: {some}"
            choice.problems.append(Problem("nothing", f"run {run.id}", why))

        top = Path(options.out) if options.out else session.place_for("benchyard-reports")
        if top.is_file():
            raise InputError(f"--out {top} is a file; name a folder")
        folder = top / f"{run.id}-{run.attempt}"
        folder.mkdir(parents=True, exist_ok=True)
        # Until it is written again, this folder must not pass for a whole run.
        unfinished = Problem(
            "cut-off", f"run {run.id}", "its download was interrupted; fetch it again"
        )
        _write(Fetched(run, (), (unfinished,)), folder)
        limits = options.archives.limits
        if run.fork:
            limits = Limits(
                min(options.max_fork_size, limits.size), limits.entries, "max-fork-size"
            )
        with _progress(sum(each.artifact.size for each in choice.wanted)) as advance:
            pool = ThreadPoolExecutor(_AT_ONCE)
            try:
                ends = list(
                    pool.map(
                        lambda each: _get(each, folder, sources, limits, advance), choice.wanted
                    )
                )
            finally:
                pool.shutdown(wait=False, cancel_futures=True)

    parts, problems = [], choice.problems
    for each, end in zip(choice.wanted, ends, strict=True):
        if isinstance(end, Part):
            parts.append(end)
        elif each.is_newest:
            problems.append(end)
        else:
            session.log.warning(f"{end}. It is of an earlier attempt.")
    # An earlier attempt must not stand in for a newest one that is lost.
    lost = {
        each.slot
        for each, end in zip(choice.wanted, ends, strict=True)
        if each.is_newest and not isinstance(end, Part)
    }
    newest = {(each.slot, each.attempt) for each in choice.wanted if each.is_newest}
    parts = [part for part in parts if part.slot not in lost or (part.slot, part.attempt) in newest]
    for problem in problems:
        session.log.error(str(problem))
    fetched = Fetched(run, tuple(parts), tuple(problems))
    _write(fetched, folder)
    session.set_output("path", str(folder.absolute()))
    session.set_output("artifacts", str(len(parts)))
    return Downloaded(folder, fetched, has_failed=any(p.kind == "exit" for p in problems))


def _write(fetched: Fetched, folder: Path) -> None:
    write_whole(folder / MANIFEST, json.dumps(asdict(fetched), indent=1).encode())


def _get(
    wanted: Wanted, folder: Path, sources: Sources, limits: Limits, advance: Callable[[int], None]
) -> Part | Problem:
    """Its folder appears whole or not at all, so one that is there needs no download."""
    artifact = wanted.artifact
    name = f"{safe_name(artifact.name.removesuffix('.zip'))}-{digest(artifact.id, length=6)}"
    place = Path(safe_name(wanted.config or "reports"), name)
    if not (folder / place).is_dir():
        try:
            if artifact.is_expired:
                raise Expired("it has expired")
            with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
                file, content = Path(scratch, "download"), Path(scratch, "content")
                content.mkdir()
                sources.download(artifact, file, limits.size, advance)
                with file.open("rb") as start:
                    is_zip = start.read(2) == b"PK" or (
                        artifact.name.endswith(".zip") and zipfile.is_zipfile(file)
                    )
                if is_zip:
                    unpack(file, content, limits)
                else:  # uploaded with `archive: false`
                    shutil.move(file, content / safe_name(artifact.name))
                (folder / place).parent.mkdir(exist_ok=True)
                content.rename(folder / place)
        except Expired as error:
            return Problem("stale", artifact.name, f"{error}; run its job again")
        except TooLarge:
            why = f"it is past the limit of {limits.size / 2**20:g} MiB; raise {limits.option}"
            return Problem("unreadable", artifact.name, why)
        except ArchiveError as error:
            return Problem("unreadable", artifact.name, str(error))
        except (ServiceError, OSError) as error:
            return Problem("exit", artifact.name, str(error))
    return Part(place.as_posix(), wanted.slot, wanted.attempt, wanted.config)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    columns = ("Downloading", BarColumn(), DownloadColumn())
    console = Console(stderr=True, quiet=not sys.stderr.isatty())
    with Progress(*columns, console=console, transient=True, disable=console.quiet) as progress:
        task = progress.add_task("", total=total or None)
        yield lambda size: progress.advance(task, size)

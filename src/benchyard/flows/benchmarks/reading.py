"""Turns the files that a user names into one run."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchyard import formats
from benchyard.errors import InputError
from benchyard.files import label_of, matching, split_patterns, write_whole
from benchyard.flows.identity import IdentityOptions, named, new_run
from benchyard.flows.options import boolean, one_of, option, optional, size
from benchyard.flows.session import Session
from benchyard.formats.reader import FormatError
from benchyard.formats.text import check_size
from benchyard.model import runfile
from benchyard.model.measurement import Better, Problem, Results, combined
from benchyard.model.run import Hardware, Run, digest, outcome_of
from benchyard.runner import machine

RESULTS_HELP = (
    "Result files, folders or globs, split by lines or commas: a harness's output or run files."
)
_DIRECTIONS: tuple[Better, ...] = ("lower", "higher")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    format: str | None = optional(
        one_of(*formats.NAMES),
        "A format's name in docs/formats.md. By default it is recognised from the content.",
    )
    better: Better | None = optional(
        one_of(*_DIRECTIONS),
        "`lower` or `higher`, for every number read. By default the unit says.",
    )
    allow_empty: bool = option(boolean, "false", "Finding no file or no benchmark is no error.")
    max_file_size: int = option(size, "256MiB", "The largest result file to read.", metavar="SIZE")


def read_file(path: Path, label: str, options: ReadOptions) -> Results | Run:
    try:
        if label == "-":
            data = sys.stdin.buffer.read(options.max_file_size + 1)
        else:
            check_size(path.stat().st_size, options.max_file_size)
            data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{label}: cannot read it: {error.strerror}") from None
    except FormatError as error:
        raise InputError(f"{label}: {error}") from None
    found = formats.read(data, label, format=options.format, max_bytes=options.max_file_size)
    if isinstance(found, Results):
        found = found.outside(os.environ.get("GITHUB_WORKSPACE") or os.getcwd())
    if options.better:
        turned = tuple(replace(item, better=options.better) for item in found.measurements)
        return replace(found, measurements=turned)
    return found


def results_of(found: Results | Run) -> Results:
    return found.results if isinstance(found, Run) else found


def read_files(patterns: Sequence[str], options: ReadOptions) -> list[Results | Run]:
    """An unreadable file among readable ones is a problem of the run, so the others are kept."""
    if not patterns:
        raise InputError("no result file was named; give at least one file, folder or glob")
    here, found, errors = Path.cwd(), [], []
    files: dict[Path, Path] = {}
    for pattern in split_patterns(patterns, here):
        paths = [here / "-"] if pattern == "-" else matching(pattern, here)
        files.update({path.resolve(): path for path in paths})
        if not paths and not options.allow_empty:
            why = f"no such file in {here}. Check the path, and that the benchmarks ran first."
            errors.append(Problem("nothing", pattern, why))
    labels = {path: label_of(path, here) for path in files.values()}
    for path, label in labels.items():
        try:
            found.append(read_file(path, label, options))
        except InputError as error:
            errors.append(Problem("unreadable", label, str(error).removeprefix(f"{label}: ")))
    if errors and not any(part.measurements for part in found):
        raise InputError("\n".join(map(str, errors)))
    if errors:
        found.append(Results(problems=tuple(errors)))
    if not options.allow_empty and not any(part.measurements or part.problems for part in found):
        said = "".join(f" ({warning})" for part in found for warning in part.warnings[:1])
        raise InputError(
            f"{', '.join(labels.values())}: no benchmark has a result{said}. "
            "Check the harness's filter, or set allow-empty."
        )
    return found


def run_of(parts: Sequence[Results | Run], options: IdentityOptions, session: Session) -> Run:
    """A harness's output counts as measured here, unless it names another host."""
    runs = [part for part in parts if isinstance(part, Run)]
    results = combined([results_of(part) for part in parts])
    if not runs:
        is_here = results.host is None or machine.is_this_host(results.host)
        return new_run(results, machine.describe() if is_here else Hardware(), options, session)
    runs = [named(run, options, session) for run in runs]
    if len(parts) == 1:
        return runs[0]

    for name in ("commit", "suite", "machine"):
        if len(values := {str(getattr(run, name)) for run in runs}) > 1:
            raise InputError(
                f"these run files differ in their {name} ({', '.join(sorted(values))}), so they "
                f"are not one run. Take them one at a time, or give --{name}."
            )
    first = runs[0]
    worse = [run.outcome for run in runs if run.outcome == "aborted"]
    is_alike = len({run.hardware.hardware_class for run in runs}) == 1
    against = next((run.against for run in runs if run.against), None)
    return replace(
        first,
        id=options.run_id or digest(sorted(run.id for run in runs), len(results.measurements)),
        outcome=min(worse, default=outcome_of(results)),
        measurements=results.measurements,
        hardware=first.hardware if is_alike else Hardware(),
        problems=results.problems,
        warnings=results.warnings,
        watches=results.watches,
        against=against,
        doubt=next((run.doubt for run in runs if run.doubt), None),
        turn_seconds=max(run.turn_seconds or 0 for run in runs) or None,
        same_program=all(run.same_program for run in runs),
        dirty=any(run.dirty for run in runs),
        rounds=tuple(turn for run in runs if run.against == against for turn in run.rounds),
    )


def write_run(run: Run, path: Path) -> None:
    write_whole(path, runfile.encode(run))


def log_problems(found: Results | Run, session: Session) -> None:
    for warning in found.warnings:
        session.log.warning(warning)
    for problem in found.problems:
        session.log.error(str(problem))

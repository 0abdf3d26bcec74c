"""Turns the files that a user names into one run."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchyard import formats
from benchyard.errors import InputError
from benchyard.files import label_of, matching, split_patterns
from benchyard.flows.benchmarks.options import ReadOptions
from benchyard.flows.identity import IdentityOptions, new_run, renamed
from benchyard.flows.session import Session
from benchyard.formats.reader import Choices, FormatError
from benchyard.formats.text import check_size
from benchyard.model.measurement import Problem, Results, combined
from benchyard.model.run import Hardware, Run, digest, outcome_of
from benchyard.runner import machine


def read_file(path: Path, label: str, options: ReadOptions) -> Results | Run:
    """Reads a harness's output, or a run file. The label `-` is standard input."""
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
    found = formats.read(
        data,
        label,
        format=options.format,
        max_bytes=options.max_file_size,
        file_name="" if label == "-" else path.name,
        choices=Choices(options.unit, options.name_columns, options.value_columns),
    )
    if isinstance(found, Results):
        found = found.outside(os.environ.get("GITHUB_WORKSPACE") or os.getcwd())
    if options.better:
        directed = tuple(replace(item, better=options.better) for item in found.measurements)
        return replace(found, measurements=directed)
    return found


def results_of(found: Results | Run) -> Results:
    return found.results if isinstance(found, Run) else found


def read_results(path: Path, label: str, options: ReadOptions = ReadOptions()) -> Results:
    """Reads what a program left, for a `Workspace`."""
    return results_of(read_file(path, label, options))


def read_files(patterns: Sequence[str], options: ReadOptions) -> list[Results | Run]:
    """Reads files, folders and globs.

    An unreadable file among readable ones becomes a problem of the run, so the others are kept.
    """
    if not patterns:
        raise InputError("no result file was named; give at least one file, folder or glob")
    here = Path.cwd()
    errors = []
    files: dict[Path, Path] = {}
    for pattern in split_patterns(patterns, here):
        paths = [here / "-"] if pattern == "-" else matching(pattern, here)
        files.update({path.resolve(): path for path in paths})
        if not paths and not options.allow_empty:
            why = f"no such file in {here}. Check the path, and that the benchmarks ran first."
            errors.append(Problem("nothing", pattern, why))

    found = []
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
        said = "".join(f" ({part.warnings[0]})" for part in found if part.warnings)
        raise InputError(
            f"{', '.join(labels.values())}: no benchmark has a result{said}. "
            "Check the harness's filter, or set allow-empty."
        )
    return found


def legs_of(parts: Sequence[Results | Run]) -> list[list[Run]]:
    """Groups run files by suite and machine. It is empty if a harness's output is among them."""
    legs: dict[tuple[str, str], list[Run]] = {}
    for part in parts:
        if not isinstance(part, Run):
            return []
        legs.setdefault((part.suite, part.machine), []).append(part)
    return [legs[name] for name in sorted(legs)]


def run_of(parts: Sequence[Results | Run], identity: IdentityOptions, session: Session) -> Run:
    """Joins what was read into one run.

    A harness's output counts as measured on this machine, unless it names another host.
    """
    runs = [renamed(part, identity, session) for part in parts if isinstance(part, Run)]
    results = combined([results_of(part) for part in parts])
    if not runs:
        is_here = results.host is None or machine.is_this_host(results.host)
        return new_run(results, machine.describe() if is_here else Hardware(), identity, session)
    if len(parts) == 1:
        return runs[0]

    for name in ("commit", "suite", "machine"):
        values = {str(getattr(run, name)) for run in runs}
        if len(values) > 1:
            raise InputError(
                f"these run files differ in their {name} ({', '.join(sorted(values))}), so they "
                f"are not one run. Take them one at a time, or give --{name}."
            )
    is_aborted = any(run.outcome == "aborted" for run in runs)
    against = next((run.against for run in runs if run.against), None)
    paired = [run for run in runs if run.against == against]
    return replace(
        runs[0],
        id=identity.run_id or digest(sorted(run.id for run in runs), len(results.measurements)),
        outcome="aborted" if is_aborted else outcome_of(results),
        measurements=results.measurements,
        hardware=shared_hardware(runs),
        problems=results.problems,
        warnings=results.warnings,
        watches=results.watches,
        against=against,
        doubt=next((run.doubt for run in runs if run.doubt), None),
        turn_seconds=max(run.turn_seconds or 0 for run in runs) or None,
        same_program=all(run.same_program for run in runs),
        dirty=any(run.dirty for run in runs),
        rounds=tuple(turn for run in paired for turn in run.rounds),
        counts=tuple({each.name: each for run in paired for each in run.counts}.values()),
        explanations=tuple(each for run in paired for each in run.explanations),
    )


def gets_default_id(parts: Sequence[Results | Run], identity: IdentityOptions) -> bool:
    """Whether `run_of` makes up the id, as neither the options nor a single run file give it."""
    is_one_run_file = len(parts) == 1 and isinstance(parts[0], Run)
    return not (identity.run_id or is_one_run_file)


def shared_hardware(runs: Sequence[Run]) -> Hardware:
    """The hardware of these runs if it is of one class, and unknown hardware otherwise."""
    is_alike = len({run.hardware.hardware_class for run in runs}) == 1
    return runs[0].hardware if is_alike else Hardware()


def read_other_run(patterns: Sequence[str], options: ReadOptions, session: Session) -> Run:
    """Reads a base or a rerun, which this job did not measure and its identity is not about."""
    parts = read_files(patterns, options)
    run = run_of(parts, IdentityOptions(), session)
    if any(isinstance(part, Run) for part in parts):
        return run
    return replace(run, job=None, commit=None)


def log_problems(found: Results | Run, session: Session) -> None:
    for warning in found.warnings:
        session.log.warning(warning)
    for problem in found.problems:
        session.log.error(str(problem))

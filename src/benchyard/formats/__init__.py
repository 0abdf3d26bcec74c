"""Benchmark files: bytes in, model out. The format is recognised from the content."""

import re
from collections.abc import Sequence
from dataclasses import replace

from benchyard.errors import InputError
from benchyard.formats import (
    action_history,
    asv,
    benchmark_js,
    benchmarkdotnet,
    bmf,
    cargo,
    catch2,
    criterion,
    csv_table,
    go,
    google_benchmark,
    hyperfine,
    jmh,
    julia,
    lit,
    lnt,
    luau,
    nvbench,
    plain_json,
    primbench,
    pyperf,
    pyperf_text,
    pytest_benchmark,
    pytest_codspeed,
    vitest,
)
from benchyard.formats.reader import THE_FILE, FormatError, Reader, Source
from benchyard.formats.text import decode
from benchyard.model import runfile
from benchyard.model.measurement import Problem, Results, combined
from benchyard.model.run import Run

_JSON: tuple[Reader, ...] = (
    google_benchmark,
    nvbench,
    primbench,
    pytest_benchmark,
    pytest_codspeed,
    pyperf,
    asv,
    hyperfine,
    jmh,
    benchmarkdotnet,
    vitest,
    julia,
    bmf,
    lnt,
    lit,
    plain_json,
    action_history,
)
_TEXT: tuple[Reader, ...] = (go, cargo, criterion, catch2, benchmark_js, luau, pyperf_text)
READERS: tuple[Reader, ...] = (*_JSON, *_TEXT, csv_table)
NAMES = tuple(reader.NAME for reader in READERS)

MAX_BYTES = 256 << 20

_RUN_FILE = re.compile(rf'\s*\{{[^\n]*?"{runfile.MARKER}"\s*:\s*\d')


def read(
    data: bytes, label: str, *, format: str | None = None, max_bytes: int = MAX_BYTES
) -> Results | Run:
    """Reads a harness's output or a run file. `label` names it in messages."""
    try:
        text = decode(data, max_bytes)
        if _RUN_FILE.match(text) and '"row"' in text.lstrip().partition("\n")[0]:
            return runfile.decode(text, strict=True)
        return _read(Source(text), label, format)
    except FormatError as error:
        raise InputError(f"{label}: {error}") from None
    except runfile.RunFileError as error:
        raise InputError(
            f"{label}: not a usable run file: {error}. Pass it on as `benchyard run` wrote it."
        ) from None


def _read(source: Source, label: str, format: str | None) -> Results:
    if not source.text.strip():
        raise FormatError("the file is empty. Check that the benchmarks ran and wrote to it.")

    def read_by(readers: Sequence[Reader]) -> list[Results]:
        chosen = (reader for reader in readers if format in (None, reader.NAME))
        return [part for reader in chosen for part in reader.read(source)]

    from_text = read_by(_TEXT)
    from_json = read_by(_JSON)
    if from_text:  # a `[]` in a log is no report
        from_json = [part for part in from_json if part.measurements]
    # Much that is no table has a line with commas, so that is tried last.
    parts = [*from_json, *from_text] or read_by([csv_table])
    if not parts:
        tried = [reader for reader in READERS if format in (None, reader.NAME)]
        names = ", ".join(reader.NAME for reader in tried)
        hint = tried[0].HINT if format else "docs/formats.md gives each harness's command"
        cause = source.json.fault or "no results in a known format"
        raise FormatError(f"{cause}. Tried: {names} ({hint}).")
    results = parts[0] if len(parts) == 1 else combined(parts)
    problems = [replace(p, subject=label) if p.subject == THE_FILE else p for p in results.problems]
    if from_json and source.json.fault:
        message = f"{source.json.fault}; the results before that point are kept"
        problems.append(Problem("cut-off", label, message))
    return replace(results, problems=tuple(problems))

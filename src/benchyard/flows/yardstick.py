"""Serves `--series`: judges the lines of a yardstick file by the code for real runs."""

import json
import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from benchyard.analysis.changes.moves import find_moves
from benchyard.analysis.changes.scale import Scale
from benchyard.analysis.changes.shifts import relative
from benchyard.analysis.verdict.against_history import judge_history
from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.series import SeriesEvidence
from benchyard.errors import InputError
from benchyard.flows.session import Outcome
from benchyard.model.config import Config
from benchyard.model.measurement import Better, Measurement


@dataclass(frozen=True)
class Lines(Outcome):
    answers: list[dict[str, Any]]

    def json_lines(self) -> Iterator[dict[str, Any]]:
        return iter(self.answers)


def _lines_of(path: Path) -> Iterator[tuple[str, str]]:
    """Yields each line that is not empty, with its place for messages."""
    is_empty = True
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, text in enumerate(file, 1):
                if text.strip():
                    is_empty = False
                    yield text, f"{path}, line {number}"
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if is_empty:
        raise InputError(f"{path} is empty; it needs a JSON object per line")


def detect_series(path: Path) -> Lines:
    """Finds the change points of each line's series."""
    answers = []
    for text, place in _lines_of(path):
        try:
            row = json.loads(text)
            medians = [float(median(point)) if point else math.nan for point in row["points"]]
            known = [index for index, value in enumerate(medians) if math.isfinite(value)]
            name = row["id"]
            better = row.get("better")
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(
                f"{place} needs id, better and points (samples per commit): {error}"
            ) from None
        values = [medians[index] for index in known]
        answers.append({"id": name, **_moves_of(values, known, better)})
    return Lines(answers)


def _moves_of(values: list[float], commits: list[int], better: Better | None) -> dict[str, Any]:
    """The first commit of each step or drift, of any size, and each drift's range and size."""
    scale = Scale(values, better)
    levels = scale.levels(values)
    steps, drifts = find_moves(levels, commits, threshold=0)
    firsts = [step.index for step in steps] + [drift.start + 1 for drift in drifts]
    described = []
    for drift in drifts:
        old = levels[drift.start]
        change = relative(scale.value_of(old), scale.value_of(old + drift.size))
        described.append({"from": commits[drift.start], "to": commits[drift.end], "change": change})
    return {"changes": [commits[index] for index in sorted(firsts)], "drifts": described}


@dataclass(frozen=True)
class _Line:
    id: Any
    head: Measurement
    base: "array[float]"
    rerun: float | None


def judge_series(path: Path, config: Config) -> Lines:
    """Judges each line's head against its base. The lines of one pull request are one suite."""
    lines: list[_Line] = []
    pulls: dict[str, list[int]] = {}
    for text, place in _lines_of(path):
        pull, line = _parse(text, place)
        pulls.setdefault(pull, []).append(len(lines))
        lines.append(line)

    found: dict[int, Finding] = {}
    for members in pulls.values():
        cases = [
            SeriesEvidence(
                line.head, config.policy(line.head), dict(enumerate(line.base)), rerun=line.rerun
            )
            for line in (lines[index] for index in members)
        ]
        found.update(zip(members, judge_history(cases), strict=True))
    return Lines([_answer(line, found[index]) for index, line in enumerate(lines)])


def _answer(line: _Line, result: Finding) -> dict[str, Any]:
    shown = ("verdict", "change", "low", "high", "cleared")
    fields = {name: getattr(result, name) for name in shown}
    return {"id": line.id, "regressed": result.verdict == "regressed", **fields}


def _parse(text: str, place: str) -> tuple[str, _Line]:
    """Parses a line, and says which pull request it is part of."""
    try:
        row = json.loads(text)
        if row["better"] not in ("lower", "higher"):
            raise ValueError("better must be lower or higher")
        head = Measurement.of(
            str(row["id"]), "value", "", row["better"], [*map(float, row["head"])]
        )
        rerun = float(median(row["rerun"])) if row.get("rerun") else None
        pull = str(row.get("pull", head.name.rpartition("-")[0]))
        return pull, _Line(row["id"], head, array("d", map(median, row["base"])), rerun)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{place} needs id, better, base (samples per commit) and head (samples): {error}"
        ) from None

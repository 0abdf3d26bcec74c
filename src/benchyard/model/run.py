"""One measuring of one commit on one machine."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Literal

from benchyard.model.measurement import Measurement, Problem, Results, Watch
from benchyard.model.profile import Count, Explanation

RunStatus = Literal["ok", "partial", "disturbed", "broken", "aborted"]
RefKind = Literal["default", "branch", "pull", "queue", "tag"]

UNKNOWN_HARDWARE = "unknown"
LOCAL_JOB = "local"
IMPORTED_JOB = "import"

_YEAR_10000 = 253_402_300_800  # in seconds since 1970


def digest(*parts: object, length: int = 12) -> str:
    """A short hash of JSON values, which is the same in every release."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:length]


def iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def from_iso(text: str) -> int:
    """Seconds since 1970. A time with no zone is UTC."""
    # Python 3.10 reads no Z, no zone as git or Go writes it, and few lengths of fraction.
    text = re.sub(r"(:\d\d)[.,]\d+", r"\1", text.strip().upper().replace("Z", "+00:00"))
    text = re.sub(r"(:\d\d) ?([-+]\d\d):?(\d\d)?$", lambda m: f"{m[1]}{m[2]}:{m[3] or '00'}", text)
    moment = datetime.fromisoformat(text)
    seconds = int(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())
    if not 0 <= seconds < _YEAR_10000:
        raise ValueError(f"{text} is before 1970 or after 9999")
    return seconds


@dataclass(frozen=True)
class Hardware:
    cpu: str | None = None
    cores: int | None = None
    memory_bytes: int | None = None
    os: str | None = None
    arch: str | None = None
    gpu: str | None = None
    gpu_memory_bytes: int | None = None
    gpu_driver: str | None = None
    gpu_runtime: str | None = None
    gpu_locked_mhz: int | None = None

    @property
    def hardware_class(self) -> str:
        """An id that like machines share. It leaves out memory and versions, which drift."""
        if self.gpu:
            return digest(self.gpu, self.gpu_locked_mhz, self.arch, length=8)
        return digest(self.cpu, self.cores, self.arch, length=8) if self.cpu else UNKNOWN_HARDWARE


@dataclass(frozen=True)
class Ref:
    """Where a commit was measured. `name` is a branch, a tag or a pull request's number."""

    kind: RefKind = "default"
    name: str = ""


@dataclass(frozen=True)
class Round:
    """Base and head, measured one straight after the other. It may hold only some benchmarks."""

    base: tuple[Measurement, ...]
    head: tuple[Measurement, ...]


@dataclass(frozen=True)
class Run:
    """A suite's results for one commit on one machine."""

    id: str
    suite: str
    machine: str
    outcome: RunStatus
    measurements: tuple[Measurement, ...]
    commit: str | None = None
    commit_time: int | None = None
    ref: Ref = Ref()
    hardware: Hardware = Hardware()
    job: str | None = None
    """The CI job that measured it. A second run counts only if it is from another job."""
    url: str | None = None
    problems: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
    against: str | None = None
    rounds: tuple[Round, ...] = ()
    dirty: bool = False
    """Uncommitted changes on top of `commit` were measured."""
    watches: tuple[Watch, ...] = ()
    doubt: str | None = None
    """Why the base could not be run in turns, or not with its own code, and what mends that."""
    turn_seconds: float | None = None
    """How long the rounds took."""
    repeat: str | None = None
    """The command line that makes the comparison again."""
    same_program: bool = False
    """Only docs changed, and neither side used them."""
    counts: tuple[Count, ...] = ()
    """The instructions of both sides. They hold only within one job, and so make no history."""
    explanations: tuple[Explanation, ...] = ()

    @property
    def results(self) -> Results:
        items = self.measurements
        if self.outcome == "disturbed":
            items = tuple(replace(item, disturbed=True) for item in items)
        return Results(items, self.problems, self.warnings, watches=self.watches)

    def thinned(self, most_samples: int) -> "Run":
        """The same with at most so many samples of each measurement; 0 keeps them all."""
        return replace(self, measurements=tuple(m.thinned(most_samples) for m in self.measurements))

    @property
    def failed(self) -> bool:
        return bool(self.problems) or self.outcome in ("partial", "broken", "aborted")


def outcome_of(results: Results) -> RunStatus:
    if any(problem.kind == "device" for problem in results.problems):
        return "aborted"
    if results.measurements and all(item.disturbed for item in results.measurements):
        return "disturbed"
    if not results.problems:
        return "ok"
    return "partial" if results.measurements else "broken"


@dataclass(frozen=True)
class StoredRun:
    """What a listing says about a run, without reading it."""

    key: str
    id: str
    suite: str
    machine: str
    ref: Ref
    commit: str
    commit_time: int
    hardware_class: str
    outcome: RunStatus

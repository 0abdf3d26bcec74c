"""One measuring of one commit on one machine."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Literal

from benchyard.model.measurement import Measurement, Problem, Results, Watch

RunStatus = Literal["ok", "partial", "disturbed", "broken", "aborted"]
RefKind = Literal["default", "branch", "pull", "queue", "tag"]

UNKNOWN_HARDWARE = "unknown"
LOCAL_JOB = "local"
IMPORTED_JOB = "import"


def digest(*parts: object, length: int = 12) -> str:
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
    if not 0 <= seconds < 253402300800:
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
        """Memory and versions are left out: they drift on machines that perform alike."""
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
    """`job` says which CI job measured it, since a second run counts only from another one.

    `dirty` says that uncommitted changes on top of `commit` were measured.

    `doubt` says why the base could not be run in turns, or not with its own code, and what mends
    that. `turn_seconds` is how long the rounds took, and `repeat` is the command line that makes
    the comparison again. `same_program` says that only docs changed, and neither side used them.
    """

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
    url: str | None = None
    problems: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
    against: str | None = None
    rounds: tuple[Round, ...] = ()
    dirty: bool = False
    watches: tuple[Watch, ...] = ()
    doubt: str | None = None
    turn_seconds: float | None = None
    repeat: str | None = None
    same_program: bool = False

    @property
    def results(self) -> Results:
        items = self.measurements
        if self.outcome == "disturbed":
            items = tuple(replace(item, disturbed=True) for item in items)
        return Results(items, self.problems, self.warnings, watches=self.watches)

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

"""Runs one shard from its files to its result, which is written however it ends."""

import os
import platform
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from benchyard.environment import child_environment
from benchyard.errors import BenchyardError
from benchyard.files import write_whole
from benchyard.flows.shards.endings import ShardOver
from benchyard.flows.shards.splits import run_part
from benchyard.flows.shards.worker import Worker
from benchyard.log import Log, inert
from benchyard.model.shards import LOG_FILE, RESULT_FILE, Plan, Shard, ShardResult, encode
from benchyard.runner import machine
from benchyard.runner.process import Stopped

_LOG_START = 32 << 20  # bytes of a shard's output that are kept from its start
_LOG_END_LINES = 500  # and lines from its end
_SHORTEST_SECRET = 6  # shorter values, such as `true`, would be masked all over the log
_OF_AN_OUTER_SHARD = ("GTEST_SHARD_", "GTEST_TOTAL_SHARDS", "BENCHYARD_SHARD_")
_TEMPORARY_FOLDERS = ("TMPDIR", "TEMP", "TMP", "TEST_TMPDIR")
_MOST_TIMES = 2000  # of packages or files, in a result
_SEED_DIGITS = 7  # of the plan's id, so that the number fits PYTHONHASHSEED


@dataclass(frozen=True)
class Setting:
    """The circumstances in which a plan's shards run."""

    unpack: Callable[[Path], None] | None
    """Fills an empty folder with the plan's files. Without it, shards run in place."""
    attempt: int = 1
    url: str | None = None
    pass_env: Sequence[str] = ()
    echo: Log | None = None
    stop: threading.Event | None = None
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)


class _Transcript(Log):
    """Keeps the start and the end of the output, as a runaway test can print gigabytes."""

    def __init__(self, file: IO[bytes], setting: Setting) -> None:
        self._file = file
        self._echo = setting.echo
        passed = (os.environ.get(name, "") for name in setting.pass_env)
        values = (*setting.secrets.values(), *passed)
        self._secrets = [text for text in values if len(text) >= _SHORTEST_SECRET]
        self._end: deque[str] = deque(maxlen=_LOG_END_LINES)

    def info(self, text: str) -> None:
        for secret in self._secrets:  # the runner masks its log, but not an artifact
            text = text.replace(secret, "***")
        if self._file.tell() < _LOG_START:
            self._file.write(f"{inert(text)}\n".encode(errors="replace"))
        else:
            self._end.append(inert(text))
        if self._echo:
            self._echo.info(text)

    def finish(self) -> None:
        if self._end:
            lines = (f"[Past {_LOG_START >> 20} MiB, only the last lines are kept.]", *self._end)
            self._file.write("\n".join((*lines, "")).encode(errors="replace"))


@contextmanager
def _transcript(path: Path, setting: Setting) -> Iterator[Log]:
    with path.open("wb", buffering=0) as file:
        log = _Transcript(file, setting)
        try:
            yield log
        finally:
            log.finish()


def run_shard(plan: Plan, shard: Shard, out: Path, setting: Setting) -> ShardResult:
    """Runs a shard, and leaves its result, log and reports in `out`.

    A result that says "crashed" is written first, so that one is there even if we are killed.
    """
    out.mkdir(parents=True, exist_ok=True)
    result = ShardResult(
        plan.id,
        shard.id,
        setting.attempt,
        "crashed",
        "its runner was killed",
        runner=os.environ.get("RUNNER_NAME") or platform.node(),
        hardware=machine.describe(),
        url=setting.url,
        began=round(time.time(), 3),
    )
    write_whole(out / RESULT_FILE, encode(result))
    began = time.monotonic()
    worker = None
    ending = ShardOver("cancelled", "it was told to stop")
    parent = os.environ.get("RUNNER_TEMP") or None
    with (
        tempfile.TemporaryDirectory(prefix="shard-", dir=parent, ignore_cleanup_errors=True) as at,
        _transcript(out / LOG_FILE, setting) as log,
    ):
        try:
            worker = _worker(plan, shard, Path(at), out.absolute(), log, setting)
            run_part(worker)
            ending = ShardOver("passed", "")
        except ShardOver as error:
            ending = error
        except (BenchyardError, OSError) as error:
            ending = ShardOver("not run", str(error))
        except Stopped:
            pass
        finally:
            result = replace(result, status=ending.status, message=ending.message)
            if worker:
                with suppress(OSError):
                    if worker.tries:
                        worker.reports.keep_declared()
                    worker.reports.mend_names()
                if worker.tries and not worker.tests:  # it ended before it had counted them
                    with suppress(OSError, ShardOver):
                        worker.read()
                result = replace(
                    result,
                    exit_code=worker.exit_code,
                    seconds=round(time.monotonic() - worker.started, 3),
                    setup_seconds=round(worker.started - began, 3),
                    tries=worker.tries,
                    tests=worker.tests,
                    listing=worker.listing,
                    ignored_split=worker.ignored_split,
                    warnings=[*worker.warnings, *_unmet_wishes(worker, ending)],
                    split=worker.split,
                    restarts=worker.restarts,
                    listing_seconds=round(worker.listing_seconds, 3),
                    spans=_longest(worker.spans),
                    starts=_longest(worker.starts),
                    doubt=worker.doubt,
                    is_excusable=_is_excusable(ending, worker, plan),
                )
            write_whole(out / RESULT_FILE, encode(result))
    return result


def _unmet_wishes(worker: Worker, ending: ShardOver) -> list[str]:
    if ending.status != "passed" or not worker.tests:
        return []
    return [f"a shard wrote no {text} to bring back" for text in sorted(worker.luggage.unmatched)]


def _longest(times: Mapping[str, float]) -> dict[str, float]:
    """As many of the times as a result has room for."""
    longest = sorted(times, key=lambda name: -times[name])[:_MOST_TIMES]
    return {name: round(times[name], 4) for name in longest}


def _is_excusable(ending: ShardOver, worker: Worker, plan: Plan) -> bool:
    """Whether nothing failed but tests that `collect` may let pass."""
    if ending.status != "failed" or ending.message or worker.doubt or not worker.failed:
        return False
    return all(plan.may_excuse(worker.shard.task, key) for key in worker.failed)


def _worker(plan: Plan, shard: Shard, place: Path, out: Path, log: Log, setting: Setting) -> Worker:
    """Lays out the shard's folders in `place`, and unpacks its files."""
    for name in ("files", "scratch", "tmp"):
        (place / name).mkdir()
    top = Path.cwd()
    if setting.unpack:
        top = place / "files"
        setting.unpack(top)
    folder = top / shard.task.directory
    if not folder.is_dir():
        raise ShardOver("not run", f"its directory {shard.task.directory} is not among its files")
    environment = _environment(plan, shard, place / "tmp", setting)
    return Worker(shard, top, folder, out, place / "scratch", environment, log, setting.stop)


def _environment(plan: Plan, shard: Shard, temporary: Path, setting: Setting) -> dict[str, str]:
    """The variables of the shard's command. Each step overrides those before it."""
    # Parameters from a set must come in the same order on every shard.
    variables = {"PYTHONHASHSEED": str(int(plan.id[:_SEED_DIGITS], 16))}
    for name, value in child_environment(setting.pass_env).items():
        if not name.startswith(_OF_AN_OUTER_SHARD):
            variables[name] = value
    variables.update(dict.fromkeys(_TEMPORARY_FOLDERS, str(temporary)))
    if shard.task.silence:
        variables["PYTHONUNBUFFERED"] = "1"
    variables.update(shard.task.env)
    variables.update(setting.secrets)
    variables["BENCHYARD_SHARD_INDEX"] = str(shard.index)
    variables["BENCHYARD_SHARD_COUNT"] = str(shard.task.count)
    return variables

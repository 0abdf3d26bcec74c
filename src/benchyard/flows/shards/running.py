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
from benchyard.flows.shards import splits
from benchyard.flows.shards.splits.benchmarks import benchmarks
from benchyard.flows.shards.worker import Ends, Worker
from benchyard.log import Log, inert
from benchyard.model.shards import LOG_FILE, RESULT_FILE, Plan, Shard, ShardResult, Split, encode
from benchyard.runner import machine
from benchyard.runner.process import Stopped
from benchyard.runner.shards.scripts import split_of

_SPLITS: dict[Split, Callable[[Worker], None]] = {
    "variables": splits.by_variables,
    "gtest": splits.google_test,
    "pytest": splits.pytest,
    "list": splits.item_list,
    "each": splits.each_item,
    "benchmarks": benchmarks,
}
_LOG_START, _LOG_END_LINES = 32 << 20, 500
_OF_AN_OUTER_SHARD = ("GTEST_SHARD_", "GTEST_TOTAL_SHARDS", "BENCHYARD_SHARD_")


@dataclass(frozen=True)
class Setting:
    """`unpack` fills an empty folder with the plan's files. Without it, shards run in place."""

    unpack: Callable[[Path], None] | None
    attempt: int = 1
    url: str | None = None
    pass_env: Sequence[str] = ()
    echo: Log | None = None
    stop: threading.Event | None = None
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)


class _Transcript(Log):
    """The start and the end of the output, as a runaway test can print gigabytes."""

    def __init__(self, file: IO[bytes], setting: Setting) -> None:
        self._file, self._echo = file, setting.echo
        passed = (os.environ.get(name, "") for name in setting.pass_env)
        self._secrets = [text for text in (*setting.secrets.values(), *passed) if len(text) > 5]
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
    )
    write_whole(out / RESULT_FILE, encode(result))
    began, worker, ending = time.monotonic(), None, Ends("cancelled", "it was told to stop")
    parent = os.environ.get("RUNNER_TEMP") or None
    with (
        tempfile.TemporaryDirectory(prefix="shard-", dir=parent, ignore_cleanup_errors=True) as at,
        _transcript(out / LOG_FILE, setting) as log,
    ):
        try:
            worker = _worker(plan, shard, Path(at), out.absolute(), log, setting)
            task = shard.task
            _SPLITS[split_of(task.command, worker.folder) if task.split == "auto" else task.split](
                worker
            )
            ending = Ends("passed", "")
        except Ends as error:
            ending = error
        except (BenchyardError, OSError) as error:
            ending = Ends("not run", str(error))
        except Stopped:
            pass
        finally:
            result = replace(result, status=ending.status, message=ending.message)
            if worker:
                with suppress(OSError):
                    worker.keep_declared()
                    worker.mend_names()
                result = replace(
                    result,
                    exit_code=worker.exit_code,
                    seconds=round(time.monotonic() - worker.started, 3),
                    setup_seconds=round(worker.started - began, 3),
                    tries=worker.tries,
                    tests=worker.tests,
                    listing=worker.listing,
                    ignored_split=worker.ignored_split,
                    warnings=worker.warnings,
                )
            write_whole(out / RESULT_FILE, encode(result))
    return result


def _worker(plan: Plan, shard: Shard, place: Path, out: Path, log: Log, setting: Setting) -> Worker:
    task, top = shard.task, Path.cwd()
    for name in ("files", "scratch", "tmp"):
        (place / name).mkdir()
    if setting.unpack:
        setting.unpack(top := place / "files")
    if not (top / task.directory).is_dir():
        raise Ends("not run", f"its directory {task.directory} is not among its files")
    inherited = child_environment(setting.pass_env).items()
    environment = {
        # Parameters from a set must come in the same order on every shard.
        "PYTHONHASHSEED": str(int(plan.id[:7], 16)),
        **{name: value for name, value in inherited if not name.startswith(_OF_AN_OUTER_SHARD)},
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP", "TEST_TMPDIR"), str(place / "tmp")),
        **({"PYTHONUNBUFFERED": "1"} if task.silence else {}),
        **task.env,
        **setting.secrets,
        "BENCHYARD_SHARD_INDEX": str(shard.index),
        "BENCHYARD_SHARD_COUNT": str(task.count),
    }
    folder = top / task.directory
    return Worker(shard, folder, out, place / "scratch", environment, log, setting.stop)

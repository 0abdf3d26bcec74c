"""Splits pytest, through a plugin that keeps the shard's tests and notes how each ended."""

import json
import os
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchyard.analysis.shards import balancing
from benchyard.analysis.shards.balancing import listing_of
from benchyard.flows.shards.splits.tries import has_passed, not_run, note_doubt
from benchyard.flows.shards.worker import ShardOver, Worker
from benchyard.runner import shards

_PLUGIN = "benchyard_shard"


class _Collected(NamedTuple):
    """All that one pytest process collected, before the split."""

    digest: str
    tests: int


@dataclass
class _Notes:
    """What the plugin noted in one try. A key is the number of a pytest, a space and a test."""

    started: int = 0
    ended: int = 0
    collected: list[_Collected] = field(default_factory=list)
    due: set[str] = field(default_factory=set)
    done: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)


def run(worker: Worker) -> None:
    """Runs pytest's part. A retry leaves out the tests that have passed."""
    variables = _install_plugin(worker)
    done: set[str] = set()
    while True:
        worker.begin_try()
        folder = worker.scratch / f"try-{worker.tries}"
        settings = _write_settings(worker, folder, done)
        failure = worker.run([], {**variables, "BENCHYARD_SHARD_SETTINGS": str(settings)})
        notes = _read_notes(folder)
        if failure and _PLUGIN in worker.last_output and not notes.started:
            why = "it drops the plugin from PYTHONPATH; add to that, or set `env`"
            raise ShardOver("failed", why)
        if notes.started > notes.ended:
            raise ShardOver("crashed", "pytest exited in the middle of its tests")
        tests = worker.read()
        if not failure and any(each.tests == 0 for each in notes.collected):
            raise ShardOver("failed", "pytest found no tests; check its paths and the filter")
        if not notes.started:  # as in a container, or under tox, which hides variables
            worker.ignored_split = not failure
            worker.listing = listing_of(tests.all)
        elif not failure:  # a script that failed may have stopped before another pytest
            worker.listing = listing_of(each.digest for each in notes.collected)

        done |= notes.done
        failed = notes.failed - done
        left_out = {key.partition(" ")[2] for key in notes.due - done - failed}
        if left_out and not failure:
            raise not_run(left_out)
        note_doubt(worker, left_out)
        if has_passed(worker, failure, failed or tests.failed, can_retry=bool(failed)):
            return
        if not worker.only_tests_failed:
            done = set()


def _install_plugin(worker: Worker) -> dict[str, str]:
    """Copies the plugin to where the user's Python can load it. Returns the variables for that."""
    library = worker.scratch / "plugin"
    library.mkdir()
    shutil.copyfile(balancing.__file__, library / "benchyard_balancing.py")
    shutil.copyfile(Path(shards.__file__).with_name("pytest_plugin.py"), library / f"{_PLUGIN}.py")

    def extended(name: str, separator: str, ours: str) -> str:
        own = worker.environment.get(name)
        return f"{own}{separator}{ours}" if own else ours

    # A script such as `PYTHONPATH=src pytest` would hide the plugin, so it is put in front there.
    worker.script = re.sub(r"(?<![^\s;&(])PYTHONPATH=", r'\g<0>"$BENCHYARD_PLUGIN"', worker.script)
    return {
        "PYTHONPATH": extended("PYTHONPATH", os.pathsep, str(library)),
        "PYTEST_PLUGINS": extended("PYTEST_PLUGINS", ",", _PLUGIN),
        # Git Bash turns a list for Windows only if all of it is written its way.
        "BENCHYARD_PLUGIN": re.sub(r"^(\w):", r"/\1", library.as_posix()) + ":",
    }


def _write_settings(worker: Worker, folder: Path, done: Collection[str]) -> Path:
    """Makes the try's folder with the plugin's settings in it, and returns their path."""
    task = worker.shard.task
    to_restore = {name: worker.environment.get(name) for name in ("PYTHONPATH", "PYTEST_PLUGINS")}
    settings = {
        "index": worker.shard.index,
        "count": task.count,
        "done": sorted(done),
        "weights": task.weights,
        "usual": task.usual,
        "environment": to_restore,
        "folder": str(folder),
        "reports": str(worker.reports),
        "filter": task.filter,
    }
    folder.mkdir()
    path = folder / "settings"
    path.write_text(json.dumps(settings))
    return path


def _read_notes(folder: Path) -> _Notes:
    notes = _Notes()
    for path in folder.glob("*.notes"):
        *whole_lines, _unfinished = path.read_text().split("\n")
        for line in whole_lines:
            match json.loads(line):
                case ["start"]:
                    notes.started += 1
                case ["end"]:
                    notes.ended += 1
                case ["listing", digest, tests]:
                    notes.collected.append(_Collected(digest, tests))
                case ["due", keys]:
                    notes.due.update(keys)
                case ["done", key]:
                    notes.done.add(key)
                case ["failed", key]:
                    notes.failed.add(key)
    return notes

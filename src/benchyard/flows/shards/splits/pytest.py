"""Splits pytest, through a plugin that keeps the shard's tests and notes how each ended."""

import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchyard.analysis.shards import balancing
from benchyard.analysis.shards.balancing import listing_of
from benchyard.flows.shards.endings import ShardOver, crash_of, fault_of, how_it_died, shown
from benchyard.flows.shards.splits.cases import failed_case
from benchyard.flows.shards.splits.tries import (
    CUT_SHORT,
    doubt_about_exit,
    has_passed,
    never_ran,
    not_run,
    other_fault,
)
from benchyard.flows.shards.worker import Worker
from benchyard.formats.testruns.fields import detail
from benchyard.model.cases import PASSED, STATUSES, Case
from benchyard.runner.process import Ended
from benchyard.runner.shards import last_words
from benchyard.runner.shards.pytest_notes import Notes, PytestWatcher, Running
from benchyard.runner.shards.scripts import is_simple

_PLUGIN = "benchyard_shard"


@dataclass
class _Try:
    """What the processes of one try have done. Keys are as in `Notes`."""

    results: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    lost: set[str] = field(default_factory=set)
    """The tests that ended a process."""
    due: set[str] = field(default_factory=set)
    failure: str = ""
    last: Notes = field(default_factory=Notes)

    @property
    def failed(self) -> set[str]:
        return self.lost | {key for key, each in self.results.items() if each["status"] == "failed"}

    @property
    def left(self) -> set[str]:
        """The due tests that have not run, without the numbers of their pytests."""
        return set(map(_test_of, self.due - self.results.keys() - self.lost))


def run(worker: Worker) -> None:
    """Runs pytest's part. A retry leaves out the passed tests that have no bearing on a failure."""
    variables = _install_plugin(worker)
    done: set[str] = set()
    passed: dict[str, Mapping[str, Any]] = {}
    while True:
        worker.begin_try()
        tried = _run_try(worker, variables, done)
        failure = tried.failure
        notes = tried.last
        tests = worker.read()
        if not failure and any(each.tests == 0 for each in notes.collected):
            raise ShardOver("failed", "pytest found no tests; check its paths and the filter")
        if not notes.started:  # as in a container, or under tox, which hides variables
            worker.ignored_split = not failure
            worker.listing = listing_of(tests.all)
        elif not failure:  # a script that failed may have stopped before another pytest
            worker.listing = listing_of(each.digest for each in notes.collected)

        if tried.left and not failure:
            raise not_run(tried.left)
        doubt = CUT_SHORT if tried.lost else doubt_about_exit(worker) or other_fault(worker)
        worker.doubt = not_run(tried.left).message if tried.left else doubt
        failed = tried.failed if failure or tests.failed else set()
        if has_passed(worker, failure, failed or tests.failed, can_retry=bool(failed)):
            return
        passed = {key: each for key, each in (passed | tried.results).items() if key not in failed}
        # What ran before a crash may be its cause.
        if tried.lost or doubt_about_exit(worker) or "Sanitizer" in worker.last_output:
            done = set()
        else:
            needs = {tie for key in failed for tie in tried.results[key]["needs"]}
            done = {key for key, each in passed.items() if needs.isdisjoint(each["offers"])}


def _run_try(worker: Worker, variables: Mapping[str, str], done: set[str]) -> _Try:
    """Runs all but the `done` tests, in a new process whenever one of them has ended the last."""
    tried = _Try()
    for restarts in range(worker.shard.task.restarts + 1):
        folder = Path(tempfile.mkdtemp(dir=worker.scratch))
        settings = _write_settings(worker, folder, done | tried.results.keys() | tried.lost)
        watcher = PytestWatcher(worker.shard.task.test_timeout, folder)
        began = time.time()
        ended = worker.watch([], {**variables, "BENCHYARD_SHARD_SETTINGS": str(settings)}, watcher)
        notes = tried.last = watcher.notes()
        if notes.collected and not worker.starts:
            worker.listing_seconds = worker.starts[""] = max(notes.collected[0].at - began, 0)
        tried.failure = ended.problem.message if ended.problem else ""
        if tried.failure and _PLUGIN in worker.last_output and not notes.started:
            why = "it drops the plugin from PYTHONPATH; add to that, or set `env`"
            raise ShardOver("failed", why)
        tried.due |= notes.due
        tried.results.update(notes.results)
        tried.lost |= {test.key for test in notes.running.values()}
        is_cut = _keep_unreported(worker, notes, ended, tried)
        # xdist replaces a dead worker by itself, but only a few times.
        has_lost_workers = any(not stem.name.endswith("main") for stem in notes.running)
        if not (is_cut or (has_lost_workers and tried.left)):
            break
        if tried.left:
            worker.restart(restarts, tried.left)
        elif is_simple(worker.script):  # or else the script may have another pytest to run
            break
    return tried


def _keep_unreported(worker: Worker, notes: Notes, ended: Ended, tried: _Try) -> bool:
    """Reports the results of a pytest that did not come to its end, and says if a test ended it.

    Raises `ShardOver` if something else did.
    """
    unended = notes.started - notes.ended

    def is_unreported(key: str) -> bool:
        turn, _, _ = key.partition(" ")
        return turn in unended

    cases = [_case_of(key, each) for key, each in notes.results.items() if is_unreported(key)]
    running = [test for test in notes.running.values() if is_unreported(test.key)]
    if worker.is_out_of_time:
        worker.reports.add(cases)
        ending = worker.out_of_time([shown(_test_of(test.key)) for test in running])
        raise never_ran(worker, ending, tried.left)
    worker.reports.add([*cases, *(_lost_case(worker, test, ended) for test in running)])
    if running:
        return True
    fault = fault_of(ended, has_failed_test=True)
    if not fault and unended:
        fault = ShardOver("crashed", "pytest exited before its end, outside any test")
    if fault:
        raise never_ran(worker, fault, tried.left)
    return False


def _test_of(key: str) -> str:
    _, _, test = key.partition(" ")
    return test


def _case_of(key: str, result: Mapping[str, Any]) -> Case:
    group, _, name = _test_of(key).partition("::")
    status = STATUSES.index(result["status"])
    why = None if status == PASSED else detail(result.get("message"), result.get("text"))
    return group, name, status, result["seconds"], 1, why


def _lost_case(worker: Worker, test: Running, ended: Ended) -> Case:
    """The failure of a test that ended its process, which is also logged."""
    group, _, name = _test_of(test.key).partition("::")
    why, text = last_words.of(test.stem)
    if not why or (crash_of(ended) and not test.stem.with_suffix(".stopped").exists()):
        why = how_it_died(ended)
    worker.log.info(f"{group}::{name} failed: {why}\n{text}".rstrip())
    if "last output" not in text:  # pytest did not capture it
        text = f"{text}\n\n{worker.last_output}"
    return failed_case(group, name, why, text, time.monotonic() - test.since)


def _install_plugin(worker: Worker) -> dict[str, str]:
    """Copies the plugin to where the user's Python can load it. Returns the variables for that."""
    library = worker.scratch / "plugin"
    library.mkdir()
    shutil.copyfile(balancing.__file__, library / "benchyard_balancing.py")
    shutil.copyfile(last_words.__file__, library / "benchyard_last_words.py")
    plugin = Path(last_words.__file__).with_name("pytest_plugin.py")
    shutil.copyfile(plugin, library / f"{_PLUGIN}.py")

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
    """Writes the plugin's settings into the folder for its notes, and returns their path."""
    task = worker.shard.task
    reports = worker.reports.folder
    to_restore = {name: worker.environment.get(name) for name in ("PYTHONPATH", "PYTEST_PLUGINS")}
    settings = {
        "index": worker.shard.index,
        "count": task.count,
        "done": sorted(done),
        "weights": task.weights,
        "usual": task.usual,
        "keep_together": task.keep_together,
        "failed_lately": task.failed_lately,
        "knows_all": task.knows_all,
        "tells_skipped_modules": worker.shard.index == 0 and not any(reports.glob("*.xml")),
        "may_retry": worker.may_retry,
        "environment": to_restore,
        "folder": str(folder),
        "reports": str(reports),
        "filter": task.filter,
    }
    path = folder / "settings"
    path.write_text(json.dumps(settings))
    return path

"""Splits GoogleTest binaries by exact names, and starts one anew after a test has ended it."""

import json
import os
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from benchyard.analysis.shards.balancing import group_of, key_of, listing_of
from benchyard.flows.shards.endings import ShardOver
from benchyard.flows.shards.splits import variables
from benchyard.flows.shards.splits.gtest_process import run_binary
from benchyard.flows.shards.splits.rounds import Round, run_in_rounds
from benchyard.flows.shards.splits.tries import doubt_about_exit
from benchyard.flows.shards.worker import Worker
from benchyard.runner.shards.recognising import ends_in_google_test


def run(worker: Worker) -> None:
    """Lists a GoogleTest binary's tests, and runs the shard's share of them."""
    task = worker.shard.task
    try:
        files = _list_tests(worker, [])
    except ShardOver as error:
        if task.weights or error.status != "failed":
            raise
        variables.run(worker)  # before 1.8.1, GoogleTest writes no list
        return
    if task.filter:  # on top of any that the user's command or variables have
        wanted = _list_tests(worker, [f"--gtest_filter={task.filter}"])
        files = {key: file for key, file in files.items() if key in wanted}
    ties = {}
    if task.keep_together == "class":
        ties = {key: [group_of(key)] for key in files}
    elif task.keep_together == "file":
        ties = {key: [group_of(key), file or group_of(key)] for key, file in files.items()}
    share = worker.take_share(list(files), ties)
    # A script may stop before another binary.
    may_end_early = not ends_in_google_test(worker.script, worker.folder)
    run_in_rounds(worker, _GoogleTest(worker), share, may_end_early=may_end_early)


class _GoogleTest:
    keeps_order = False

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._skipped: set[str] = set()

    def begin_try(self) -> None:
        self._skipped = set()

    def run(self, units: list[str]) -> Round:
        worker = self._worker
        folder = Path(tempfile.mkdtemp(prefix="round-", dir=worker.scratch))
        output = f"xml:{folder}{os.sep}"
        arguments = [f"--gtest_output={output}", _filter_flag(worker, units)]
        ran = run_binary(worker, arguments, {"GTEST_OUTPUT": output})
        tests = worker.reports.adopt(folder)
        if not (tests.reports or ran.cases or ran.fault or ran.is_cut):
            raise ShardOver("failed", ran.failure or "it wrote no report")
        tests.add(ran.cases)
        failed_suites = {key for key in tests.failed if key.endswith("::")}  # in their own set-up
        if tests.all - failed_suites - set(units):
            worker.ignored_split = True
            worker.listing = listing_of(tests.all)
        self._skipped |= tests.skipped  # --gtest_fail_fast skips the rest

        finished = tests.all
        unfinished = [unit for unit in units if unit not in finished]
        if ran.is_cut or ran.fault:
            return Round(ran.cases, unfinished, is_cut=ran.is_cut, fault=ran.fault)
        fault = ShardOver("failed", ran.failure) if ran.failure and not tests.failed else None
        doubt = doubt_about_exit(worker)
        if ran.has_failed_outside_tests and not failed_suites:
            doubt = "an assertion failed outside its tests"
        return Round(ran.cases, left_out=unfinished, fault=fault, doubt=doubt)

    def to_retry(self, units: Sequence[str], failed: Collection[str]) -> Collection[str]:
        return {*failed, *self._skipped}


def _filter_flag(worker: Worker, keys: Collection[str]) -> str:
    """The flag that selects these tests. It names a file, as one argument holds only 128 KiB."""
    names = ":".join(key.replace("::", ".", 1) for key in sorted(keys))
    path = worker.scratch / "flags"
    path.write_bytes(f"--gtest_filter={names}\n".encode())
    return f"--gtest_flagfile={path}"


def _list_tests(worker: Worker, arguments: list[str]) -> dict[str, str]:
    """Asks the command for its tests, and returns the file of each by its key.

    The lists go into a folder, where each binary of a script leaves a file of its own.
    """
    folder = Path(tempfile.mkdtemp(prefix="list-", dir=worker.scratch)) / "lists"
    arguments = [*arguments, "--gtest_list_tests", f"--gtest_output=json:{folder}{os.sep}"]
    failure = worker.list_tests(arguments, {})
    files = {}
    try:
        for path in sorted(folder.iterdir()):
            for suite in json.loads(path.read_bytes().decode(errors="replace"))["testsuites"]:
                for test in suite["testsuite"]:
                    files[key_of(suite["name"], test["name"])] = test.get("file", "")
    except (OSError, ValueError, KeyError, TypeError):
        why = failure or "it gave no list"
        raise ShardOver("failed", f"{why} when asked for its tests; see `split`") from None
    return files

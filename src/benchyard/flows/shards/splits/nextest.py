"""Splits cargo-nextest by filtersets. It runs each test in a process of its own already."""

import json
import re
import shlex
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchyard.analysis.shards.balancing import key_of
from benchyard.flows.shards.endings import ShardOver, fault_of
from benchyard.flows.shards.splits.calls import Call, passing_filter
from benchyard.flows.shards.splits.cases import cases_in, has_failure, key_of_case, with_reason
from benchyard.flows.shards.splits.rounds import Round, run_in_rounds
from benchyard.flows.shards.splits.tries import doubt_about_exit
from benchyard.flows.shards.worker import Worker
from benchyard.model.cases import FAILED, Case
from benchyard.runner.shards.flags import without
from benchyard.runner.shards.process_per_test import NextestWatcher

_TESTS_FAILED = 100  # an exit code
_TESTS_IN_A_FILTERSET = 100
_MOST_TESTS = 3000  # on one command line
_WHEN_TO_STOP = ("--fail-fast", "--ff", "--no-fail-fast", "--nff")
# The flags of `run` that `list` lacks.
_SWITCHES_OF_RUN = (
    *_WHEN_TO_STOP,
    *("--hide-progress-bar", "--no-capture", "--nocapture", "--no-input-handler"),
    "--no-output-indent",
)
_OPTIONS_OF_RUN = (
    *("-j", "--jobs", "--test-threads", "--retries", "--max-fail", "--no-tests", "--flaky-result"),
    *("--failure-output", "--success-output", "--status-level", "--final-status-level"),
    *("--message-format", "--message-format-version", "--show-progress", "--max-progress-running"),
    *("--stress-count", "--stress-duration", "--debugger", "--tracer"),
)
# The list has heeded these. Filtersets would add to ours, and a partition would halve it again.
_OPTIONS_OF_CHOICE = ("-E", "--filterset", "--filter-expr", "--partition")


class _Test(NamedTuple):
    binary: str
    name: str


class _Command(NamedTuple):
    program: list[str]
    """Up to the word `nextest`."""
    arguments: list[str]
    for_binaries: list[str]
    """`--` and what follows."""


def run(worker: Worker) -> None:
    call = Call(worker, "nextest")
    words = call.words
    start = words.index("nextest") + 1
    end = words.index("--") if "--" in words else len(words)
    command = _Command(words[:start], words[start + 1 : end], words[end:])
    listed = _list_tests(call, command)
    wanted = set(passing_filter(worker, (test.name for test in listed)))
    tests = {key_of(*test): test for test in listed if test.name in wanted}
    ties = {key: _ties(test, worker) for key, test in tests.items()}
    share = worker.take_share(list(tests), ties)
    runner = _Nextest(worker, call, command, tests)
    run_in_rounds(worker, runner, share, may_end_early=call.may_end_early)


def _list_tests(call: Call, command: _Command) -> list[_Test]:
    arguments = without(command.arguments, _SWITCHES_OF_RUN, _OPTIONS_OF_RUN)
    for_binaries = without(command.for_binaries, _SWITCHES_OF_RUN, ())
    words = [*command.program, "list", "--message-format=json", *arguments, *for_binaries]
    try:
        *_, last_line = call.ask(shlex.join(words), "its tests").splitlines()
        return [
            _Test(binary, name)
            for binary, suite in json.loads(last_line)["rust-suites"].items()
            for name, test in suite.get("testcases", {}).items()
            if test["filter-match"]["status"] == "matches"
        ]
    except (ValueError, KeyError, TypeError):
        raise ShardOver("failed", "nextest gave no list of its tests; see `split`") from None


def _ties(test: _Test, worker: Worker) -> list[str]:
    """A binary stands for a file, and a module for a class."""
    module, _, _ = test.name.rpartition("::")
    by_way = {"group": [], "class": [f"{test.binary} {module}"], "file": [test.binary]}
    return by_way[worker.shard.task.keep_together]


class _Nextest:
    keeps_order = False

    def __init__(self, worker: Worker, call: Call, command: _Command, tests: dict[str, _Test]):
        self._worker = worker
        self._call = call
        self._command = command
        self._tests = tests

    def begin_try(self) -> None:
        pass

    def run(self, units: list[str]) -> Round:
        worker = self._worker
        now = units[:_MOST_TESTS]
        store = Path(tempfile.mkdtemp(dir=worker.scratch))
        watcher = NextestWatcher(worker.shard.task.test_timeout)
        ended = self._call.run(shlex.join(self._words(now, store)), watcher)

        # The project's own settings may give the report another name.
        reports = [path for path in store.glob("*/**/*") if path.is_file()]
        cases, fault = cases_in(reports[0]) if reports else ([], None)
        # A set-up script is no test, unless it fails.
        due = set(now)
        cases = [case for case in cases if key_of_case(case) in due or has_failure([case])]
        cases = [_explained(case, watcher) for case in cases]
        if worker.is_out_of_time:  # it fails the tests that it was told to stop
            stopped = [case for case in cases if "SIGTERM" in str(case)]
            cases = [case for case in cases if case not in stopped]
            fault = worker.out_of_time([name for _, name, *_ in stopped])
        fault = fault or fault_of(ended, has_failed_test=has_failure(cases))
        if not reports and ended.code in (0, _TESTS_FAILED):
            why = (
                "nextest's report was not found; give junit.path a plain name, and unset store.dir"
            )
            raise ShardOver("failed", why)
        finished = set(map(key_of_case, cases))
        if fault:
            left = [unit for unit in units if unit not in finished]
            return Round(cases, left if fault.status == "timed out" else [], fault=fault)
        doubt = doubt_about_exit(worker, _TESTS_FAILED)
        return Round(cases, units[len(now) :], due - finished, doubt=doubt)

    def _words(self, units: list[str], store: Path) -> list[str]:
        command = self._command
        settings = store / "settings.toml"
        folder = json.dumps(str(store), ensure_ascii=False)
        text = f'[store]\ndir = {folder}\n[profile.default.junit]\npath = "junit.xml"\n'
        settings.write_bytes(text.encode())
        arguments = without(command.arguments, (), _OPTIONS_OF_CHOICE)
        if without(arguments, _WHEN_TO_STOP, ("--max-fail",)) == arguments:
            arguments.append("--no-fail-fast")
        arguments.append(f"--tool-config-file=benchyard:{settings}")
        for filterset in _filtersets([self._tests[unit] for unit in units]):
            arguments += ["-E", filterset]
        return [*command.program, "run", *arguments, *command.for_binaries]

    def to_retry(self, units: Sequence[str], failed: Collection[str]) -> Collection[str]:
        return failed


def _filtersets(tests: list[_Test]) -> Iterator[str]:
    """Yields expressions that together select exactly these tests."""
    by_binary: dict[str, list[str]] = {}
    for test in tests:
        by_binary.setdefault(test.binary, []).append(f"test(={_literal(test.name)})")
    for binary, names in by_binary.items():
        for start in range(0, len(names), _TESTS_IN_A_FILTERSET):
            some = "|".join(names[start : start + _TESTS_IN_A_FILTERSET])
            yield f"binary_id(={_literal(binary)})&({some})"


def _literal(name: str) -> str:
    return re.sub(r"[\\),]", r"\\\g<0>", name)


def _explained(case: Case, watcher: NextestWatcher) -> Case:
    _, name, status, _, _, _ = case
    why = watcher.why_stopped(name)
    return with_reason(case, why) if why and status == FAILED else case

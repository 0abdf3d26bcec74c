"""Splits CTest. Each of its tests counts as one, whatever runs inside."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from benchyard.analysis.shards.balancing import key_of
from benchyard.analysis.shards.shares import Share
from benchyard.flows.shards.endings import ShardOver, fault_of
from benchyard.flows.shards.splits.calls import Call, passing_filter
from benchyard.flows.shards.splits.cases import (
    cases_in,
    failed_case,
    has_failure,
    key_of_case,
    with_reason,
)
from benchyard.flows.shards.splits.rounds import Round, run_in_rounds
from benchyard.flows.shards.splits.tries import doubt_about_exit
from benchyard.flows.shards.worker import Worker
from benchyard.model.cases import FAILED, PASSED, SKIPPED, Case
from benchyard.runner.shards.process_per_test import CTestResult, CTestWatcher

_TESTS_FAILED = 8  # an exit code
_LONGEST_PATTERN = 8000  # characters; CMake compiles one into at most 64 KiB
_TIES = {
    "DEPENDS": "test",
    "FIXTURES_SETUP": "fixture",
    "FIXTURES_REQUIRED": "fixture",
    "FIXTURES_CLEANUP": "fixture",
    "RESOURCE_LOCK": "lock",
}
_EVERY_NUMBER = "1,,1"  # for -I, whose numbers would mean other tests after our -R


class _Test(NamedTuple):
    ties: list[str]
    """It shares one with the tests that it depends on, or that have its fixtures or locks."""
    is_disabled: bool


def run(worker: Worker) -> None:
    call = Call(worker, "ctest")
    tests = _list_tests(call)
    names = {_key(name): name for name in passing_filter(worker, tests)}
    share = worker.take_share(list(names), {key: tests[name].ties for key, name in names.items()})
    runner = _CTest(worker, call, share, names, tests)
    run_in_rounds(worker, runner, share, may_end_early=call.may_end_early)


def _key(name: str) -> str:
    """A test's key, as from CTest's report, in which XML has made a space of each tab."""
    name = name.replace("\t", " ")
    return key_of(name, name)


def _list_tests(call: Call) -> dict[str, _Test]:
    text = call.ask(call.with_more(["--show-only=json-v1"]), "its tests").decode(errors="replace")
    try:
        # A project's files may print something first.
        _, brace, rest = f"\n{text}".partition("\n{")
        listed = json.loads(brace + rest)["tests"]
    except (ValueError, KeyError):
        raise ShardOver("failed", "CTest gave no list of its tests; it takes CMake 3.21") from None
    tests = {}
    for test in listed:
        has: dict[str, Any] = {each["name"]: each["value"] for each in test.get("properties", ())}
        ties = [f"{kind} {value}" for name, kind in _TIES.items() for value in has.get(name, ())]
        tests[test["name"]] = _Test([f"test {test['name']}", *ties], bool(has.get("DISABLED")))
    return tests


class _CTest:
    keeps_order = False

    def __init__(
        self,
        worker: Worker,
        call: Call,
        share: Share,
        names: dict[str, str],
        tests: dict[str, _Test],
    ) -> None:
        self._worker = worker
        self._call = call
        self._share = share
        self._names = names
        self._tests = tests

    def begin_try(self) -> None:
        pass

    def run(self, units: list[str]) -> Round:
        worker = self._worker
        now = self._first_batch(units)
        names = [self._names[unit] for unit in now]
        if all(self._tests[name].is_disabled for name in names):  # CTest would find no tests
            skipped = [_case_of(name, CTestResult("Disabled", 0.0)) for name in names]
            return Round(skipped, [unit for unit in units if unit not in now])
        report = worker.scratch / "ctest.xml"
        report.unlink(missing_ok=True)
        pattern = "|".join(map(_literal, names))
        arguments = ["-R", f"^({pattern})$", "-I", _EVERY_NUMBER, "--output-junit", str(report)]
        watcher = CTestWatcher(worker.shard.task.test_timeout)
        ended = self._call.run(self._call.with_more(arguments), watcher)

        cases, fault = cases_in(report)
        is_stopped = ended.code is None and bool(watcher.hung) and not worker.is_out_of_time
        if not cases:  # it did not come to its end
            cases = [_case_of(name, result) for name, result in watcher.results.items()]
        if is_stopped:
            unended = watcher.hung.keys() - watcher.results.keys()
            cases += [failed_case(name, name, watcher.hung[name], "") for name in unended]
        elif worker.is_out_of_time:
            fault = worker.out_of_time(watcher.running(0))
        else:
            fault = fault or fault_of(ended, has_failed_test=has_failure(cases))
        cases = [_explained(case, watcher) for case in cases]
        # CTest adds the tests of a fixture, also those that `filter` leaves out.
        due = set(now)
        cases = [case for case in cases if key_of_case(case) in due or has_failure([case])]

        finished = set(map(key_of_case, cases))
        left = [unit for unit in units if unit not in finished]
        if is_stopped or (fault and fault.status == "timed out"):
            return Round(cases, left, is_cut=is_stopped, fault=fault)
        later = [unit for unit in left if unit not in due]
        doubt = doubt_about_exit(worker, _TESTS_FAILED)
        return Round(cases, later, due - finished, fault=fault, doubt=doubt)

    def _first_batch(self, units: list[str]) -> list[str]:
        """As many of the units as one pattern holds, with those that stay together with them."""
        length = 0
        for count, unit in enumerate(units):
            length += len(self._names[unit]) + 1
            if count and length > _LONGEST_PATTERN:
                together = self._share.with_companions(units[:count])
                return [unit for unit in units if unit in together]
        return units

    def to_retry(self, units: Sequence[str], failed: Collection[str]) -> Collection[str]:
        return failed


def _literal(name: str) -> str:
    """A pattern of CMake's for exactly this name."""
    return re.sub(r"[\\^$.*+?()\[\]|]", r"\\\g<0>", name)


def _case_of(name: str, result: CTestResult) -> Case:
    if result.word == "Passed":
        return name, name, PASSED, result.seconds, 1, None
    if "Skipped" in result.word or "Disabled" in result.word:
        return name, name, SKIPPED, result.seconds, 1, None
    return failed_case(name, name, result.word, "", result.seconds)


def _explained(case: Case, watcher: CTestWatcher) -> Case:
    """Adds to a failure why its process ended, which CTest's report may leave out."""
    _, name, status, _, _, _ = case
    result = watcher.results.get(name)
    if status == FAILED and name in watcher.hung:
        return with_reason(case, watcher.hung[name])
    if status == FAILED and result and ("Exception" in result.word or "Timeout" in result.word):
        return with_reason(case, result.word.removesuffix(" Exception"))
    return case

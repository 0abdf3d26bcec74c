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
_EVERY_NUMBER = "1,,1"  # for -I, whose numbers would mean other tests after our -R


class _Test(NamedTuple):
    depends: Sequence[str]
    provides: Sequence[str]
    """The fixtures that it sets up or cleans up."""
    requires: Sequence[str]


def run(worker: Worker) -> None:
    call = Call(worker, "ctest")
    tests = _list_tests(call)
    wanted = passing_filter(worker, tests)
    keys = {key_of(name, name): name for name in wanted}
    ties = {key_of(name, name): own for name, own in _ties({n: tests[n] for n in wanted}).items()}
    share = worker.take_share(list(keys), ties)
    run_in_rounds(
        worker, _CTest(worker, call, share, keys, tests), share, may_end_early=call.may_end_early
    )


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
        provides = [*has.get("FIXTURES_SETUP", ()), *has.get("FIXTURES_CLEANUP", ())]
        tests[test["name"]] = _Test(
            has.get("DEPENDS", ()), provides, has.get("FIXTURES_REQUIRED", ())
        )
    return tests


def _ties(tests: dict[str, _Test]) -> dict[str, list[str]]:
    """Ties a test to those that it depends on, and a fixture's tests to its first user.

    CTest runs a fixture's tests wherever they are needed, so its other users are free.
    """
    ties = {name: [f"test {name}"] for name in tests}
    tied_fixtures: set[str] = set()
    for name, test in tests.items():
        for other in test.depends:
            if other in tests and not _share_a_fixture(test, tests[other]):
                ties[name].append(f"test {other}")
        first_use = set(test.requires) - tied_fixtures
        tied_fixtures |= first_use
        ties[name] += [f"fixture {fixture}" for fixture in (*test.provides, *first_use)]
    return ties


def _share_a_fixture(one: _Test, other: _Test) -> bool:
    """Whether one serves the other, which CTest lists as a dependency too."""
    return bool({*one.provides} & {*other.requires} or {*other.provides} & {*one.requires})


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
        report = worker.scratch / "ctest.xml"
        report.unlink(missing_ok=True)
        pattern = "|".join(_literal(self._names[unit]) for unit in now)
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
        # CTest adds the tests of a fixture, which count on the shard that has them.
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
        """The failed tests, and all that share a fixture with one of them."""
        tests = {key: self._tests[name] for key, name in self._names.items()}
        if not tests.keys() >= set(failed):
            return units
        fixtures = {each for key in failed for each in (*tests[key].provides, *tests[key].requires)}
        return [unit for unit in units if unit in failed or fixtures & set(tests[unit].requires)]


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

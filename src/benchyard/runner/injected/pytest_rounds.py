"""A pytest plugin that makes one round short, and narrows it to the benchmarks that are wanted.

It serves pytest-benchmark and pytest-codspeed. A marker on a test still overrides it.
"""

from __future__ import annotations

import json
import os
import platform
import time
from collections.abc import Callable, Iterator
from typing import Any

import pytest

SHORT_TIMES = {
    "--benchmark-max-time": "0.005",
    "--codspeed-max-time": 0.01,
    "--codspeed-warmup-time": 0.002,
}
BENCHMARK_NAMES = {"benchmark", "codspeed_benchmark"}  # of the fixtures, and of the markers
# Taken out, so that a pytest which a benchmark starts does not use them too.
PIPES = os.environ.pop("BENCHYARD_PIPES", None)
BETWEEN_BENCHMARKS = b"p"
WITHIN_A_BENCHMARK = b"w"
SLICE_SECONDS = 0.0005  # the least time that a side runs between two pauses


def _is_given(config: Any, flag: str) -> bool:
    """Whether the user has set a flag, in any of the places that pytest reads."""
    given = (*config.invocation_params.args, *config.getini("addopts"))
    return any(flag in str(text) for text in (*given, os.environ.get("PYTEST_ADDOPTS", "")))


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    """Changes the options before either plugin reads them."""
    if not os.environ.get("BENCHYARD_BRIEF"):
        return
    for flag, seconds in SHORT_TIMES.items():
        name = flag[2:].replace("-", "_")
        if hasattr(config.option, name) and not _is_given(config, flag):
            setattr(config.option, name, seconds)


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_benchmark_generate_machine_info() -> dict[str, str]:
    """Leaves out the description of the CPU, which takes a second in every round."""
    return {"node": platform.node()}


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_benchmark_generate_commit_info() -> dict[str, str]:
    """Leaves out the description of the commit, which calls git in every round."""
    return {}


def _test_of(name: str) -> str:
    """A test's id without its folder, which the plugins count from different places."""
    path, _, test = name.partition("::")
    return f"{os.path.basename(path)}::{test}"


def _is_benchmark(item: Any) -> bool:
    names = {*getattr(item, "fixturenames", ()), *(mark.name for mark in item.iter_markers())}
    return not BENCHMARK_NAMES.isdisjoint(names)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Keeps only the wanted benchmarks, but one at least: pytest fails if it has no test."""
    kept = [item for item in items if _is_benchmark(item)]
    if "BENCHYARD_ONLY" in os.environ:
        with open(os.environ["BENCHYARD_ONLY"], encoding="utf-8") as file:
            wanted = {_test_of(name) for name in json.load(file)}
        kept = [item for item in kept if _test_of(item.nodeid) in wanted] or kept[:1]
    if kept:  # otherwise this pytest runs no benchmarks, and is none of our business
        items[:] = kept


def _pause(kind: bytes) -> None:
    """Waits while the other side has its turn, then moves to the core that it ran on.

    It is not tied to that core, so a benchmark with threads still has them all.
    """
    if not PIPES:
        return
    with open(os.path.join(PIPES, "answers"), "rb", buffering=0) as answers:
        with open(os.path.join(PIPES, "asks"), "wb", buffering=0) as asks:
            asks.write(kind)
        answer = answers.read(1)
    if answer and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[answer[0] % len(cores)]])
        os.sched_setaffinity(0, cores)


def _pausing(make_runner: Callable[..., Any]) -> Callable[..., Any]:
    """Makes pytest-benchmark pause between its samples too, where its clock does not run."""
    resumed = time.perf_counter()

    def make_pausing_runner(*arguments: Any, **keywords: Any) -> Callable[..., Any]:
        runner = make_runner(*arguments, **keywords)

        def take_sample(*loops: Any, **options: Any) -> Any:
            nonlocal resumed
            if time.perf_counter() - resumed > SLICE_SECONDS:
                _pause(WITHIN_A_BENCHMARK)
                resumed = time.perf_counter()
            return runner(*loops, **options)

        return take_sample

    return make_pausing_runner


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_call(item: Any) -> Iterator[None]:
    _pause(BETWEEN_BENCHMARKS)
    fixture: Any = getattr(item, "funcargs", {}).get("benchmark")
    if hasattr(fixture, "_make_runner") and "BENCHYARD_SEEN" in os.environ:
        open(os.environ["BENCHYARD_SEEN"] + "pytest-benchmark", "w").close()
    if PIPES and hasattr(fixture, "_make_runner"):
        fixture._make_runner = _pausing(fixture._make_runner)
    yield
    _pause(BETWEEN_BENCHMARKS)

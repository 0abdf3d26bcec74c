"""A pytest plugin that runs pytest-benchmark's functions for an instrument to watch.

It first starts pytest again, through the wrapper that names the instrument. The plan then says
what to do with each benchmark; runner/instruments/pytest_benchmark.py writes both.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import pytest

# x86-64 code for valgrind's request 0x43540004, which starts callgrind's instrumentation.
START_COUNTING = bytes.fromhex(
    "48c74424d004005443"  # mov qword [rsp-48], the request
    "488d4424d0"  # lea rax, [rsp-48]
    "48c1c70348c1c70d48c1c73d48c1c733"  # four rotations of rdi, which valgrind knows
    "4887db"  # xchg rbx, rbx
    "c3"  # ret
)
Arguments = Any  # those of a call: the positional ones, and the keywords


def start_again(folder: str) -> None:
    """Replaces this process by the wrapper, which runs the same command line."""
    if hasattr(sys, "orig_argv"):
        arguments = sys.orig_argv[1:]
    else:
        with open("/proc/self/cmdline", "rb") as file:
            arguments = [os.fsdecode(word) for word in file.read().split(b"\0")[1:-1]]
    os.environ["BENCHYARD_PYTEST_WRAPPED"] = folder
    wrapper = os.path.join(folder, "wrapper")
    os.execv(wrapper, [wrapper, sys.executable, *arguments])


# Both are taken out, so that a pytest which a benchmark starts runs as usual.
if "BENCHYARD_PYTEST_FOLDER" in os.environ:
    start_again(os.environ.pop("BENCHYARD_PYTEST_FOLDER"))
FOLDER = os.environ.pop("BENCHYARD_PYTEST_WRAPPED", "")
PLAN: dict[str, Any] = {}
if FOLDER:
    with open(os.path.join(FOLDER, "plan.json"), encoding="utf-8") as plan_file:
        PLAN = json.load(plan_file)


def name_of(fixture: Any) -> str | None:
    """The name that the plan has for a fixture's benchmark. It may have lost its folders."""
    path, _, test = fixture.fullname.partition("::")
    for name in (fixture.fullname, f"{os.path.basename(path)}::{test}"):
        if name in PLAN["names"]:
            return str(name)
    return None


def start_counting() -> None:
    """Switches callgrind on, which was off so that pytest would start sooner."""
    if PLAN.pop("starts_late", False):
        import ctypes
        import mmap

        page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        page.write(START_COUNTING)
        ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()


@contextmanager
def untraced() -> Iterator[None]:
    """Pauses coverage, as the harness does while it measures."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)


class Benchmark:
    """A function, with what comes before and after each call. It may be called `most` times."""

    def __init__(
        self,
        function: Callable[..., Any],
        prepare: Callable[[], Arguments],
        clean_up: Callable[..., Any] | None = None,
        most: int = sys.maxsize,
    ) -> None:
        self.function = function
        self.prepare = prepare
        self.clean_up = clean_up
        self.most = most

    def run(self, name: str | None) -> Any:
        """Runs it as the plan says, and returns the function's result."""
        with untraced():
            if name is None:
                return self.call(plainly)
            if "calls" in PLAN:
                return self.count(name)
            return self.sample(name) if "markers" in PLAN else self.count_lines(name)

    def call(self, caller: Callable[..., Any]) -> Any:
        args, kwargs = self.prepare()
        result = caller(self.function, args, kwargs)
        if self.clean_up:
            self.clean_up(*args, **kwargs)
        return result

    def count(self, name: str) -> Any:
        warm_ups, counted = PLAN["calls"][name]
        counted = min(counted, self.most)
        start_counting()
        was_collecting = gc.isenabled()
        gc.disable()  # or whichever call happens to fill a generation would pay for all
        try:
            for _ in range(min(warm_ups, self.most - counted)):
                self.call(plainly)
            for _ in range(counted):
                result = self.call(between_marks)
                note(name)
        finally:
            if was_collecting:
                gc.enable()
        return result

    def sample(self, name: str) -> Any:
        # The name of its file marks the samples of this benchmark.
        source = "lambda function, args, kwargs: function(*args, **kwargs)"
        marked = eval(compile(source, PLAN["markers"][name], "eval"))
        end = time.perf_counter() + PLAN["seconds"]
        result = self.call(marked)
        while self.most > 1 and time.perf_counter() < end:
            result = self.call(marked)
        return result

    def count_lines(self, name: str) -> Any:
        if self.most > 1:
            self.call(plainly)  # for what only the first call does
        counter = LineCounter()
        result = self.call(counter.call)
        note([name, list(counter.counts.items())])
        return result


class LineCounter:
    """Counts the lines that run, by their stacks of function, file and line."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[Any, ...]] = Counter()
        self.above: dict[FrameType, tuple[Any, ...]] = {}
        """The stack that led to each running frame."""

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        sys.settrace(self.trace)
        try:
            return function(*args, **kwargs)
        finally:
            sys.settrace(None)

    def stack_of(self, frame: FrameType | None) -> tuple[Any, ...]:
        if frame is None or frame not in self.above:
            return ()
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        return (*self.above[frame], (name, code.co_filename, frame.f_lineno or 0))

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "call":
            self.above[frame] = self.stack_of(frame.f_back)
        elif event == "line":
            self.counts[self.stack_of(frame)] += 1
        elif event == "return":
            self.above.pop(frame, None)
        return self.trace


def note(value: object) -> None:
    with open(os.path.join(FOLDER, f"notes.{os.getpid()}"), "a", encoding="utf-8") as notes:
        print(json.dumps(value), file=notes)


def plainly(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    return function(*args, **kwargs)


def between_marks(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Calls it between two functions that callgrind waits for."""
    os.getpgrp()
    result = function(*args, **kwargs)
    os.getsid(0)
    return result


def raw(fixture: Any, function_to_benchmark: Any, *args: Any, **kwargs: Any) -> Any:
    return Benchmark(function_to_benchmark, lambda: (args, kwargs)).run(name_of(fixture))


def raw_pedantic(fixture: Any, target: Any, **options: Any) -> Any:
    def prepare() -> Arguments:
        made = options["setup"]() if options.get("setup") else None
        return made or (options.get("args") or (), options.get("kwargs") or {})

    rounds = options.get("rounds", 1) + options.get("warmup_rounds", 0)
    most = rounds * options.get("iterations", 1)
    return Benchmark(target, prepare, options.get("teardown"), most).run(name_of(fixture))


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    """Puts our two functions in the place of the fixture's, which time the calls."""
    if not (PLAN and hasattr(config.option, "benchmark_disable")):
        return
    import pytest_benchmark
    from pytest_benchmark.fixture import BenchmarkFixture

    fixture: Any = BenchmarkFixture
    if not (hasattr(fixture, "_raw") and hasattr(fixture, "_raw_pedantic")):
        with open(os.path.join(FOLDER, "unknown-version"), "w", encoding="utf-8") as file:
            file.write(pytest_benchmark.__version__)
        raise pytest.UsageError("benchyard does not know this pytest-benchmark")
    fixture._raw = raw
    fixture._raw_pedantic = raw_pedantic
    # A test that reads its timings now fails, and any may be slow. Neither must stop the rest.
    config.option.maxfail = 0
    if hasattr(config.option, "timeout"):
        config.option.timeout = 0


@pytest.hookimpl(hookwrapper=True)
def pytest_pycollect_makemodule() -> Iterator[None]:
    """Leaves out the files with none of the benchmarks, as importing them is slow here."""
    outcome: Any = yield
    module = outcome.get_result()
    if PLAN and module is not None:
        files = {os.path.basename(name.partition("::")[0]) for name in PLAN["names"]}
        if os.path.basename(module.nodeid) not in {*files, "__init__.py", ""}:
            module.collect = list

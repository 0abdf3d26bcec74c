"""Google Benchmark under callgrind, which dumps whenever the harness's timer starts or stops."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchyard.files import is_binary_program
from benchyard.model.callgraph import Dump, Trace
from benchyard.runner.instruments.callgrind import Callgrind
from benchyard.runner.instruments.probe import (
    QUICK_SECONDS,
    RECOUNTED_CALLS,
    RUNS_THREADS,
    Probe,
    Traced,
    filters_for,
    scratch_folder,
    with_a_fault_for_the_rest,
)
from benchyard.runner.pacing import any_of
from benchyard.runner.workspace import Workspace

_STARTS = tuple(
    f"--dump-after=benchmark::State::{name}()" for name in ("StartKeepRunning", "ResumeTiming")
)
_PAUSE = "--dump-before=benchmark::State::PauseTiming()"
_FINISH = "--dump-before=benchmark::State::FinishKeepRunning()"
_REPORT = "--dump-before=benchmark::JSONReporter::ReportRuns"
_WARM_UPS = 2  # repetitions; the first pays for what is done only once
_FIELD = re.compile(r'^ +"(name|run_name|run_type|iterations|error_occurred|skipped)": (.*?),?$')
_THREADS = re.compile(r"/threads:(?!1$)\d+$")
_NO_DUMPS = (
    "callgrind wrote no dumps, as it did not meet Google Benchmark's timer. The program is "
    "stripped or built with LTO, or has a version of the library that is unknown here"
)


@dataclass(frozen=True)
class GoogleBenchmarkProbe(Probe):
    """One executable. Its benchmarks are those whose names begin with `prefix`."""

    workspace: Workspace
    program: Path
    arguments: Sequence[str] = ()
    prefix: str = ""
    listed: Collection[str] | None = None
    """What it says that it has, where the prefix cannot tell."""

    def share(self, names: Collection[str]) -> set[str]:
        own = {name for name in names if name.startswith(self.prefix)}
        if self.listed is None:
            return own
        return {name for name in own if name.removeprefix(self.prefix) in self.listed}

    def runs(self, name: str) -> int:
        return (_WARM_UPS + 1) * (_fixed_iterations(name) or 1)

    def trace(self, wanted: Mapping[str, float], callgrind: Callgrind) -> Traced:
        found: Traced = {}
        names = []
        for name in wanted:
            if _THREADS.search(name):
                found[name] = RUNS_THREADS
            else:
                names.append(name.removeprefix(self.prefix))
        are_quick = all(
            seconds * (_fixed_iterations(name) or 1) < QUICK_SECONDS
            for name, seconds in wanted.items()
        )
        counted = RECOUNTED_CALLS if callgrind.is_recount and are_quick else 1
        if names:
            for part, pattern in filters_for(names, partial(any_of, is_posix=True)):
                traced = self._trace(part, pattern, counted, callgrind)
                found |= {self.prefix + name: traced[name] for name in part}
        return found

    def _trace(
        self, names: Sequence[str], pattern: str, counted: int, callgrind: Callgrind
    ) -> Traced:
        """Runs one iteration in each repetition, and keeps the last `counted` of those."""
        with scratch_folder() as folder:
            flags = [*_STARTS, _PAUSE, _FINISH, f"{_REPORT}*"]
            if not is_binary_program(self.program):  # a script that starts the real one
                flags.append("--trace-children=yes")
            report = folder / "report.json"
            argv = [
                *callgrind.words(folder, *flags),
                str(self.program),
                *(word for word in self.arguments if not word.startswith("--benchmark_")),
                "--benchmark_min_time=0",
                f"--benchmark_repetitions={_WARM_UPS + counted}",
                f"--benchmark_filter={pattern}",
                f"--benchmark_out={report}",
                "--benchmark_out_format=json",
            ]
            own = {k: v for k, v in self.workspace.environment.items() if not _is_a_flag(k)}
            ended = callgrind.deadline.run(replace(self.workspace, environment=own), argv)
            processes = callgrind.dumps(folder, lambda trigger: trigger in (_PAUSE, _FINISH))
            runs = max(
                (list(_repetitions(each)) for each in processes.values()), key=len, default=[]
            )
            reported = _reported(report)
            # A program that was stopped may have ended a benchmark that it has not reported.
            is_aligned = len(runs) == len(reported) or (ended.problem and len(runs) > len(reported))
            traces = {}
            if is_aligned:
                for (name, iterations), each in zip(reported.items(), runs, strict=False):
                    # With a time or a number of its own, its earlier runs may be of another length.
                    last = each[-counted:] if len(each) == _WARM_UPS + counted else each[-1:]
                    if iterations:
                        dumps = [dump for run in last for dump in run]
                        traces[name] = Trace([dumps], iterations * len(last))
            return with_a_fault_for_the_rest(
                traces, names, lambda: callgrind.fault(folder, ended, _NO_DUMPS)
            )


def _fixed_iterations(name: str) -> int | None:
    """The iterations that a benchmark's own code asks for."""
    found = re.search(r"/iterations:(\d+)", name)
    return int(found[1]) if found else None


def _is_a_flag(variable: str) -> bool:
    """Whether the harness reads it. Some would change the order or the number of runs."""
    return variable.startswith(("BENCHMARK_ENABLE_RANDOM", "BENCHMARK_MIN_", "BENCHMARK_DRY_RUN"))


def _repetitions(dumps: Sequence[Dump]) -> Iterator[list[list[Dump]]]:
    """For each benchmark and each of its runs, the dumps during which the timer ran."""
    runs: list[list[Dump]] = []
    run: list[Dump] = []
    is_timing = False
    for dump in dumps:
        if is_timing and dump.trigger in (_PAUSE, _FINISH):
            run.append(dump)
        is_timing = dump.trigger in _STARTS
        if dump.trigger == _FINISH:
            runs.append(run)
            run = []
        elif dump.trigger.startswith(_REPORT) and runs:
            yield runs
            runs = []


def _reported(path: Path) -> dict[str, int]:
    """The iterations of each benchmark's last repetition, in order. 0 stands for unknown.

    It goes by lines, since a program that is stopped leaves the JSON unfinished.
    """
    rows: list[dict[str, object]] = []
    text = path.read_text("utf-8", errors="replace") if path.exists() else ""
    for line in text.partition('"benchmarks":')[2].split("\n")[:-1]:
        if field := _FIELD.match(line):
            if field[1] == "name":
                rows.append({})
            rows[-1][field[1]] = json.loads(field[2], strict=False)
    found: dict[str, int] = {}
    for row in rows:
        name = str(row.get("run_name", row["name"]))
        iterations = row.get("iterations")
        if row.get("error_occurred") or row.get("skipped"):
            found[name] = 0
        elif row.get("run_type") != "aggregate" and isinstance(iterations, int):
            found[name] = iterations
        elif str(row["name"]).endswith("_mean"):  # with ReportAggregatesOnly, there is no other
            found.setdefault(name, 0 if "/min_time:" in name else _fixed_iterations(name) or 1)
    return found

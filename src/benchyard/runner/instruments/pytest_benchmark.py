"""pytest-benchmark under callgrind or py-spy, by way of injected/pytest_instruments.py."""

import json
import os
import platform
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchyard.model.callgraph import Dump, Trace
from benchyard.model.profile import Frame, Profile, Stack
from benchyard.runner.instruments.callgrind import Callgrind
from benchyard.runner.instruments.hooked import Hooked
from benchyard.runner.instruments.probe import (
    QUICK_SECONDS,
    RECOUNTED_CALLS,
    Deadline,
    Probe,
    Sampled,
    Traced,
    scratch_folder,
    with_a_fault_for_the_rest,
    wrapping,
    write_script,
)
from benchyard.runner.instruments.samplers import NO_PY_SPY, Samplers
from benchyard.runner.pacing import pytest_plugin
from benchyard.runner.process import Ended

# The plugin calls these two functions of the C library around each call that counts.
_ZERO = "--zero-before=getpgrp"
_DUMP = "--dump-before=getsid"
# The calls to warm up with, as the interpreter adapts its code, and the calls to count.
_IF_QUICK = (10, 3)
_IF_QUICK_AGAIN = (10, RECOUNTED_CALLS)
_IF_SLOW = (1, 1)
_NO_DUMPS = "callgrind wrote no dumps, as pytest-benchmark's fixture did not call it"
_MARKER = "<benchyard {}>"


@dataclass(frozen=True)
class PytestProbe(Probe):
    command: Hooked

    def share(self, names: Collection[str]) -> set[str]:
        return {name for name in names if "::" in name}

    def trace(self, wanted: Mapping[str, float], callgrind: Callgrind) -> Traced:
        if_quick = _IF_QUICK_AGAIN if callgrind.is_recount else _IF_QUICK
        calls = {n: if_quick if s < QUICK_SECONDS else _IF_SLOW for n, s in wanted.items()}
        starts_late = platform.machine() == "x86_64"  # only there can the plugin switch it on
        with scratch_folder() as folder:
            flags = [_ZERO, _DUMP, *(["--instr-atstart=no"] if starts_late else [])]
            line = f"exec {wrapping(callgrind.words(folder, *flags))}"
            plan = {"calls": calls, "starts_late": starts_late}
            ended = self._run(list(wanted), line, plan, folder, callgrind.deadline)
            samples: dict[str, list[Dump]] = defaultdict(list)
            for process, dumps in callgrind.dumps(folder, _DUMP.__eq__).items():
                counted = [dump for dump in dumps if dump.trigger == _DUMP]
                noted = _noted(folder / f"notes.{process}")
                # A call that was stopped may have its dump and no note.
                if len(counted) - len(noted) in (0, 1 if ended.problem else 0):
                    for name, dump in zip(noted, counted, strict=False):
                        samples[name].append(dump)
            found: Traced = {
                name: Trace([each], len(each))
                if callgrind.is_recount
                else Trace([[d] for d in each])
                for name, each in samples.items()
            }
            return with_a_fault_for_the_rest(
                found,
                wanted,
                lambda: _unknown_version(folder) or callgrind.fault(folder, ended, _NO_DUMPS),
            )

    def sample(self, names: Sequence[str], samplers: Samplers) -> Sampled:
        py_spy = samplers.py_spy()
        if not py_spy:
            return dict.fromkeys(names, NO_PY_SPY)
        markers = {name: _MARKER.format(number) for number, name in enumerate(names)}
        costs: dict[str, dict[Stack, float]] = defaultdict(dict)
        with scratch_folder() as folder:
            line = f'exec {shlex.join(py_spy)} --output {shlex.quote(str(folder))}/spy.$$ -- "$@"'
            plan = {"markers": markers, "seconds": samplers.seconds}
            ended = self._run(names, line, plan, folder, samplers.deadline)
            for path in folder.glob("spy.*"):
                for stack, count in _samples_in(path, samplers).items():
                    for depth, frame in enumerate(stack):
                        if frame.file in markers.values():
                            own = costs[frame.file]
                            own[stack[depth + 1 :]] = own.get(stack[depth + 1 :], 0) + count
            found: Sampled = {
                name: Profile("time", costs[marker])
                for name, marker in markers.items()
                if marker in costs
            }
            return with_a_fault_for_the_rest(
                found, names, lambda: _unknown_version(folder) or samplers.py_spy_fault(ended)
            )

    def count_lines(self, names: Sequence[str], deadline: Deadline) -> Sampled:
        found: Sampled = {}
        with scratch_folder() as folder:
            self._run(names, 'exec "$@"', {}, folder, deadline)
            for path in folder.glob("notes.*"):
                for name, stacks in _noted(path):
                    costs = {tuple(Frame(*frame) for frame in stack): n for stack, n in stacks}
                    found[name] = Profile("lines", costs)
        return found

    def _run(
        self,
        names: Sequence[str],
        wrapper_line: str,
        plan: Mapping[str, object],
        folder: Path,
        deadline: Deadline,
    ) -> Ended:
        """Runs the command. Its pytest starts again through the wrapper, and follows the plan."""
        (folder / "plan.json").write_text(json.dumps({**plan, "names": names}), encoding="utf-8")
        write_script(folder / "wrapper", wrapper_line)
        environment = self.command.environment(names)
        plugin = pytest_plugin(folder, "pytest_instruments.py", "benchyard_instruments")
        for name in ("PYTHONPATH", "BENCHYARD_PYTHONPATH"):
            environment[name] = os.pathsep.join((plugin, environment[name]))
        environment["BENCHYARD_PYTEST_FOLDER"] = str(folder)
        return self.command.run(environment, deadline)


def _samples_in(path: Path, samplers: Samplers) -> Mapping[Stack, float]:
    """The samples in a file. py-spy leaves it empty if it fails or is stopped."""
    return samplers.read_speedscope(path).costs if path.stat().st_size else {}


def _noted(path: Path) -> list[Any]:
    """What the plugin noted of each call that it counted. A stop may have cut the last off."""
    *whole, _ = (path.read_text(encoding="utf-8") if path.exists() else "").split("\n")
    return list(map(json.loads, whole))


def _unknown_version(folder: Path) -> str | None:
    said = folder / "unknown-version"
    if not said.exists():
        return None
    version = said.read_text(encoding="utf-8")
    return f"the fixture of pytest-benchmark {version} is not built as in the versions known here"

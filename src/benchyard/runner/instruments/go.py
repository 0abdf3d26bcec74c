"""Go's benchmarks under callgrind or Go's own sampler.

Callgrind loses track of Go's calls too often to dump at a function. So the test programs are built
with an overlay on the package `testing`, whose timer then tells valgrind when it starts and stops.
"""

import json
import os
import platform
import re
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchyard.model.callgraph import Dump, Trace
from benchyard.model.measurement import without_number
from benchyard.model.profile import Profile
from benchyard.runner.go_rounds import GO_NAME
from benchyard.runner.instruments.callgrind import Callgrind
from benchyard.runner.instruments.hooked import Hooked
from benchyard.runner.instruments.probe import (
    QUICK_SECONDS,
    Probe,
    Sampled,
    Traced,
    failure_of,
    filters_for,
    scratch_folder,
    with_a_fault_for_the_rest,
    wrapping,
    write_script,
)
from benchyard.runner.instruments.samplers import Samplers
from benchyard.runner.pacing import INJECTED, go_filter

_WRAPPER = "BENCHYARD_GO_WRAPPER"
_TIMER = re.compile(r"^func \(b \*B\) (StartTimer|StopTimer|ResetTimer)\(\) \{$", re.MULTILINE)
_TIMER_METHODS = 3
# At the start of b.Loop, early releases of Go 1.24 have b.N at 1. Our labels need it at 0.
_EARLY_LOOP_START = re.compile(r"(?<=b\.loopN = 1\n\t\t)b\.ResetTimer\(\)")
_RESET = "Client Request: reset "
_STOP = "Client Request: stop "
_ONCE = ("-test.count=1", "-test.timeout=0")
# The iterations for a benchmark of which one takes less than so many seconds. Many even out the
# random seeds of maps.
_ITERATIONS = ((20e-6, 100), (QUICK_SECONDS, 10), (float("inf"), 1))
_STRIPPED = "its test program has no symbols; add -s=false to the command's -ldflags"
_NO_DUMPS = "callgrind wrote no dumps for it, as happens to a benchmark that -cpu runs several ways"


class _CannotPatch(Exception):
    """The text says why."""


@dataclass(frozen=True)
class GoProbe(Probe):
    command: Hooked

    def share(self, names: Collection[str]) -> set[str]:
        return {name for name in names if GO_NAME.search(name) and without_number(name) == name}

    def trace(self, wanted: Mapping[str, float], callgrind: Callgrind) -> Traced:
        iterations = {name: _iterations_for(seconds) for name, seconds in wanted.items()}
        environment = self.command.environment(wanted)
        with scratch_folder() as folder:
            try:
                overlay = self._overlay()
            except _CannotPatch as error:
                return dict.fromkeys(wanted, str(error))
            lines = []
            for count in sorted(set(iterations.values()), reverse=True):
                names = [name for name in wanted if iterations[name] == count]
                for part, pattern in filters_for(names, go_filter):
                    flags = (f"-test.bench={pattern}", f"-test.benchtime={count}x", "-test.cpu=1")
                    start = callgrind.words(folder)
                    lines.append(_if_it_has(part, wrapping(start, *flags, *_ONCE)))
            environment[_WRAPPER] = write_script(folder / "wrapper", "set -e", *lines)
            own = environment["GOFLAGS"]
            # `go test` would strip the names by which the runtime's work is left out.
            symbols = [] if "-ldflags" in own else ["-ldflags=-s=false -w=false"]
            environment["GOFLAGS"] = f"{own} {shlex.join([f'-overlay={overlay}', *symbols])}"
            if self._linked_root.exists():
                environment["GOROOT"] = str(self._linked_root)
                programs = str(self._linked_root / "bin")
                environment["PATH"] = os.pathsep.join((programs, environment["PATH"]))
            ended = self.command.run(environment, callgrind.deadline)

            runs: dict[tuple[str, int], list[Dump]] = {}
            for dumps in callgrind.dumps(folder, lambda t: t.startswith(_STOP)).values():
                runs |= _last_runs(dumps)
            found: Traced = {}
            for name, count in iterations.items():
                if timed := runs.get((name, count)):
                    found[name] = Trace([timed], count) if _has_names(timed) else _STRIPPED
            return with_a_fault_for_the_rest(
                found, wanted, lambda: callgrind.fault(folder, ended, _NO_DUMPS)
            )

    def sample(self, names: Sequence[str], samplers: Samplers) -> Sampled:
        return {name: self._sample(name, samplers) for name in names}

    def _sample(self, name: str, samplers: Samplers) -> Profile | str:
        environment = self.command.environment([name])
        with scratch_folder() as folder:
            line = wrapping([], f"-test.benchtime={samplers.seconds:g}s", *_ONCE)
            line += f" -test.cpuprofile={shlex.quote(str(folder))}/profile.$$"
            environment[_WRAPPER] = write_script(folder / "wrapper", _if_it_has([name], line))
            ended = self.command.run(environment, samplers.deadline)
            if failure := failure_of(ended, samplers.log):
                return failure
            profiles = [samplers.read_pprof(path) for path in folder.glob("profile.*")]
        # Another package may have a benchmark of the same name.
        package = name[: _own_name_at(name)].removesuffix(".")
        own = [
            p for p in profiles if any(f.function.startswith(package) for s in p.costs for f in s)
        ]
        return max(own or profiles, key=lambda each: each.total, default="Go wrote no profile")

    @property
    def _linked_root(self) -> Path:
        """A link to a toolchain that go has downloaded, as no overlay may name the module cache."""
        return self.command.pacer.folder / "goroot"

    def _overlay(self) -> Path:
        """Writes the overlay, once. It stays in one place, so that Go can keep what it built."""
        folder = self.command.pacer.folder / "overlay"
        if (folder / "overlay.json").exists():
            return folder / "overlay.json"
        workspace = self.command.workspace
        asked = ["go", "env", "GOROOT", "GOMODCACHE", "GOVERSION"]
        try:
            said = subprocess.check_output(
                asked, cwd=workspace.folder, env=workspace.environment, text=True
            )
            root, modules, version = said.splitlines()
            testing = Path(root, "src", "testing")
            source = (testing / "benchmark.go").read_text(encoding="utf-8")
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise _CannotPatch(f"Go's own sources cannot be found ({error})") from None
        if platform.machine() != "x86_64":
            raise _CannotPatch("Go is counted only on x86-64")
        patched = with_room_for_our_timer(source)
        if not patched:
            raise _CannotPatch(f"the timer of {version} is not built as in the versions known here")
        if modules and Path(root).is_relative_to(modules):
            self._linked_root.symlink_to(root)
            testing = self._linked_root / "src" / "testing"
        folder.mkdir(exist_ok=True)
        (folder / "benchmark.go").write_text(patched, encoding="utf-8")
        files = {
            testing / "benchmark.go": folder / "benchmark.go",
            testing / "benchyard.go": INJECTED / "go_timer.go",
            testing / "benchyard_amd64.s": INJECTED / "go_timer_amd64.s",
        }
        replaced = {str(theirs): str(ours) for theirs, ours in files.items()}
        (folder / "overlay.json").write_text(json.dumps({"Replace": replaced}), encoding="utf-8")
        return folder / "overlay.json"


def with_room_for_our_timer(source: str) -> str | None:
    """Go's benchmark.go as injected/go_timer.go needs it, or None if its timer is unknown."""
    patched, count = _TIMER.subn(r"func (b *B) benchyard\1() {", source)
    if count != _TIMER_METHODS:
        return None
    return _EARLY_LOOP_START.sub(r"b.N = 0; \g<0>; b.N = 1", patched)


def _has_names(dumps: Sequence[Dump]) -> bool:
    return any(place.node.function.startswith("testing.") for each in dumps for place in each.own)


def _iterations_for(seconds: float) -> int:
    return next(count for limit, count in _ITERATIONS if seconds < limit)


def _own_name_at(name: str) -> int:
    """Where the benchmark's own name begins, after its package."""
    found = GO_NAME.search(name)
    return found.start(1) if found else 0


def _if_it_has(names: Sequence[str], line: str) -> str:
    """A line of the wrapper that runs only for a test program with one of these benchmarks."""
    functions = {name[_own_name_at(name) :].partition("/")[0] for name in names}
    patterns = " ".join(f"-e {shlex.quote(function)}" for function in sorted(functions))
    return f'if grep -qF {patterns} "$1"; then {line}; fi'


def _last_runs(dumps: Sequence[Dump]) -> dict[tuple[str, int], list[Dump]]:
    """By name and iterations, the dumps during which a benchmark's timer ran since its reset."""
    runs: dict[tuple[str, int], list[Dump]] = defaultdict(list)
    for dump in dumps:
        for start in (_RESET, _STOP):
            if dump.trigger.startswith(start):
                iterations, _, name = dump.trigger.removeprefix(start).partition(" ")
                key = name.removeprefix("command-line-arguments."), int(iterations)
                runs[key] = [*runs[key], dump] if start == _STOP else []
    return runs

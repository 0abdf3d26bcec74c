"""Criterion under callgrind. With --test it runs a benchmark once, between reads of the clock."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchyard.model.callgraph import Dump, Trace
from benchyard.runner.instruments.callgrind import Callgrind
from benchyard.runner.instruments.hooked import Hooked
from benchyard.runner.instruments.probe import (
    Probe,
    Traced,
    filters_for,
    scratch_folder,
    with_a_fault_for_the_rest,
    wrapping,
    write_script,
)
from benchyard.runner.pacing import any_of

_CLOCK = "--dump-before=clock_gettime"
# It reads the clock twice before a benchmark and twice after it. The dump at the third holds it.
_READS = 4
_TESTING = re.compile(r"^Testing (.*)$", re.MULTILINE)
_NO_DUMPS = (
    "callgrind wrote no dumps for it, as Criterion did not read the clock as the versions known "
    "here do. iter_custom is one cause"
)


@dataclass(frozen=True)
class CriterionProbe(Probe):
    command: Hooked

    def share(self, names: Collection[str]) -> set[str]:
        return set(names)

    def runs(self, name: str) -> int:
        return 1

    def trace(self, wanted: Mapping[str, float], callgrind: Callgrind) -> Traced:
        found: Traced = {}
        for part, _ in filters_for(list(wanted), partial(any_of, is_posix=False)):
            found |= self._trace(part, callgrind)
        return found

    def _trace(self, names: Sequence[str], callgrind: Callgrind) -> Traced:
        environment = self.command.environment(names)
        with scratch_folder() as folder:
            line = wrapping(callgrind.words(folder, f"{_CLOCK}*"), "--test")
            line = f"exec {line} > {shlex.quote(str(folder))}/said.$$"
            environment["BENCHYARD_CRITERION_WRAPPER"] = write_script(folder / "wrapper", line)
            ended = self.command.run(environment, callgrind.deadline)
            found: Traced = {}
            tangled = []
            for process, dumps in callgrind.dumps(folder, _is_a_read).items():
                tested = _tested(folder / f"said.{process}")
                reads = [dump for dump in dumps if _is_a_read(dump.trigger)]
                if traces := _split(tested, reads):
                    found |= traces
                elif len(tested) > 1:
                    tangled += tested
            found = with_a_fault_for_the_rest(
                found, names, lambda: callgrind.fault(folder, ended, _NO_DUMPS)
            )
        for name in tangled:  # some read the clock themselves, so each needs a process of its own
            if name in names and len(names) > 1 and not ended.problem:
                found |= self._trace([name], callgrind)
        return found


def _is_a_read(trigger: str) -> bool:
    return trigger.startswith(_CLOCK)


def _tested(path: Path) -> list[str]:
    return _TESTING.findall(path.read_text("utf-8", errors="replace")) if path.exists() else []


def _split(names: Sequence[str], reads: Sequence[Dump]) -> dict[str, Trace]:
    """Gives each benchmark the dumps between its inner reads. Empty if that cannot be told."""
    if len(reads) == _READS * len(names):
        return {name: Trace([[reads[_READS * n + 2]]]) for n, name in enumerate(names)}
    if len(names) == 1 and len(reads) > _READS:
        return {names[0]: Trace([reads[2:-1]])}
    return {}

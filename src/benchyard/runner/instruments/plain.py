"""A plain command under callgrind or py-spy, with all that it starts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from benchyard.model.callgraph import Trace
from benchyard.runner.harnesses.timed import Repeats, Timed, stopwatch
from benchyard.runner.instruments.callgrind import Callgrind
from benchyard.runner.instruments.probe import Probe, Sampled, Traced, scratch_folder
from benchyard.runner.instruments.samplers import NO_PY_SPY, Samplers
from benchyard.runner.workspace import Workspace

# A child starts with its parent's counts, which a dump sets back to nothing.
_WITH_CHILDREN = ("--trace-children=yes", "--dump-before=fork", "--dump-before=_Fork")
_MOST_RUNS = 1000
_STOPWATCH = "stopwatch.py"


@dataclass(frozen=True)
class PlainProbe(Probe):
    timed: Timed
    workspace: Workspace

    def share(self, names: Collection[str]) -> set[str]:
        return self.timed.share(names)

    def runs(self, name: str) -> int:
        return 1

    def trace(self, wanted: Mapping[str, float], callgrind: Callgrind) -> Traced:
        with scratch_folder() as folder, self.timed.argv(self.workspace) as argv:
            words = [*callgrind.words(folder, *_WITH_CHILDREN), *argv]
            ended = callgrind.deadline.run(self._as_it_is, words)
            processes = callgrind.dumps(folder, lambda trigger: True)
            dumps = [dump for each in processes.values() for dump in each]
            if ended.problem or not dumps:
                return {self.timed.name: callgrind.fault(folder, ended, "callgrind wrote no dumps")}
            return {self.timed.name: Trace([dumps])}

    def sample(self, names: Sequence[str], samplers: Samplers) -> Sampled:
        """Samples whatever Python the command runs. It is empty if that is none."""
        name = self.timed.name
        py_spy = samplers.py_spy("--subprocesses")
        if not py_spy:
            return {name: NO_PY_SPY}
        with scratch_folder() as folder, self.timed.argv(self.workspace) as argv:
            repeats = Repeats(1, _MOST_RUNS, samplers.seconds)
            out = folder / "spy"
            repeated = stopwatch(folder / "runs.json", 0, repeats, argv)
            words = [*py_spy, f"--output={out}", "--", *repeated]
            ended = samplers.deadline.run(self._as_it_is, words)
            if not (out.exists() and out.stat().st_size):
                return {name: samplers.py_spy_fault(ended)}
            profile = samplers.read_speedscope(out)
        costs = {
            stack: count
            for stack, count in profile.costs.items()
            if not any(frame.file.endswith(_STOPWATCH) for frame in stack)
        }
        return {name: replace(profile, costs=costs)} if costs else {}

    @property
    def _as_it_is(self) -> Workspace:
        """The workspace for a command line that is made for it already."""
        return replace(self.workspace, move=None)

"""Results from any bash script."""

import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchyard.environment import IS_WINDOWS
from benchyard.files import label_of, matching, split_patterns
from benchyard.model.measurement import Problem, Results, combined
from benchyard.runner.go_rounds import least_disturbed
from benchyard.runner.pacing import is_pytest_alone
from benchyard.runner.shell import Script
from benchyard.runner.workspace import Program, Workspace, with_failure


@dataclass(frozen=True)
class Command:
    """A script that writes the files in `results` or, if there are none, prints its results."""

    script: str
    results: tuple[str, ...] = ()
    name: str = "the command"
    beside: Sequence[Program] = ()
    """The other programs of the run. Any benchmark that is not theirs can be its own."""

    @property
    def can_pause(self) -> bool:
        is_shared = any(Path(os.path.expanduser(name)).is_absolute() for name in self.results)
        return is_pytest_alone(self.script) and not (is_shared or IS_WINDOWS)

    def programs(self, workspace: Workspace) -> Sequence[Program]:
        return [self]

    def share(self, names: Collection[str]) -> set[str]:
        return set(names).difference(*(other.share(names) for other in self.beside))

    def measure(self, workspace: Workspace, only: Collection[str] | None = None) -> Results:
        script = Script(self.script)
        if workspace.pacer and workspace.is_brief:
            script = Script(workspace.pacer.without_relinking(self.script))
        if workspace.pacer and (only or workspace.is_brief):
            paced = workspace.pacer.paced(workspace.environment, only, is_brief=workspace.is_brief)
            paced["BENCHYARD_SAMPLES"] = str(workspace.samples)
            paced["BENCHYARD_ONE_CORE"] = "1" if workspace.on_one_core else ""
            workspace = replace(workspace, environment=paced)
        results = self._run(script, workspace)
        if workspace.pacer and workspace.pacer.has_run_go and workspace.is_brief:
            return least_disturbed(results)
        return results

    def _run(self, script: Script, workspace: Workspace) -> Results:
        if self.results:
            return combined(list(self._written(script, workspace)))
        with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
            out = Path(scratch, "output")
            with out.open("wb") as copy:
                ended = workspace.run(script, self.name, copy)
            label = "the command's output (name its files with --results)"
            return with_failure(ended.problem, workspace.read(out, label, "output"))

    def _written(self, script: Script, workspace: Workspace) -> Iterator[Results]:
        """Runs the script, and gives the results in each file that it wrote."""
        before = {path: _stamp(path) for paths in self._files(workspace).values() for path in paths}
        problem = workspace.run(script, self.name).problem
        if problem:
            yield Results(problems=(problem,))
        files = self._files(workspace)
        for pattern, paths in files.items():
            if not paths and not problem:
                why = "the command wrote no such file; check the path"
                yield Results(problems=(Problem("nothing", pattern, why),))
        for path in dict.fromkeys(path for paths in files.values() for path in paths):
            label = label_of(path, workspace.folder)
            if before.get(path) != _stamp(path):
                yield workspace.read(path, label, label.removesuffix(".json"))
                if workspace.move and path.is_relative_to(workspace.folder):
                    path.unlink()  # the next round may use another name
            elif not problem:
                why = "it is left from before and the command did not write it; delete it first"
                yield Results(problems=(Problem("stale", label, why),))

    def _files(self, workspace: Workspace) -> dict[str, list[Path]]:
        return {
            p: matching(p, workspace.folder) for p in split_patterns(self.results, workspace.folder)
        }


def _stamp(path: Path) -> tuple[int, ...]:
    """A value that changes when the file is written."""
    status = path.stat()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino

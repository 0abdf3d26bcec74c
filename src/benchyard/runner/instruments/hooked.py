"""Runs a user's command so that our hook inside its harness starts the benchmarks wrapped."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from benchyard.runner.instruments.probe import Deadline
from benchyard.runner.pacing import Pacer
from benchyard.runner.process import Ended
from benchyard.runner.shell import Script
from benchyard.runner.workspace import Workspace


@dataclass(frozen=True)
class Hooked:
    """A command, and the work tree in which it has run some rounds."""

    script: str
    workspace: Workspace
    pacer: Pacer

    def environment(self, names: Collection[str]) -> dict[str, str]:
        """The environment of a short round of these benchmarks."""
        paced = self.pacer.paced(self.workspace.environment, names, is_brief=True)
        return {**paced, "BENCHYARD_SAMPLES": "1"}

    def run(self, environment: Mapping[str, str], deadline: Deadline) -> Ended:
        return deadline.run(replace(self.workspace, environment=environment), Script(self.script))

"""A project's own benchmarks together with plain commands and sizes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchyard.runner.harnesses.command import Command
from benchyard.runner.harnesses.sizes import Sizes
from benchyard.runner.workspace import Harness, Program, Workspace


@dataclass(frozen=True)
class Several:
    """The programs of `own`, if the project has benchmarks, and then the `plain` ones."""

    own: Harness | None
    plain: Sequence[Program]

    def programs(self, workspace: Workspace) -> Sequence[Program]:
        for program in self.plain:
            if isinstance(program, Sizes):
                program.look(workspace)
        own = self.own
        if isinstance(own, Command):
            own = replace(own, beside=self.plain)
        return [*(own.programs(workspace) if own else ()), *self.plain]

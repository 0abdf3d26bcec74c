"""Gives base and head a work tree each, runs them in turns, and checks what each side ran."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from benchyard.analysis.verdict.own_code import (
    Doubt,
    doubt_about,
    doubt_about_sizes,
    is_same_program,
    usual_build,
)
from benchyard.files import matching, split_patterns
from benchyard.flows.session import Session
from benchyard.model.measurement import Measurement
from benchyard.model.use import Use
from benchyard.runner.bench import Bench
from benchyard.runner.trees.carrying import leftovers
from benchyard.runner.trees.reads import Witness
from benchyard.runner.trees.worktree import Extras, Tree, work_trees
from benchyard.runner.turns import Turns
from benchyard.runner.workspace import Harness, Workspace

UNPROVEN = "The base's own code was not measured"


def extras_for(
    overlay: Sequence[str],
    results: Sequence[str],
    build: str | None,
    workspace: Workspace,
    session: Session,
) -> Extras:
    """What each work tree gets from the checkout as it is now. Old results are no part of it."""
    if not (top := session.repository.top):
        return Extras(overlay)
    carried = leftovers(top, in_job=bool(session.job), has_build=bool(build))
    patterns = split_patterns(results, workspace.folder)
    old = {path.resolve() for pattern in patterns for path in matching(pattern, workspace.folder)}
    return Extras(overlay, carried, old)


@dataclass(frozen=True)
class Seen:
    """What the files that each side used say about the rounds."""

    doubt: str | None = None
    """Why the rounds prove nothing."""
    same_program: bool = False
    changed: frozenset[str] = frozenset()
    """The files in which the two sides differ."""


@dataclass(frozen=True)
class Pairing:
    """How to build and run any two commits side by side."""

    harness: Harness
    build: str | None
    command: str
    """The scripts that run the benchmarks."""
    extras: Extras
    workspace: Workspace
    bench: Bench
    session: Session

    def trees(self, base: str) -> AbstractContextManager[dict[str, Tree]]:
        """Makes a work tree for the base and one for the head, by side."""
        repository = self.session.repository
        # A job's new files are what its steps made, and are carried into both trees.
        is_local = not self.session.job
        return work_trees(self.workspace, repository, base, self.extras, with_new_files=is_local)

    def take(self, turns: Turns, trees: Mapping[str, Tree]) -> Seen:
        """Builds both sides and runs the turns."""
        workspaces = {side: tree.workspace for side, tree in trees.items()}
        witness = Witness(trees)
        script = f"{self.build or ''}\n{self.command}"

        def doubt(uses: Sequence[Use]) -> Doubt | None:
            measured = turns.head.measurements
            sized = _sized_files(measured, trees["head"])
            if found := doubt_about_sizes(sized, uses):
                return found
            is_sizes_alone = len(sized) == len(measured)  # then no code has run
            return None if is_sizes_alone else doubt_about(witness.changed, uses, script)

        def is_futile() -> bool:
            found = doubt(witness.uses())
            return bool(found and found.is_total)

        turns.build(self.harness, self.build, workspaces)
        witness.built()
        turns.take(workspaces, is_futile)
        if not turns.rounds:
            return Seen(doubt=self._why_no_rounds(turns, trees["head"]))
        uses = witness.uses()
        if found := doubt(uses):
            return Seen(doubt=f"{UNPROVEN}: {found.message}", changed=witness.changed)
        return Seen(same_program=is_same_program(witness.changed, uses), changed=witness.changed)

    def _why_no_rounds(self, turns: Turns, head: Tree) -> str:
        if failures := turns.head.problems:
            return (
                f"{UNPROVEN}: in the head's work tree, {failures[0]}. Each side is built in a copy "
                "of the checkout, so give the steps that build the benchmarks, as in:\n"
                f"  {usual_build(head.sources)}"
            )
        failures = tuple(turns.base_problems)
        cause = f"on the base, {failures[0]}" if failures else "it has none of these benchmarks"
        return (
            f"{UNPROVEN}: {cause}. If the base is broken, mend it. If this change adds the "
            "benchmarks, give the base their files too:\n  overlay: THE BENCHMARKS' FOLDER"
        )


def _sized_files(measurements: Sequence[Measurement], tree: Tree) -> list[str]:
    """The files whose size was measured, named from the top of the tree."""
    paths = (tree.workspace.folder / item.name for item in measurements if item.is_size)
    return [
        Path(os.path.relpath(path, tree.top)).as_posix() for path in paths if os.path.isfile(path)
    ]

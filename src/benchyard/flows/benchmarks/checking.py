"""Runs what `init` wrote, in a fresh work tree, and says what came of it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchyard.analysis.recipes import Recipe
from benchyard.analysis.verdict.own_code import uses_the_project
from benchyard.environment import child_environment
from benchyard.errors import InputError
from benchyard.flows.benchmarks.reading import read_results
from benchyard.flows.session import Session
from benchyard.model.measurement import Problem, Results, combined
from benchyard.render.words import plural
from benchyard.runner.harnesses.command import Command
from benchyard.runner.harnesses.executables import Executables
from benchyard.runner.trees.reads import Watch
from benchyard.runner.trees.worktree import Extras, head_tree
from benchyard.runner.workspace import Harness, Workspace

_SHOWN = 3
_AGAIN = "benchyard init --check --force"


@dataclass(frozen=True)
class Checked:
    recipe: Recipe
    names: list[str]
    faults: list[str]
    """What went wrong, each with its remedy."""

    def as_json(self) -> dict[str, Any]:
        return {"harness": self.recipe.name, "benchmarks": self.names, "faults": self.faults}

    def text(self) -> str:
        title = " in ".join(filter(None, (self.recipe.name, self.recipe.folder)))
        if self.faults:
            return "\n".join((f"The check of {title} failed.", *self.faults))
        lines = [f"Checked {title}: it builds, and gives {plural(len(self.names), 'benchmark')}."]
        lines += [f"  {name}" for name in self.names[:_SHOWN]]
        if len(self.names) > _SHOWN:
            lines.append(f"  and {len(self.names) - _SHOWN:,} more")
        return "\n".join(lines)


def check(recipe: Recipe, top: Path, session: Session) -> Checked:
    """Builds and runs a recipe in a work tree that, like a runner's, has no ignored files."""
    workspace = Workspace(
        folder=top / recipe.folder,
        environment=child_environment(()),
        parse=read_results,
        log=session.log,
    )
    build = recipe.inputs.get("build")
    with head_tree(workspace, session.repository, Extras(), with_new_files=True) as tree:
        watch = Watch(tree, tree)
        if build:
            session.log.info(f"Building {recipe.name} in a fresh work tree")
            if problem := tree.workspace.build(build, echo=False):
                return Checked(recipe, [], [_about_the_build(problem, recipe)])
        watch.built()
        session.log.info("Running each benchmark briefly")
        results = _measured(recipe, replace(tree.workspace, is_brief=True))
        if results.problems:  # the brevity is ours, and must not be what fails
            session.log.info("Running them again at full length")
            results = _measured(recipe, tree.workspace)
        use = watch.use(frozenset())
    names = list(dict.fromkeys(item.name for item in results.measurements))
    faults = [f"  {problem}" for problem in results.problems]
    if faults or not names:
        faults = faults or ["  No benchmark gave a result."]
        faults.append(
            "If a dependency is missing, add it to the build; or else mend the command:\n"
            f"  {_AGAIN} --build '...' --command '...' --results FILE"
        )
    elif use.used is not None and not uses_the_project(use, recipe.inputs.get("command", "")):
        session.log.warning(
            "the benchmarks read none of the project's other code in their work tree. If they "
            "measure a copy that is installed elsewhere, let the build make its own"
        )
    return Checked(recipe, names, faults)


def _about_the_build(problem: Problem, recipe: Recipe) -> str:
    lines = [f"  {problem}; its last lines are above."]
    if recipe.packages:
        lines.append(f"The workflow first runs this, and the check does not:\n  {recipe.setup}")
    lines.append(f"To give other steps:\n  {_AGAIN} --build '...'")
    return "\n".join(lines)


def _measured(recipe: Recipe, workspace: Workspace) -> Results:
    inputs = recipe.inputs
    harness: Harness
    if "command" in inputs:
        harness = Command(inputs["command"], tuple(inputs.get("results", "").splitlines()))
    else:
        harness = Executables(inputs["directory"], re.compile(""), discover=True)
    try:
        return combined([program.measure(workspace) for program in harness.programs(workspace)])
    except InputError as error:
        return Results(problems=(Problem("nothing", "the work tree", str(error)),))

"""The workflows that `init` writes."""

import json
import re
from collections.abc import Iterator, Sequence

from benchyard.analysis.recipes import Recipe

_PLAIN = re.compile(r"[A-Za-z./][^:#\n]*(?<! )")
_NOT_TEXT = re.compile(r"(?i)y|n|yes|no|on|off|null|\.\d+|\.inf|\.nan")


def _scalar(text: str) -> str:
    """The text as YAML, in quotes only where it needs them."""
    is_plain = text.isprintable() and _PLAIN.fullmatch(text) and not _NOT_TEXT.fullmatch(text)
    return text if is_plain else json.dumps(text)


def _inputs(inputs: dict[str, str], indent: int) -> Iterator[str]:
    yield f"{' ' * indent}with:"
    for name, value in inputs.items():
        lines = value.split("\n")
        fits_a_block = all(line and line.isprintable() and line == line.strip() for line in lines)
        if len(lines) > 1 and fits_a_block:
            yield f"{' ' * indent}  {name}: |-"
            yield from (f"{' ' * indent}    {line}" for line in lines)
        else:
            yield f"{' ' * indent}  {name}: {_scalar(value)}"


def _calling(workflow: str, inputs: dict[str, str], source: str) -> Iterator[str]:
    """The lines that call one of our workflows.

    They pass on its repository and ref, which act and Enterprise Server do not tell it.
    """
    repository, _, ref = source.partition("@")
    yield f"    uses: {repository}/.github/workflows/{workflow}@{ref}"
    yield from _inputs({**inputs, "benchyard-repository": repository, "benchyard-ref": ref}, 4)


def _job(name: str, recipe: Recipe, source: str, *, is_alone: bool, forks: bool) -> Iterator[str]:
    inputs = dict(recipe.inputs)
    if recipe.folder:
        inputs["working-directory"] = recipe.folder
    if not is_alone:
        inputs["suite"] = name
    yield f"  {name}:"
    if recipe.is_gpu:
        labels = {"runs-on": '["self-hosted", "gpu"]'}
        yield from _calling("gpu-benchmark.yml", {**labels, **inputs}, source)
        return
    yield "    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v7"
    yield "        with: {persist-credentials: false, submodules: recursive}"
    if recipe.setup:
        yield f"      - run: {_scalar(recipe.setup)}"
    yield f"      - uses: {source}"
    if forks or recipe.can_be_counted:
        yield "        id: benchyard"
    yield from _inputs(inputs, 8)
    if recipe.can_be_counted:
        yield from _upload("flame-graph", prefix="flame-graph-")
    if forks:
        yield from _upload("run-file")


def _upload(output: str, prefix: str = "") -> Iterator[str]:
    """The step that keeps the file which one of the action's outputs names."""
    yield "      - uses: actions/upload-artifact@v7"
    yield f"        if: ${{{{ !cancelled() && steps.benchyard.outputs.{output} }}}}\n        with:"
    yield f"          name: {prefix}${{{{ steps.benchyard.outputs.artifact-name }}}}"
    yield f"          path: ${{{{ steps.benchyard.outputs.{output} }}}}"


def benchmarks(recipes: Sequence[Recipe], branch: str, source: str, *, forks: bool) -> str:
    """The benchmarks' workflow, with a job for each recipe. `source` is `owner/repo@ref`."""
    lines = [
        "name: Benchmarks",
        f"on:\n  push:\n    branches: [{json.dumps(branch)}]\n  pull_request:",
        "permissions:\n  contents: write # to keep the history in the branch benchyard-data",
        "  pull-requests: write # to comment\njobs:",
    ]
    names: list[str] = []
    for recipe in recipes:
        name = re.sub(r"\W+", "-", f"{recipe.name} {recipe.folder}", flags=re.ASCII).strip("-")
        names.append(f"{name}-{len(names)}" if name in names else name)
        lines += _job(names[-1], recipe, source, is_alone=len(recipes) == 1, forks=forks)
    return "\n".join((*lines, ""))


def report(source: str) -> str:
    """The workflow that gives the verdict on a fork's pull request."""
    lines = (
        "name: Benchmark verdict",
        "on: # zizmor: ignore[dangerous-triggers] it runs nothing of the pull request",
        "  workflow_run: {workflows: [Benchmarks], types: [completed]}",
        "permissions: {actions: read, checks: write, contents: read, pull-requests: write}",
        "jobs:\n  report:",
        *_calling("report.yml", {}, source),
    )
    return "\n".join((*lines, ""))

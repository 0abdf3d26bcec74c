"""Find this repository's benchmarks, and write a workflow that runs them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

from benchyard.analysis.recipes import Recipe, Tree, recipes
from benchyard.errors import BAD_NEWS, OK, InputError
from benchyard.files import write_whole
from benchyard.flows.benchmarks.checking import Checked, check
from benchyard.flows.options import boolean, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.git.command import git
from benchyard.log import inert
from benchyard.render import workflow

_BENCHMARKS = ".github/workflows/benchmarks.yml"
_VERDICT = ".github/workflows/benchmark-verdict.yml"
_UNKNOWN = "OWNER/benchyard@v1"
_NOT_OURS = re.compile(
    r"(^|/)(third.?party|vendor|external|extern|_?deps|node_modules|\.?venv|\.benchyard-\w+)/"
)
_COUNTED_COMMAND = re.compile(r"--benchmark[-_]|\bgo test\b|\bcargo bench\b")
_LARGEST_SOURCE = 1 << 20


def _source(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+(@[\w./-]+)?", text, re.ASCII):
        raise ValueError("write OWNER/NAME@REF")
    return text if "@" in text else f"{text}@v1"


@dataclass(frozen=True, kw_only=True)
class Options:
    command: str | None = optional(
        str, "Run this, instead of looking for a harness.", metavar="CMD"
    )
    results: str | None = optional(str, "The files that it writes, if any.", metavar="GLOB")
    build: str | None = optional(str, "Build a fresh checkout with this.", metavar="CMD")
    gpu: bool = option(
        boolean, "false", "Measure on a self-hosted GPU runner, as for CUDA and HIP."
    )
    forks: bool = option(boolean, "false", "Add the workflow that comments for forks.")
    benchyard: str | None = optional(
        _source,
        "The repository that hosts benchyard. By default the one that it was installed from.",
        metavar="OWNER/NAME@REF",
    )
    check: bool = option(
        boolean, "false", "Also build and run the benchmarks here, in a fresh work tree."
    )
    force: bool = option(boolean, "false", "Replace workflows that differ.")


@dataclass(frozen=True)
class Written(Outcome):
    files: dict[str, str]
    found: list[Recipe]
    source: str
    checks: tuple[Checked, ...] = ()

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if any(each.faults for each in self.checks) else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield {
            "files": list(self.files),
            "harnesses": [recipe.name for recipe in self.found],
            "checks": [each.as_json() for each in self.checks],
        }

    def text(self) -> str:
        lines = [f"Found {r.name} benchmarks in {r.evidence}" for r in self.found if r.evidence]
        lines += [f"\nWrote {path}:\n\n{text}" for path, text in self.files.items()]
        if self.source == _UNKNOWN:
            lines.append(
                "Replace OWNER with the account that hosts benchyard, or give --benchyard."
            )
        if any(recipe.is_gpu for recipe in self.found):
            lines.append("Register a runner with the label gpu, as docs/gpu.md describes.")
        lines += [each.text() for each in self.checks]
        if not self.checks:
            lines.append("To try it on this machine first, add --check.")
        if self.exit_code == OK:
            lines.append("Commit and push. From then on each pull request gets a verdict.")
        return inert("\n".join(lines))


def execute(options: Options, session: Session) -> Written:
    repository = session.repository
    top = repository.top
    if not top:
        raise InputError("run this in your repository's checkout")
    found = _recipes(options, top)
    if not options.command and "${{" in str([(each.folder, each.inputs) for each in found]):
        raise InputError("a file's name holds ${{, which a workflow would evaluate; give --command")

    source = options.benchyard or _installed_from()
    branch = repository.default_branch() or repository.branch() or "main"
    files = {_BENCHMARKS: workflow.benchmarks(found, branch, source, forks=options.forks)}
    if options.forks:
        files[_VERDICT] = workflow.report(source)
    for name, text in files.items():
        differs = (top / name).exists() and (top / name).read_bytes() != text.encode()
        if differs and not options.force:
            raise InputError(f"{name} is there already and differs; --force replaces it")
    for name, text in files.items():
        write_whole(top / name, text.encode())
    checks = tuple(check(recipe, top, session) for recipe in found) if options.check else ()
    return Written(files, found, source, checks)


def _recipes(options: Options, top: Path) -> list[Recipe]:
    """How to run the benchmarks: as the options say, or else as the repository's files do."""
    if options.command:
        inputs = {"command": options.command}
        if options.results:
            inputs["results"] = options.results
        can_be_counted = bool(_COUNTED_COMMAND.search(options.command))
        found = [Recipe("benchmark", "", "", inputs, can_be_counted=can_be_counted)]
    else:
        found = recipes(_tree(top))
    if not found:
        raise InputError(
            "found no Google Benchmark, NVBench or primbench with CMake or make, and no "
            "pytest-benchmark, pytest-codspeed, pyperf, Go, Criterion, vitest, JMH or "
            "BenchmarkDotNet. For any format of docs/formats.md, give --command, and --results "
            "if it writes files. With no benchmarks, docs/running.md shows how to guard the time "
            "of a plain command and the size of a file."
        )
    build = {"build": options.build} if options.build else {}
    return [
        replace(each, inputs={**each.inputs, **build}, is_gpu=each.is_gpu or options.gpu)
        for each in found
    ]


def _tree(top: Path) -> Tree:
    listed = git(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = listed.decode(errors="replace").split("\0")

    @lru_cache(maxsize=1024)
    def read(path: str) -> str:
        with suppress(OSError), (top / path).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LARGEST_SOURCE)
        return ""

    return Tree(sorted(name for name in names if name and not _NOT_OURS.search(name)), read)


def _installed_from() -> str:
    """The repository that pip installed us from, as OWNER/NAME@REF."""
    with suppress(metadata.PackageNotFoundError, ValueError):
        origin = metadata.distribution("benchyard").read_text("direct_url.json")
        url = json.loads(origin or "")["url"]
        if found := re.match(r"(?:https|ssh)://[^/]+/([\w.-]+/[\w.-]+?)(\.git)?/?$", url):
            return f"{found[1]}@v1"
    return _UNKNOWN

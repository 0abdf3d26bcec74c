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
from benchyard.flows.benchmarks.checking import Checked, checked
from benchyard.flows.options import boolean, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.git.command import git
from benchyard.log import inert
from benchyard.render import workflow

_UNKNOWN = "OWNER/benchyard@v1"
_NOT_OURS = re.compile(
    r"(^|/)(third.?party|vendor|external|extern|_?deps|node_modules|\.?venv|\.benchyard-\w+)/"
)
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
    forks: bool = option(
        boolean, "false", "Add the workflow that comments for forks and Dependabot."
    )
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
        return BAD_NEWS if any(check.faults for check in self.checks) else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield {
            "files": list(self.files),
            "harnesses": [recipe.name for recipe in self.found],
            "checks": [check.as_json() for check in self.checks],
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
        lines += [check.text() for check in self.checks]
        if not self.checks:
            lines.append("To try it on this machine first, add --check.")
        if self.exit_code == OK:
            lines.append("Commit and push. From then on each pull request gets a verdict.")
        return inert("\n".join(lines))


def execute(options: Options, session: Session) -> Written:
    if not (top := session.repository.top):
        raise InputError("run this in your repository's checkout")
    if options.command:
        given = {"command": options.command, "results": options.results}
        found = [Recipe("benchmark", "", "", {k: v for k, v in given.items() if v})]
    elif not (found := recipes(_tree(top))):
        raise InputError(
            "found no Google Benchmark, NVBench or primbench with CMake or make, and no "
            "pytest-benchmark, pytest-codspeed, pyperf, Go, Criterion, vitest, JMH or "
            "BenchmarkDotNet. For any format of docs/formats.md, give --command, and --results "
            "if it writes files."
        )
    build = {"build": options.build} if options.build else {}
    found = [
        replace(r, inputs={**r.inputs, **build}, is_gpu=r.is_gpu or options.gpu) for r in found
    ]
    source, repository = options.benchyard or _installed_from(), session.repository
    branch = repository.default_branch() or repository.branch() or "main"
    if "${{" in str([(recipe.folder, recipe.inputs) for recipe in found]) and not options.command:
        raise InputError("a file's name holds ${{, which a workflow would evaluate; give --command")
    texts = {"benchmarks.yml": workflow.benchmarks(found, branch, source, forks=options.forks)}
    texts |= {"benchmark-verdict.yml": workflow.report(source)} if options.forks else {}
    files = {f".github/workflows/{name}": text for name, text in texts.items()}
    for name, text in files.items():
        if (
            (top / name).exists()
            and (top / name).read_bytes() != text.encode()
            and not options.force
        ):
            raise InputError(f"{name} is there already and differs; --force replaces it")
    for name, text in files.items():
        write_whole(top / name, text.encode())
    checks = tuple(checked(recipe, top, session) for recipe in found) if options.check else ()
    return Written(files, found, source, checks)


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
    with suppress(metadata.PackageNotFoundError, ValueError):
        url = json.loads(metadata.distribution("benchyard").read_text("direct_url.json") or "")[
            "url"
        ]
        if found := re.match(r"(?:https|ssh)://[^/]+/([\w.-]+/[\w.-]+?)(\.git)?/?$", url):
            return f"{found[1]}@v1"
    return _UNKNOWN

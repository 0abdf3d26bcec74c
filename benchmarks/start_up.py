"""A whole step of the root action on a new machine, beside uv alone and another benchyard.

.venv/bin/python benchmarks/start_up.py [COMMIT]      COMMIT is the other benchyard

The steps use the Python that .venv was made from, with no uv on PATH, as on GitHub's runners. They
talk to the tests' stand-in for GitHub.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import pytest

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.cli import input_variables, run_step  # noqa: E402
from support.data import results_text  # noqa: E402
from support.github import GitHub, token  # noqa: E402
from support.project import Project  # noqa: E402

REPEATS = 7
PYTHON = Path(sys.base_prefix, "bin", "python3")
UV = Path(sys.executable).with_name("uv")
PATH = os.pathsep.join((str(PYTHON.parent), os.defpath))
INPUTS = {"command": "cat times", "settle": "false", "github_token": token("write")}


def seconds(command, **more):
    env = {**os.environ, "PATH": PATH, "PIP_NO_CACHE_DIR": "1", **more}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    started = time.monotonic()
    run_step(command, env).expect(0)
    return time.monotonic() - started


def steps(source, project, scratch):
    """Yields the time of a push and of a pull request on a new machine, then on a used one."""
    files = {"times": results_text({"a": 1})}
    command = ["bash", source / "bootstrap" / "start.sh", "root"]
    for name, cache, event in (
        ("A push, cold", "a", project.push(files)),
        ("A pull request, cold", "b", project.propose(files)),
        ("A push, the second time", "a", project.push(files)),
        ("A push, from then on", "a", project.push(files)),
    ):
        with pytest.MonkeyPatch.context() as patch:
            project.start_job(event, patch)
            inputs = input_variables("root", INPUTS)
            yield name, seconds(command, BENCHYARD_CACHE=str(scratch / cache), **inputs)
    times = str(project.repo.path / "times")
    inputs = input_variables("compare", {"results": times, "base-results": times})
    took = seconds([*command[:-1], "compare"], BENCHYARD_CACHE=str(scratch / "c"), **inputs)
    yield "The action `compare` on two files, cold", took


def uv_alone(source, scratch):
    """The time in which a uv that is already there installs a benchyard's first libraries."""
    flags = ["--python", PYTHON, "--no-cache", "--no-deps", "--target", scratch / "libraries"]
    return seconds([UV, "pip", "install", *flags, "-r", source / "requirements" / "action.txt"])


def main(commit):
    if shutil.which("uv", path=PATH):
        sys.exit(f"There is a uv on {PATH}")
    times = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        sources = {"Now": ROOT}
        if commit:
            sources[commit] = top / "other"
            subprocess.run(["git", "clone", "--quiet", ROOT, top / "other"], check=True)
            subprocess.run(["git", "checkout", "--quiet", commit], cwd=top / "other", check=True)
        for _ in range(REPEATS):
            for label, source in sources.items():
                scratch = Path(tempfile.mkdtemp(dir=top))
                # A runner's copy of an action has no bytecode.
                for folder in ("bootstrap", "entrypoints", "requirements", "src"):
                    ignore = shutil.ignore_patterns("__pycache__")
                    shutil.copytree(source / folder, scratch / "copy" / folder, ignore=ignore)
                with GitHub(scratch / "github") as github:
                    project = Project(github, scratch / "project")
                    for step, took in steps(scratch / "copy", project, scratch):
                        times[step][label].append(took)
                times["uv alone, for action.txt"][label].append(uv_alone(source, scratch))
                shutil.rmtree(scratch)
    print(f"| Step | {' | '.join(sources)} |\n|---|{'---|' * len(sources)}")
    for step, found in times.items():
        print(f"| {step} | {' | '.join(f'{median(each):.2f} s' for each in found.values())} |")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)

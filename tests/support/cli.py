"""Calls the CLI and the entrypoints."""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from benchyard import cli
from support import ROOT

COMMAND = [sys.executable, "-m", "benchyard"]


@dataclass
class Result:
    code: int
    out: str
    err: str = ""
    outputs: dict = field(default_factory=dict)
    summary: str = ""

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        (line,) = self.lines
        return line

    @property
    def verdicts(self):
        """Of each benchmark's main metric."""
        return {line["name"]: line["verdict"] for line in reversed(self.lines)}

    def expect(self, code):
        assert code in (self.code, None), f"exit {self.code}\n{self.out}\n{self.err}"
        assert "Traceback" not in self.out + self.err
        return self


def benchyard(*arguments, code=0):
    """In this process, which is much quicker."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = cli.main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
    return Result(status, out.getvalue(), err.getvalue()).expect(code)


def read(text, *flags, code=0):
    Path("file").write_bytes(text if isinstance(text, bytes) else text.encode())
    return benchyard("read", "file", "--json", *flags, code=code)


def metadata(action, container=False):
    folder = ROOT if action == "root" else ROOT / "actions" / action
    return yaml.safe_load((folder / ("container" * container) / "action.yml").read_text())


def with_defaults(action, inputs):
    """Inputs as the runner would fill them in, by their hyphenated names."""
    declared = metadata(action)["inputs"]
    given = {name.replace("_", "-"): str(value) for name, value in inputs.items()}
    assert given.keys() <= declared.keys()
    defaults = {name: spec.get("default", "") for name, spec in declared.items()}
    return {**{k: "" if "${{" in v else v for k, v in defaults.items()}, **given}


def input_variables(action, inputs):
    """The environment variables in which a composite action's entrypoint gets its inputs."""
    filled = with_defaults(action, inputs)
    return {f"INPUT_{name.upper().replace('-', '_')}": value for name, value in filled.items()}


def run_step(command, env, cwd=None):
    """As the runner starts a step, and reads its outputs and summary afterwards.

    `command` may be a function that makes it from the step's whole environment.
    """
    with tempfile.TemporaryDirectory() as folder:
        output, summary = Path(folder, "output"), Path(folder, "summary")
        output.touch()
        summary.touch()
        env = {**env, "GITHUB_OUTPUT": str(output), "GITHUB_STEP_SUMMARY": str(summary)}
        if callable(command):
            command, env = command(env), None
        done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
        pairs = re.findall(r"^([\w-]+)<<(.+)\n([\s\S]*?)\n\2$", output.read_text(), re.MULTILINE)
        outputs = {name: value for name, _, value in pairs}
        return Result(done.returncode, done.stdout, done.stderr, outputs, summary.read_text())


def action(name, /, code=0, **inputs):
    """A composite action's entrypoint, in the job that the environment describes."""
    env = {**os.environ, **input_variables(name, inputs)}
    return run_step([sys.executable, ROOT / "entrypoints" / f"{name}.py"], env).expect(code)

"""Finds the faults in a workflow or an action, of which GitHub and act would say little."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from support import FIXTURES, ROOT
from support.programs import installed, need

_OURS = re.compile(r"(?:\./benchyard|\.|OWNER/benchyard|acme/yard)(?:/([^@]*))?(?:@v1)?")
_OUTPUT = re.compile(r"\bsteps\.([\w-]+)\.outputs\.([\w-]+)")


class Interface(NamedTuple):
    inputs: set
    required: set
    outputs: set


def pages():
    return [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("actions/*/README.md")]


def faults_in(*paths):
    """What GitHub's validator, actionlint and our own rules find in these files."""
    workflows = [path for path in paths if Path(path).name != "action.yml"]
    found = _lines([need("node"), "--input-type=module", "-", ROOT, *paths], _validator())
    found += _lines([need("actionlint"), "-oneline", *workflows]) if workflows else []
    for path in paths:
        found += [f"{path}: {fault}" for fault in _in_steps(yaml.safe_load(Path(path).read_text()))]
    return found


def _lines(command, script=None):
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert done.stdout or not done.returncode, done.stderr
    return done.stdout.splitlines()


@cache
def _validator():
    """validator.mjs with its libraries in one text, as Node cannot load them as published."""
    modules = installed("node/node_modules/@actions/languageservice").parents[1]
    flags = ["--bundle", "--format=esm", "--platform=node", "--main-fields=module,main"]
    # One of the libraries calls `require`, which a module lacks.
    banner = "import {createRequire} from 'node:module'; const require = createRequire('/');"
    script = Path(__file__).with_name("validator.mjs")
    command = [modules / ".bin" / "esbuild", script, *flags, f"--banner:js={banner}"]
    env = {**os.environ, "NODE_PATH": str(modules)}
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


@cache
def _interface(uses):
    """What the action takes and gives, or None if this version of it is not known."""
    if ours := _OURS.fullmatch(uses):
        spec = yaml.safe_load((ROOT / (ours[1] or "") / "action.yml").read_text())
        return Interface(set(spec["inputs"]), set(), set(spec["outputs"]))
    name, _, ref = uses.partition("@")
    spec = yaml.safe_load((FIXTURES / "other-actions.yml").read_text()).get(name)
    if not spec or ref not in (spec["commit"], spec["version"].partition(".")[0]):
        return None
    return Interface(*(set(spec[field]) for field in Interface._fields))


def _in_steps(document):
    for job in document["jobs"].values() if "jobs" in document else [document["runs"]]:
        outputs = {}
        for step in job.get("steps", ()):
            if "${{" in step.get("run", ""):
                yield f"an expression is inside a script: {step['run']}"
            if "uses" in step:
                interface = _interface(step["uses"])
                yield from _in_a_call(step, interface)
                if interface:
                    outputs[step.get("id")] = interface.outputs
        for step_id, name in _OUTPUT.findall(str(job)):
            if step_id in outputs and name not in outputs[step_id]:
                yield f"the step {step_id} has no output {name}"


def _in_a_call(step, interface):
    uses, given = step["uses"], step.get("with", {})
    if not interface:
        yield f"{uses} is not in other-actions.yml"
        return
    for name in sorted(given.keys() - interface.inputs):
        yield f"{uses} has no input {name}"
    for name in sorted(interface.required - given.keys()):
        yield f"{uses} needs the input {name}"
    if uses.startswith("actions/checkout@") and given.get("persist-credentials") is not False:
        yield "the checkout leaves its token on disk"

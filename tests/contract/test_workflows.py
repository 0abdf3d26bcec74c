"""Every action, workflow and example, held to GitHub's own validator and to the actions it uses."""

import re
import subprocess
from copy import deepcopy
from pathlib import Path

import yaml

from support import ROOT
from support.programs import need
from support.workflows import faults_in, pages

ACTIONS = [ROOT / "action.yml", *ROOT.glob("actions/**/action.yml")]
EXAMPLES = [*ROOT.glob("examples/workflows/*.yml"), *ROOT.glob("examples/*/.github/*/*.yml")]
A_JOB = "jobs:\n  job:\n    runs-on: ubuntu-latest\n    steps:\n"
A_STEP = "      - run: echo\n"


def test_no_action_workflow_or_example_has_a_fault(monkeypatch):
    monkeypatch.chdir(ROOT)  # for actionlint's settings
    workflows = list(ROOT.glob(".github/workflows/*.yml"))
    assert min(map(len, (ACTIONS, EXAMPLES, workflows))) > 10
    assert faults_in(*ACTIONS, *workflows, *EXAMPLES) == []


def test_the_actions_fit_their_schema():
    check = [need("check-jsonschema"), "--builtin-schema", "vendor.github-actions"]
    subprocess.run([*check, *ACTIONS], check=True)


def job_around(text, steps):
    """A job with these steps, and with the earlier steps, jobs and matrix that they speak of."""
    earlier = set(re.findall(r"steps\.([\w-]+)\.", text)) - {step.get("id") for step in steps}
    needed = sorted(set(re.findall(r"needs\.([\w-]+)\.", text)))
    plain = {"runs-on": "ubuntu-latest", "steps": [{"run": "echo"}]}
    job = {**plain, "steps": [*({"id": name, "run": "echo"} for name in earlier), *steps]}
    if needed:
        job["needs"] = needed
    if keys := re.findall(r"matrix\.([\w-]+)", text):
        job["strategy"] = {"matrix": {key: ["a"] for key in keys}}
    return yaml.safe_dump({"jobs": {**{name: deepcopy(plain) for name in needed}, "job": job}})


def as_a_workflow(text):
    """The example, with the least around it that makes a workflow."""
    found = yaml.safe_load(text)
    if isinstance(found, list):
        return "on: push\n" + job_around(text, found)
    if True not in found:  # YAML reads `on` so
        text += "on: push\n"
    if "jobs" not in found:
        text += A_JOB + A_STEP
    return text


def test_no_example_in_the_docs_has_a_fault():
    paths = []
    for page in pages():
        for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S):
            paths.append(Path(f"{page.parent.name}-{page.stem}-{len(paths)}.yml"))
            paths[-1].write_text(as_a_workflow(text))
    assert len(paths) > 20 and faults_in(*paths) == []


def test_apt_updates_its_lists_first():
    """A runner's lists may be stale, and then the install fails."""
    sources = [*pages(), *EXAMPLES, *ROOT.glob("src/**/*.py"), *ROOT.glob(".github/*/*.yml")]
    lines = [line for path in sources for line in path.read_text().splitlines()]
    installing = [line for line in lines if re.search(r"apt(-get)? install", line)]
    assert len(installing) > 5
    assert [line for line in installing if not re.search("apt-get update && .*install", line)] == []


def test_each_kind_of_fault_is_found():
    called = "jobs:\n  job:\n    uses: OWNER/benchyard/.github/workflows/benchmark.yml@v1\n"
    steps = {
        "Context access might be invalid: UNSET": "{run: echo, if: env.UNSET != 'true'}",
        "has no input comand": "{uses: OWNER/benchyard@v1, with: {comand: x}}",
        "has no input paths": "{uses: actions/upload-artifact@v7, with: {path: a, paths: b}}",
        "needs the input key": "{uses: actions/cache@v5, with: {path: a}}",
        "is not in other-actions.yml": "{uses: actions/checkout@v6}",
        "leaves its token on disk": "{uses: actions/checkout@v7}",
        "has no output vedict": "{uses: OWNER/benchyard@v1, id: b}\n"
        "      - {run: echo, if: steps.b.outputs.vedict}",
        "inside a script": "{run: 'echo ${{ github.sha }}'}",
    }
    texts = {said: f"on: push\n{A_JOB}      - {step}\n" for said, step in steps.items()}
    texts["comand is not defined"] = f"on: push\n{called}    with: {{comand: x}}\n"
    texts["Unrecognized named-value: 'secrets'"] = (
        (ROOT / "action.yml").read_text().replace("inputs.github-token", "secrets.TOKEN")
    )
    paths = {}
    for number, (said, text) in enumerate(texts.items()):
        paths[said] = Path(str(number), "workflow.yml" if "jobs:" in text else "action.yml")
        paths[said].parent.mkdir()
        paths[said].write_text(text)
    faults = faults_in(*paths.values())
    for said, path in paths.items():
        assert any(each.startswith(str(path)) and said in each for each in faults), (said, faults)

"""The manual, the examples and the actions' metadata."""

import re

import yaml

from benchyard.cli import COMMANDS, command_module
from benchyard.flows.options import declared
from support import ROOT
from support.cli import benchyard
from support.workflows import pages


def test_links_in_the_docs_lead_somewhere():
    for page in pages():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_quotes_the_workflow_that_is_tested():
    workflow = (ROOT / "examples/cpp/.github/workflows/benchmark.yml").read_text()
    assert workflow in (ROOT / "README.md").read_text() and workflow.count("\n") == 10


def test_every_flag_in_the_docs_exists():
    texts = (page.read_text().replace("\\\n", "") for page in pages())
    calls = [
        x
        for text in texts
        for x in re.findall(r"(?:^|`)benchyard ([a-z-]+) ([^`\n]*--[^`\n]*)", text, re.M)
    ]
    for command, rest in calls:
        known = benchyard(command, "--help").out
        for flag in re.findall(r"(?<!\S)--[a-z\d-]+", re.sub(r"'.*?'| -- .*", "", rest)):
            assert re.search(rf"{flag}(?![\w-])", known), f"{command} {flag}"
    assert len(calls) > 20


def test_each_action_stands_alone():
    security = (ROOT / "docs" / "security.md").read_text()
    self_test = (ROOT / ".github" / "workflows" / "self-test.yml").read_text()
    for folder in (ROOT / "actions").iterdir():
        readme, spec = (folder / "README.md").read_text(), (folder / "action.yml").read_text()
        assert f"uses: OWNER/benchyard/actions/{folder.name}@v1" in readme
        assert re.search(r"`\w+: (read|write)`|no permission", readme) and "## Outputs" in readme
        assert len(yaml.safe_load(spec)["description"]) <= 125  # the Marketplace's limit
        assert f"`{folder.name}`" in security and f"./actions/{folder.name}\n" in self_test


def differences_between_flags_and_inputs(command):
    """The four cells of its row in docs/cli.md, each as a set of names."""
    options = command_module(command).Options
    flags, inputs = declared(options, "cli"), declared(options, "action")
    arguments = {name for name, spec in flags.items() if spec.positional}
    other_defaults = {name for name in flags.keys() & inputs.keys() if inputs[name].action_default}
    return [
        inputs.keys() - flags.keys(),
        arguments,
        flags.keys() - inputs.keys() - arguments,
        other_defaults - {"store"},  # which the page explains once, below the table
    ]


def test_the_docs_list_every_difference_between_flags_and_inputs():
    page = (ROOT / "docs" / "cli.md").read_text()
    section = page.partition("## Flags and inputs")[2].partition("\n## ")[0]
    listed = {
        command: [set(re.findall(r"`([\w-]+)`", cell)) for cell in cells.split("|")]
        for command, cells in re.findall(r"^\| `([\w-]+)` \|(.*)\|$", section, re.MULTILINE)
    }
    actions = {folder.name for folder in (ROOT / "actions").iterdir()}
    found = {name: differences_between_flags_and_inputs(name) for name in actions & set(COMMANDS)}
    assert listed == {name: cells for name, cells in found.items() if any(cells)}
    for action in actions - set(COMMANDS):
        assert f"`{action}`" in section

"""Writes each action.yml, and the tables in the docs, from the commands' options.

Run it after changing an option: `.venv/bin/python scripts/generate.py`. With --check it only
lists the files that are out of date.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "src"))

from benchyard.cli import command_module  # noqa: E402
from benchyard.flows.benchmarks.legacy_inputs import LegacyInputs  # noqa: E402
from benchyard.flows.options import ACTION_INPUTS, Option, declared  # noqa: E402

NOTICE = "# Written by scripts/generate.py from the options in src/benchyard/commands/{}.py.\n"
FIRST = (
    *("results", "command", "store", "suite", "machine", "github-token", "fail-on-regression"),
    *("directory", "build", "against", "threshold", "comment"),
)


@dataclass(frozen=True)
class Action:
    name: str
    folder: str
    readme: str
    has_container: bool = False

    @property
    def module(self) -> ModuleType:
        return command_module(self.name)

    @property
    def inputs(self) -> dict[str, Option]:
        found = {**declared(self.module.Options, "action"), **ACTION_INPUTS}
        theirs = declared(LegacyInputs, "action")
        ordered = {**{name: found[name] for name in FIRST if name in found}, **found}
        return dict(sorted(ordered.items(), key=lambda pair: pair[0] in theirs))


# What runs a user's code needs the user's image, so it has no container form.
NAMES = sorted(path.stem for path in (ROOT / "entrypoints").glob("[a-z]*.py"))
ACTIONS = [
    Action(name, ".", "docs/action.md")
    if name == "root"
    else Action(name, f"actions/{name}", f"actions/{name}/README.md", not name.startswith("run"))
    for name in NAMES
]


def default_of(spec: Option) -> str:
    return spec.action_default or spec.default or ""


def metadata(action: Action, *, container: bool) -> Iterator[str]:
    title = "benchyard" if action.name == "root" else f"benchyard {action.name}"
    yield NOTICE.format(action.name.replace("-", "_")).rstrip()
    yield f"name: {title} (container)" if container else f"name: {title}"
    yield f"description: {json.dumps(action.module.__doc__)}\nauthor: benchyard"
    yield "branding:\n  icon: trending-down\n  color: green\n\ninputs:"
    for name, spec in action.inputs.items():
        yield f"  {name}:\n    description: {json.dumps(spec.help)}"
        if default := default_of(spec):
            yield f"    default: {json.dumps(default)}"
    yield "\noutputs:"
    for name, text in action.module.OUTPUTS.items():
        yield f"  {name}:\n    description: {json.dumps(text)}"
        if not container:
            yield f"    value: ${{{{ steps.benchyard.outputs.{name} }}}}"
    up = "../" * len(Path(action.folder).parts)
    if container:
        image = f"../{up}Dockerfile # zizmor: ignore[unpinned-images] it is ours"
        yield f"\nruns:\n  using: docker\n  image: {image}\n  args: [{action.name}]"
        return
    yield "\nruns:\n  using: composite\n  steps:\n    - id: benchyard\n      shell: bash"
    yield f'      run: exec bash "$GITHUB_ACTION_PATH/{up}bootstrap/start.sh" {action.name}'
    yield "      env:"
    for name in action.inputs:
        yield f"        INPUT_{name.upper().replace('-', '_')}: ${{{{ inputs.{name} }}}}"


def tables(action: Action) -> Iterator[str]:
    yield "## Inputs\n\n| Input | Default | Meaning |\n|---|---|---|"
    theirs = declared(LegacyInputs, "action") if action.name == "root" else {}  # docs/migrating.md
    for name, spec in action.inputs.items():
        if name in theirs:
            continue
        default = default_of(spec)
        yield f"| `{name}` | {f'`{default}`' if default else ''} | {spec.help} |"
    yield "\n## Outputs\n\n| Output | Meaning |\n|---|---|"
    for name, text in action.module.OUTPUTS.items():
        yield f"| `{name}` | {text} |"


def files() -> Iterator[tuple[Path, str]]:
    for action in ACTIONS:
        folder = ROOT / action.folder
        yield folder / "action.yml", "\n".join(metadata(action, container=False)) + "\n"
        if action.has_container:
            text = "\n".join(metadata(action, container=True)) + "\n"
            yield folder / "container" / "action.yml", text
        readme = ROOT / action.readme
        prose = re.split(r"^## Inputs\n", readme.read_text(encoding="utf-8"), flags=re.MULTILINE)[0]
        yield readme, prose.rstrip() + "\n\n" + "\n".join(tables(action)) + "\n"


def main() -> int:
    stale = [
        (path, text)
        for path, text in files()
        if not path.exists() or path.read_text(encoding="utf-8") != text
    ]
    for path, text in stale:
        print(path.relative_to(ROOT))
        if "--check" not in sys.argv:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
    return 1 if stale and "--check" in sys.argv else 0


if __name__ == "__main__":
    sys.exit(main())

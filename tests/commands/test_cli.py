"""What all commands share: switches, the form of their output, and their options."""

import io
import pkgutil
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from benchyard import cli, commands
from benchyard.flows import options
from support import ROOT
from support.cli import action, benchyard
from support.data import write_results
from support.samples import history

COMMIT = "a" * 40


def test_every_module_in_commands_is_a_command():
    actions = {path.stem for path in (ROOT / "entrypoints").glob("[a-z]*.py")}
    modules = {cli.command_module(name) for name in (*cli.COMMANDS, *actions)}
    found = {each.name for each in pkgutil.iter_modules(commands.__path__)}
    assert found == {module.__name__.rpartition(".")[2] for module in modules}


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_every_switch_takes_both_forms(command):
    module = cli.command_module(command)
    declared = options.declared(module.Options, "cli")
    switches = [name for name, spec in declared.items() if spec.parse is options.boolean]
    parser = cli._parsers({command: module})[1][command]
    for name in ("json", *switches):
        field = name.replace("-", "_")
        assert getattr(parser.parse_args([f"--{name}"]), field) is True
        assert getattr(parser.parse_args([f"--no-{name}"]), field) is False


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ([], 1),
        (["--fail-on-regression"], 1),
        (["--no-fail-on-regression"], 0),
        (["--no-fail-on-regression", "--fail-on-regression"], 1),
    ],
)
def test_the_last_form_of_a_switch_counts(flags, code):
    base, head = write_results({"a": 1}, "base.json"), write_results({"a": 9}, "head.json")
    benchyard("compare", base, head, *flags, code=code)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def on_a_terminal(*arguments):
    with redirect_stdout(Terminal()) as terminal:
        assert cli.main([str(argument) for argument in arguments]) == 0
    return terminal.getvalue()


def test_import_prints_text_for_people_and_json_for_programs():
    Path("data.js").write_text(history("go", (COMMIT, [("B", 5, "ns/op")])))
    assert on_a_terminal("import", "data.js") == "1 run imported, 0 already there\n"
    assert on_a_terminal("import", "data.js", "--json").startswith('{"runs": 1, "new": 0')
    assert benchyard("import", "data.js").json["runs"] == 1
    assert benchyard("import", "data.js", "--no-json").out == "0 runs imported, 1 already there\n"


def test_record_prints_its_key_for_people_and_json_for_programs():
    call = ("record", write_results({"a": 1}), "--commit", COMMIT, "--commit-time", "2026-01-02")
    assert on_a_terminal(*call) == f"{benchyard(*call).json['key']}\n"


NAMES = {"::top": 1, "##[error]x": 2}


def test_a_laptop_shows_names_as_they_are():
    shown = benchyard("read", write_results(NAMES)).out
    assert all(f"\n{name} " in shown for name in NAMES)


@pytest.mark.parametrize("sign", ["GITHUB_ACTIONS", "BENCHYARD_CONTAINER"])
def test_where_a_runner_may_read_no_name_is_a_command(sign, monkeypatch):
    monkeypatch.setenv(sign, "true")
    shown = benchyard("read", write_results(NAMES)).out
    assert "\n: :top " in shown and "\n## [error]x " in shown


def test_an_entrypoint_needs_no_sign_of_a_runner():
    results = write_results(NAMES)
    shown = action("compare", results=results, base_results=results).out
    assert "top" in shown and "\n::top" not in shown and "##[" not in shown


@dataclass(frozen=True, kw_only=True)
class Inner:
    size: int = options.option(options.size, "1KiB", "A size.")
    name: str | None = options.optional(str, "A name.")


def test_a_group_arrives_as_a_value_of_its_own():
    @dataclass(frozen=True, kw_only=True)
    class Outer:
        inner: Inner = options.group(Inner, without=("name",), changes={"size": {"help": "Mine."}})
        name: str | None = options.optional(str, "The command's own.")

    helps = {name: spec.help for name, spec in options.declared(Outer, "cli").items()}
    assert helps == {"size": "Mine.", "name": "The command's own."}
    built = options.build(Outer, {"size": "2KiB", "name": "x"}, "cli")
    assert built == Outer(inner=Inner(size=2048), name="x")


def test_two_groups_cannot_share_an_option():
    @dataclass(frozen=True, kw_only=True)
    class Outer:
        inner: Inner = options.group(Inner)
        name: str | None = options.optional(str, "The command's own.")

    with pytest.raises(TypeError, match="declares name twice"):
        options.declared(Outer, "cli")

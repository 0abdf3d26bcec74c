"""The `benchyard` command."""

import argparse
import io
import json
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from types import ModuleType
from typing import NoReturn

from benchyard import __version__
from benchyard.environment import IS_WINDOWS
from benchyard.errors import WRONG_INPUT
from benchyard.flows import options
from benchyard.flows.session import Outcome, Session
from benchyard.log import inert, is_read_by_a_runner, without_commands

COMMANDS = (
    "init",
    "run",
    "read",
    "record",
    "compare",
    "history",
    "plan",
    "dispatch",
    "detect",
    "since",
    "bisect",
    "fetch",
    "tests",
    "shard",
    "run-shard",
    "collect",
    "dashboard",
    "query",
    "export",
    "import",
    "verify",
    "copy",
    "pack",
    "prune",
)

_EXIT_CODES = """exit codes:
  0  all is well
  1  bad news: a regression, a failed test, a broken benchmark, a damaged store
  2  the call or its input is wrong
  3  a service failed after retries"""


class _Parser(argparse.ArgumentParser):
    """A parser whose errors are safe to print. They quote arguments, such as names of files."""

    def error(self, message: str) -> NoReturn:
        super().error(inert(message))


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Into a pipe or a file, Windows would write its old code page.
            stream.reconfigure(encoding="utf-8" if IS_WINDOWS else None, errors="replace")
    modules = {name: command_module(name) for name in COMMANDS}
    parser, parsers = _parsers(modules)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if not arguments or arguments[0] not in modules:
        parser.parse_args(arguments)  # help, the version, or an error
        parser.print_help(sys.stderr)
        return WRONG_INPUT
    name, *flags = arguments
    module = modules[name]
    flags = _attached(_with_trailing(flags, getattr(module.Options, "TRAILING", None)))
    given = vars(parsers[name].parse_intermixed_args(flags))
    texts = {options.flag_of(key): _as_text(value) for key, value in given.items()}
    session = Session(token=os.environ.get("GITHUB_TOKEN"))

    def command() -> int:
        outcome: Outcome = module.execute(options.build(module.Options, texts, "cli"), session)
        as_json = given["json"]
        if as_json is None:
            as_json = outcome.IS_JSON_FOR_PROGRAMS and not sys.stdout.isatty()
        try:
            _show(outcome, as_json=as_json)
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return outcome.exit_code

    return session.run(command)


def command_module(name: str) -> ModuleType:
    module = name.replace("-", "_")
    if iskeyword(module):
        module += "_"
    return import_module(f"benchyard.commands.{module}")


def _as_text(value: str | bool | list[str] | None) -> str | None:
    """Turns what argparse found into the text that an action's input would have."""
    if isinstance(value, list):
        return "\n".join(value)
    return None if value is None else str(value)


def _with_trailing(flags: list[str], option: str | None) -> list[str]:
    """Turns the words after `--` into the value of `option`, if the command has such a one."""
    if not option or "--" not in flags:
        return flags
    place = flags.index("--")
    return [*flags[:place], f"--{option}={shlex.join(flags[place + 1 :])}"]


def _attached(flags: list[str]) -> list[str]:
    """Joins some flags to their values, since argparse takes one like `--min_time=1` for a flag."""
    joined = []
    rest = iter(flags)
    for word in rest:
        takes_dashes = word in ("--arguments", "--filter")
        joined.append(f"{word}={next(rest, '')}" if takes_dashes else word)
    return joined


def _show(outcome: Outcome, *, as_json: bool) -> None:
    texts = None if as_json else outcome.texts()
    if texts is None:
        for line in outcome.json_lines():
            # The same JSON, but with nothing in it that an Actions runner would obey.
            print(json.dumps(line, allow_nan=False).replace("##[", "##\\u005b"))
    else:
        for text in texts:
            print(without_commands(text) if is_read_by_a_runner() else text)
    sys.stdout.flush()


def _parsers(
    modules: dict[str, ModuleType],
) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(
        prog="benchyard",
        description="Run benchmarks, keep their history, and get a verdict on a change.",
        epilog=_EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"benchyard {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    parsers: dict[str, argparse.ArgumentParser] = {}
    for name, module in modules.items():
        # No abbreviations: each would be a flag that a later option could break.
        sub = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        for flag, spec in options.declared(module.Options, "cli").items():
            _add(sub, flag, spec)
        sub.add_argument(
            "--json", action=argparse.BooleanOptionalAction, help="Print JSON, an object per line."
        )
        parsers[name] = sub
    return parser, parsers


def _add(parser: argparse.ArgumentParser, name: str, spec: options.Option) -> None:
    is_switch = spec.parse is options.boolean
    is_list = spec.repeats or spec.parse in (options.lines, options.names)
    text = spec.help
    if is_switch and spec.default == "true":
        text += " On by default."
    elif spec.default and not is_switch:
        text += f" Default: {spec.default}"
    text = text.replace("%", "%%")

    if spec.positional:
        metavar = spec.metavar or name.upper()
        parser.add_argument(name, nargs="*" if is_list else "?", metavar=metavar, help=text)
    elif is_switch:  # as --name and as --no-name
        flags = [f"--{name}", f"-{spec.short}"] if spec.short else [f"--{name}"]
        parser.add_argument(*flags, action=argparse.BooleanOptionalAction, help=text)
    else:
        action = "append" if is_list else "store"
        parser.add_argument(f"--{name}", action=action, metavar=spec.metavar, help=text)

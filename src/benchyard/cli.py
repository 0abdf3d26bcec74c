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

from benchyard import __version__
from benchyard.environment import IS_WINDOWS
from benchyard.errors import WRONG_INPUT
from benchyard.flows import options
from benchyard.flows.session import Outcome, Session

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


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Into a pipe or a file, Windows would write its old code page.
            stream.reconfigure(encoding="utf-8" if IS_WINDOWS else None, errors="replace")
    modules = {
        name: import_module(f"benchyard.commands.{name.replace('-', '_')}{'_' * iskeyword(name)}")
        for name in COMMANDS
    }
    parser, parsers = _parsers(modules)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if not arguments or arguments[0] not in modules:
        parser.parse_args(arguments)  # help, the version, or an error
        parser.print_help(sys.stderr)
        return WRONG_INPUT
    module = modules[arguments[0]]
    if (trailing := getattr(module.Options, "TRAILING", None)) and "--" in arguments:
        place = arguments.index("--")
        arguments[place:] = [f"--{trailing}={shlex.join(arguments[place + 1 :])}"]
    given = vars(parsers[arguments[0]].parse_intermixed_args(_attached(arguments[1:])))
    texts = {
        name.replace("_", "-"): "\n".join(value) if isinstance(value, list) else value
        for name, value in given.items()
    }
    session = Session(token=os.environ.get("GITHUB_TOKEN"))

    def command() -> int:
        outcome: Outcome = module.execute(options.build(module.Options, texts, "cli"), session)
        try:
            _show(outcome, as_json=given["json"])
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return outcome.exit_code

    return session.run(command)


def _attached(arguments: list[str]) -> list[str]:
    """argparse would take the value in `--arguments --benchmark_min_time=1` for a flag."""
    joined, rest = [], iter(arguments)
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
    for text in texts or ():
        print(text)
    sys.stdout.flush()


def _parsers(
    modules: dict[str, ModuleType],
) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="benchyard",
        description="Run benchmarks, keep their history, and get a verdict on a change.",
        epilog=_EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"benchyard {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    parsers = {}
    for name, module in modules.items():
        # No abbreviations: each would be a flag that a later option could break.
        sub = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        for flag, spec in options.declared(module.Options, "cli").items():
            _add(sub, flag, spec)
        sub.add_argument("--json", action="store_true", help="Print JSON, an object per line.")
        parsers[name] = sub
    return parser, parsers


def _add(parser: argparse.ArgumentParser, name: str, spec: options.Option) -> None:
    text = f"{spec.help} Default: {spec.default}" if spec.default else spec.help
    text, is_list = (
        text.replace("%", "%%"),
        spec.repeats or spec.parse in (options.lines, options.names),
    )
    if spec.positional:
        metavar = spec.metavar or name.upper()
        parser.add_argument(name, nargs="*" if is_list else "?", metavar=metavar, help=text)
    elif spec.parse is options.boolean:
        is_on = spec.default == "true"
        parser.add_argument(
            f"--no-{name}" if is_on else f"--{name}",
            *([f"-{spec.short}"] if spec.short else []),
            dest=name,
            action="store_const",
            const=str(not is_on),
            help=f"Turn this off: {spec.help}" if is_on else spec.help,
        )
    else:
        action = "append" if is_list else "store"
        parser.add_argument(f"--{name}", action=action, metavar=spec.metavar, help=text)

"""Finds the test runner in a task's bash script."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchyard.files import is_binary_program, marks_in
from benchyard.model.shards import Split
from benchyard.runner.shards.scripts import heeds_variables, names_pytest

_QUOTED_OR_COMMENT = re.compile(
    r"'[^']*'|\"(?:\\.|[^\"\\])*\"|\\.|`[^`]*`|(?<!\S)#[^\n]*", re.DOTALL
)
_SUBSTITUTION = re.compile(r"\$\([^()]*\)")
_COMMAND = re.compile(r"(?:[^\n;&|()]|(?<=[<>])&|&(?=>))+")
# What may stand before a program, and runs it on this machine with the arguments that follow.
_BEFORE_A_PROGRAM = re.compile(
    r"\s*(?:(?:\w+=\S*|then|do|env|exec|time|nice|cross-env|timeout\s+\S+|xvfb-run(?:\s+-\S+)*)\s+)*"
)
_NODE = r"(?:(?:npx|bunx|pnpm(?:\s+exec)?|yarn(?:\s+run)?|node)\s+(?:-\S+\s+)*)?(?:\S*/)?"
_PROGRAMS: dict[Split, re.Pattern[str]] = {
    "ctest": re.compile(r"(?:\S*/)?ctest(?:\.exe)?(?!\S)(?!.*\s(?:-S|-N|--build-and-test)\b)"),
    "go": re.compile(r"(?:\S*/)?go\s+test(?!\S)(?!.*\s--?(?:c|list|fuzz|bench)(?![\w-]))"),
    "jest": re.compile(_NODE + r"jest(?:\.js)?(?!\S)"),
    "vitest": re.compile(_NODE + r"vitest(?:\.mjs)?(?!\S)(?!\s+(?:bench|list)\b)"),
    "nextest": re.compile(r"(?:\S*/)?cargo(?:-nextest|\s+\+\S+)?\s+nextest\s+(?:run|r)(?!\S)"),
}
_PACKAGE_SCRIPT = re.compile(r"(?:npm|pnpm|yarn)\s+(?:-\S+\s+)*(?:run(?:-script)?\s+)?([\w:.-]+)")
_OTHER_PACKAGES = re.compile(
    r"-[wrCF]|-ws|--(?:workspaces?|recursive|filter|prefix|cwd|dir)(?:=.*)?"
)
_REPEATABLE = re.compile(
    r"(?:cd|export|source|\.|set|unset|ulimit|echo|mkdir -p|cmake|make|ninja|cargo build"
    r"|go (?:vet|build|generate|mod)|(?:npm|pnpm|yarn) (?:ci|install|(?:run )?build))(?!\S)|$"
)
_GOOGLE_TEST_MARKS = (b"GTEST_SHARD_STATUS_FILE", b"libgtest", b"libgmock", b"gtest.dll")


class _Command(NamedTuple):
    """A simple command of a script, from its program's name on."""

    start: int
    text: str
    masked: str
    """The same, with a filler for all that is quoted."""
    folder: Path
    """Where it runs, as far as `cd` tells."""


class RunnerCall(NamedTuple):
    """Where a script calls a runner."""

    split: Split
    start: int
    """The place of the program's name in the script."""
    needs_dashes: bool
    """It is a script of npm's, whose own arguments must follow `--`."""
    has_dashes: bool
    """The runner itself gets a `--`, after which it takes no flags."""
    is_last: bool
    """Nothing follows that a failed test could hold back."""
    is_repeatable: bool
    """The script may run several times, as nothing else in it is known to mind."""


def split_of(script: str, folder: Path) -> Split:
    """How a script's tests are split, if the user does not say."""
    if heeds_variables(script) and re.search("SHARD_COUNT|TOTAL_SHARDS", script):
        return "variables"  # it splits by itself
    if ends_in_google_test(script, folder):
        return "gtest"
    if names_pytest(script):
        return "pytest"
    calls = runner_calls(script, folder)
    if len(calls) == 1 and calls[0].is_last and calls[0].is_repeatable:
        return calls[0].split
    return "variables"


def ends_in_google_test(script: str, folder: Path) -> bool:
    """Whether the script runs one GoogleTest binary, which gets any arguments added at its end."""
    commands = list(_commands(script, folder))
    if not commands:
        return False
    *earlier, last = commands
    is_at_the_end = script.rstrip().endswith(last.text) and not re.search("[<>]", last.masked)
    if not (last.text and is_at_the_end and _are_repeatable(earlier)):
        return False
    word, *_ = last.masked.split()
    try:
        program, *_ = shlex.split(last.text[: len(word)])
    except ValueError:  # a quote is left open, as bash will say
        return False
    path = last.folder / program if "/" in program else Path(shutil.which(program) or "")
    files = (path, Path(f"{path}.exe"))
    return any(is_binary_program(file) and marks_in(file, _GOOGLE_TEST_MARKS) for file in files)


def runner_calls(script: str, folder: Path) -> list[RunnerCall]:
    """Finds the calls of CTest, `go test`, jest, vitest and nextest."""
    commands = list(_commands(script, folder))
    calls = []
    for place, command in enumerate(commands):
        if split := _runner_of(command) or _runner_of_package_script(command):
            program, *words = command.masked.split()
            needs_dashes = program == "npm" and "--" not in words
            has_dashes = words.count("--") > (1 if program == "npm" else 0)
            is_last = all(later.masked.startswith("tee ") for later in commands[place + 1 :])
            is_repeatable = _are_repeatable(commands[:place])
            calls.append(
                RunnerCall(split, command.start, needs_dashes, has_dashes, is_last, is_repeatable)
            )
    return calls


def _runner_of(command: _Command) -> Split | None:
    return next((name for name, form in _PROGRAMS.items() if form.match(command.masked)), None)


def _runner_of_package_script(command: _Command) -> Split | None:
    """The runner in which a script of package.json ends, if the command runs one."""
    own_words, _, _ = command.masked.partition(" -- ")
    if any(map(_OTHER_PACKAGES.fullmatch, own_words.split())):
        return None
    if called := _PACKAGE_SCRIPT.match(command.masked):
        with suppress(OSError, ValueError, LookupError, TypeError):
            scripts = json.loads((command.folder / "package.json").read_bytes())["scripts"]
            *earlier, last = _commands(scripts[called[1]], command.folder)
            runner = _runner_of(last)
            if runner in ("jest", "vitest") and not any(map(_runner_of, earlier)):
                return runner
    return None


def _are_repeatable(commands: list[_Command]) -> bool:
    def builds_only(command: _Command) -> bool:
        return not re.match(r"(?:make|ninja|cmake)\b.*\b(?:test|check)\b", command.masked)

    return all(_REPEATABLE.match(each.masked) and builds_only(each) for each in commands)


def _commands(script: str, folder: Path) -> Iterator[_Command]:
    """Yields the script's simple commands. One that only sets variables has no text."""
    for found in _COMMAND.finditer(_masked(script)):
        if not found[0].strip():
            continue
        before = _BEFORE_A_PROGRAM.match(f"{found[0]} ")
        skipped = before.end() if before else 0
        masked = found[0][skipped:].rstrip()
        start = found.start() + skipped
        text = script[start : start + len(masked)]
        yield _Command(start, text, masked, folder)
        if masked.startswith("cd "):
            folder = folder / text.removeprefix("cd ").strip(" '\"")


def _masked(script: str) -> str:
    """The script at the same length, with no operator or space left in what is quoted."""

    def filler(found: re.Match[str]) -> str:
        is_blank = found[0].startswith(("#", "\\\n"))
        return (" " if is_blank else "_") * len(found[0])

    masked = _QUOTED_OR_COMMENT.sub(filler, script)
    while _SUBSTITUTION.search(masked):
        masked = _SUBSTITUTION.sub(filler, masked)
    return masked

"""The one command that repeats a comparison on a laptop."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from benchyard.flows.options import declared
from benchyard.flows.session import Session
from benchyard.git.command import GitError, redact
from benchyard.runner.trees.moving import Move, spellings_of

# The options that say what is measured, and how it is read and judged.
_REPEATED = (
    *("build", "command", "results", "discover", "pattern", "harness", "filter", "repetitions"),
    *("arguments", "overlay", "format", "better", "config", "pass-env"),
)
_TOP_IN_A_SCRIPT = "$(git rev-parse --show-toplevel)"
_UNKNOWN_COMMAND = "THE COMMAND THAT RUNS THE BENCHMARKS"
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|CREDENTIAL|_KEY$")
_SHORTEST_SECRET = 8
_BEFORE_A_SECRET = re.compile(r"""(\S+ ?["']?)\$\{\{[^}]*\b(?:secrets\.|github\.token)""")


def repeating(options: object, base: str, session: Session, *, is_gpu: bool = False) -> str:
    """`benchyard run --against` with those of a command's options that bear on the result."""
    top = session.repository.top or Path.cwd()
    move = Move(spellings_of(top, os.environ.get("GITHUB_WORKSPACE")), Path(_TOP_IN_A_SCRIPT))
    words = ["benchyard", "run"]
    if directory := getattr(options, "directory", None):
        words.append(directory)
    elif not getattr(options, "command", None):
        words += ["--command", _UNKNOWN_COMMAND]
    for flag, value in _flags(options):
        if value is not None and flag in ("build", "command"):
            value = _without_secrets(move.text(value), top, session)
            value = re.sub(r"\$GITHUB_WORKSPACE\b|\$\{GITHUB_WORKSPACE\}", _TOP_IN_A_SCRIPT, value)
        words += [f"--{flag}"] if value is None else [f"--{flag}", value]
    if is_gpu:
        words.append("--gpu")
    line = " ".join(map(_quoted, [*words, "--against", _fork_point(base, session)[:12]]))
    folder = os.path.relpath(Path.cwd(), top)
    return line if folder == "." else f"cd {shlex.quote(folder)} && {line}"


def _quoted(word: str) -> str:
    """In double quotes where that is easier to read. A terminal would expand a `!` in those."""
    if "'" in word and "!" not in word:
        return '"' + re.sub(r'["$`\\]', r"\\\g<0>", word) + '"'
    return shlex.quote(word)


def _flags(options: object) -> Iterator[tuple[str, str | None]]:
    """Each flag that is not at its default, with its value unless it is a switch."""
    specs = declared(type(options), "cli")
    for flag in (flag for flag in _REPEATED if flag in specs):
        value, default = getattr(options, flag.replace("-", "_")), specs[flag].default
        if value == (None if default is None else specs[flag].parse(default)):
            continue
        if isinstance(value, bool):
            yield flag, None
        elif isinstance(value, re.Pattern):
            yield flag, value.pattern
        elif flag == "arguments":
            yield flag, shlex.join(value)
        else:
            values: Sequence[object] = value if isinstance(value, tuple) else [value]
            yield from ((flag, str(each)) for each in values)
    if (threshold := getattr(options, "threshold", None)) is not None:
        yield "threshold", f"{threshold * 100:g}%"


def _fork_point(base: str, session: Session) -> str:
    """A laptop has the pull request's branch, and not GitHub's merge of it with a newer main."""
    pull = session.job and session.job.pull
    with suppress(GitError):
        return (pull and pull.head and session.repository.merge_base(pull.head, base)) or base
    return base


def _without_secrets(script: str, top: Path, session: Session) -> str:
    """GitHub masks a secret in the log, but not in a comment or a file.

    What a workflow pastes into a script is found by the word that stands before it there.
    """
    known = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    for secret in (session.token or "", *known):
        if len(secret) >= _SHORTEST_SECRET:
            script = script.replace(secret, "***")
    for workflow in (top / ".github").rglob("*.y*ml"):
        with suppress(OSError):
            for start in _BEFORE_A_SECRET.findall(workflow.read_text("utf-8", errors="replace")):
                script = re.sub(rf"(?<={re.escape(start)})[^\s'\"]+", "***", script)
    return redact(script)

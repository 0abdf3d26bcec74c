"""Runs git."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchyard.environment import child_environment
from benchyard.errors import InputError, ServiceError

Settings = tuple[tuple[str, str], ...]

# Set by a hook or a wrapper, these would point our commands at the wrong repository.
_REDIRECTS = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
)
_QUIET: Settings = (
    ("core.hooksPath", os.devnull),
    ("core.fsmonitor", "false"),
    ("safe.bareRepository", "all"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "60"),
)


class GitError(ServiceError):
    """git failed. The message is what it said."""


def redact(text: str) -> str:
    """`text` without the user name and password of any URL."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    settings: Settings = (),
    environment: dict[str, str] | None = None,
) -> bytes:
    """Runs git and returns its output. Settings go in the environment, out of sight of `ps`."""
    done = _run(folder, arguments, stdin, settings, environment or {}, subprocess.PIPE)
    return done.stdout


def git_text(folder: Path, *arguments: str, stdin: str = "", settings: Settings = ()) -> str:
    """Runs git with text as its input, and returns its output as stripped text."""
    output = git(folder, *arguments, stdin=stdin.encode(), settings=settings)
    return output.decode(errors="replace").strip()


def listed(folder: Path, verb: str, *arguments: str) -> list[Path]:
    """The paths that a command such as `ls-files` prints."""
    names = git(folder, verb, "-z", *arguments).split(b"\0")
    return [Path(os.fsdecode(name)) for name in names if name]


def git_to_file(folder: Path, descriptor: int, *arguments: str, stdin: bytes) -> None:
    """Runs git with its output in a file, for when that is too large for memory."""
    _run(folder, arguments, stdin, (), {}, descriptor)


def _run(
    folder: Path,
    arguments: tuple[str, ...],
    stdin: bytes,
    settings: Settings,
    extra: dict[str, str],
    stdout: int,
) -> "subprocess.CompletedProcess[bytes]":
    env = {k: v for k, v in child_environment().items() if k not in _REDIRECTS}
    env.update(extra, LC_ALL="C", GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0")
    count = int(env.get("GIT_CONFIG_COUNT") or 0)
    for index, (key, value) in enumerate((*_QUIET, *settings), count):
        env[f"GIT_CONFIG_KEY_{index}"] = key
        env[f"GIT_CONFIG_VALUE_{index}"] = value
        env["GIT_CONFIG_COUNT"] = str(index + 1)
    if not is_installed():
        raise InputError("git is not on PATH; install git 2.32 or later")
    with _trusting_the_workspace(folder, env):
        command = ["git", *arguments]
        done = subprocess.run(
            command, cwd=folder, env=env, input=stdin, stdout=stdout, stderr=subprocess.PIPE
        )
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        said = " ".join(line.strip() for line in lines if not line.startswith("hint:"))
        raise GitError(redact(said) or f"git {arguments[0]} exited with {done.returncode}")
    return done


@contextmanager
def _trusting_the_workspace(folder: Path, env: dict[str, str]) -> Iterator[None]:
    """Lets git use the job's checkout, which in a container belongs to another user.

    Before 2.38, git takes safe.directory only from a global file. So it gets one for this call,
    which includes the user's own.
    """
    workspace = os.environ.get("GITHUB_WORKSPACE")
    inside = [p for p in (folder, *folder.parents) if workspace and p.is_relative_to(workspace)]
    if not inside:
        yield
        return
    home = Path(os.path.expanduser("~"))
    usual = [
        Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git/config"),
        home / ".gitconfig",
    ]
    own = [Path(env["GIT_CONFIG_GLOBAL"])] if env.get("GIT_CONFIG_GLOBAL") else usual
    entries = [("include", "path", path) for path in own if os.access(path, os.R_OK)]
    entries += [("safe", "directory", path) for path in inside]
    with tempfile.TemporaryDirectory(prefix="benchyard-") as scratch:
        path = Path(scratch, "config")
        lines = (
            f"[{section}]\n{key} = {json.dumps(value.as_posix(), ensure_ascii=False)}\n"
            for section, key, value in entries
        )
        path.write_bytes(os.fsencode("".join(lines)))
        env["GIT_CONFIG_GLOBAL"] = str(path)
        yield


def is_installed() -> bool:
    return shutil.which("git") is not None

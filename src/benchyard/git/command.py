"""Runs git."""

import os
import re
import shutil
import subprocess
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
    """Without the user name and password of any URL."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    settings: Settings = (),
    environment: dict[str, str] | None = None,
) -> bytes:
    """git's output. Settings travel in the environment, where `ps` cannot show a token."""
    done = _run(folder, arguments, stdin, settings, environment or {}, subprocess.PIPE)
    return done.stdout


def git_text(folder: Path, *arguments: str, stdin: str = "", settings: Settings = ()) -> str:
    output = git(folder, *arguments, stdin=stdin.encode(), settings=settings)
    return output.decode(errors="replace").strip()


def git_to_file(folder: Path, descriptor: int, *arguments: str, stdin: bytes) -> None:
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
    if workspace := os.environ.get("GITHUB_WORKSPACE"):
        # In a container the job's checkout belongs to another user.
        inside = (p for p in (folder, *folder.parents) if p.is_relative_to(workspace))
        settings += tuple(("safe.directory", p.as_posix()) for p in inside)
    count = int(env.get("GIT_CONFIG_COUNT") or 0)
    for index, (key, value) in enumerate((*_QUIET, *settings), count):
        env[f"GIT_CONFIG_KEY_{index}"], env[f"GIT_CONFIG_VALUE_{index}"] = key, value
        env["GIT_CONFIG_COUNT"] = str(index + 1)
    if not is_installed():
        raise InputError("git is not on PATH; install git 2.31 or later")
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=env, input=stdin, stdout=stdout, stderr=subprocess.PIPE
    )
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        said = " ".join(line.strip() for line in lines if not line.startswith("hint:"))
        raise GitError(redact(said) or f"git {arguments[0]} exited with {done.returncode}")
    return done


def is_installed() -> bool:
    return shutil.which("git") is not None

"""Starts a user's script as a workflow's `shell: bash` does, on every system."""

import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchyard.environment import IS_WINDOWS
from benchyard.errors import InputError

_STRICT = ("--noprofile", "--norc", "-eo", "pipefail")


@dataclass(frozen=True)
class Script:
    """A bash script, which ends at its first failure, also inside a pipe."""

    text: str
    arguments: Sequence[str] = ()

    @contextmanager
    def argv(self, environment: Mapping[str, str]) -> Iterator[list[str]]:
        """The command line that runs it, which is good until the context ends."""
        # macOS drops these when it starts a shell of the system's.
        lost = [
            f"{name}={value}" for name, value in environment.items() if name.startswith("DYLD_")
        ]
        text = "".join(f"export {shlex.quote(setting)}; " for setting in lost) + self.text
        if not IS_WINDOWS:
            bash = shutil.which("bash")
            start = [bash, *_STRICT] if bash else ["sh", "-e"]
            command = [*start, "-c", text]
            if self.arguments:
                command += ["script", *self.arguments]  # the first word becomes $0
            yield command
            return
        # Git Bash reads backslashes, quotes and wildcards on a command line in its own way.
        with tempfile.TemporaryDirectory(prefix="benchyard-", ignore_cleanup_errors=True) as folder:
            path = Path(folder, "script.sh")
            text = f"set -- {shlex.join(self.arguments)}; {text}\n".replace("\r\n", "\n")
            path.write_bytes(text.encode(errors="surrogateescape"))
            yield [_git_bash(), *_STRICT, path.as_posix()]


def _git_bash() -> str:
    """Finds Git's bash. Its installer puts only git on PATH, and Windows' own bash starts WSL."""
    bash = shutil.which("bash")
    git = shutil.which("git")
    if bash and not {"system32", "windowsapps"} & set(Path(bash.lower()).parts):
        return bash
    if git:
        for folder in Path(git).parents:
            candidate = folder / "bin" / "bash.exe"
            if candidate.is_file():
                return str(candidate)
    raise InputError("a command is a bash script, and there is no bash; install Git for Windows")

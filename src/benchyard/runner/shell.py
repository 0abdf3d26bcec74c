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
    """The first failure ends it, also inside a pipe."""

    text: str
    arguments: Sequence[str] = ()

    @contextmanager
    def argv(self, environment: Mapping[str, str]) -> Iterator[list[str]]:
        # macOS drops these when it starts a shell of the system's.
        lost = (pair for pair in environment.items() if pair[0].startswith("DYLD_"))
        text = "".join(f"export {shlex.quote('='.join(pair))}; " for pair in lost) + self.text
        if not IS_WINDOWS:
            bash = shutil.which("bash")
            start = [bash, *_STRICT] if bash else ["sh", "-e"]
            yield [*start, "-c", text, *(("script", *self.arguments) if self.arguments else ())]
            return
        # Git Bash reads backslashes, quotes and wildcards on a command line in its own way.
        with tempfile.TemporaryDirectory(prefix="benchyard-", ignore_cleanup_errors=True) as folder:
            path = Path(folder, "script.sh")
            text = f"set -- {shlex.join(self.arguments)}; {text}\n".replace("\r\n", "\n")
            path.write_bytes(text.encode(errors="surrogateescape"))
            yield [_git_bash(), *_STRICT, path.as_posix()]


def _git_bash() -> str:
    """Git's installer puts git on PATH, but not bash; and the bash of Windows starts WSL."""
    bash, git = shutil.which("bash"), shutil.which("git")
    if bash and not {"system32", "windowsapps"} & set(Path(bash.lower()).parts):
        return bash
    for folder in Path(git).parents if git else ():
        if (folder / "bin" / "bash.exe").is_file():
            return str(folder / "bin" / "bash.exe")
    raise InputError("a command is a bash script, and there is no bash; install Git for Windows")

"""Everything that is not a result: progress, warnings and the output of users' programs."""

import os
import re
import sys

_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_COMMAND = re.compile(r"^([^\S\n]*[\ufeff\u200b]*):(?=:)", re.MULTILINE)
_BANNER = "=" * 20
# Our image counts too, since `docker run` in a job passes on none of the job's variables.
_SIGNS_OF_A_RUNNER = ("GITHUB_ACTIONS", "BENCHYARD_CONTAINER")


def strip_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def printable(text: str) -> str:
    """Removes colours and control characters, which a terminal would obey."""
    return _CONTROL.sub("", strip_colours(text).replace("\r\n", "\n").replace("\r", "\n"))


def without_commands(text: str) -> str:
    """Makes text printable, and breaks up what the Actions runner would take for a command.

    The runner obeys `::name::` at the start of a line and `##[name]` anywhere in one. Breaking
    those up needs no state, unlike `::stop-commands::`, so it holds when we are killed and when
    the runner reads our two streams out of order.
    """
    return _COMMAND.sub(r"\1: ", printable(text)).replace("##[", "## [")


def is_read_by_a_runner() -> bool:
    """Whether what we print may reach an Actions runner."""
    return any(name in os.environ for name in _SIGNS_OF_A_RUNNER)


def inert(text: str) -> str:
    """Makes text safe to print here. Where no runner reads it, a name such as `::top` stays."""
    if is_read_by_a_runner():
        return without_commands(text)
    return printable(text)


class Log:
    """Writes to standard error. The actions subclass it to make annotations."""

    shows_progress = True
    """Whether a terminal may get a progress bar."""

    @property
    def has_a_terminal(self) -> bool:
        """Whether to draw a progress bar. `act` gives a job a terminal, but keeps a log of it."""
        return self.shows_progress and sys.stderr.isatty() and not is_read_by_a_runner()

    def info(self, text: str) -> None:
        print(inert(text), file=sys.stderr, flush=True)

    def hide(self, secret: str) -> None:
        """Asks whoever keeps the log to mask it."""

    def section(self, title: str, text: str, *, is_folded: bool) -> None:
        self.info(f"{_BANNER} {title}\n{text}\n{_BANNER} end")

    def warning(self, text: str) -> None:
        self.info(f"warning: {text}")

    def error(self, text: str) -> None:
        self.info(f"error: {text}")

    def annotate(self, text: str, file: str | None, line: int | None, *, is_error: bool) -> None:
        """Logs an error or a warning about a line of the repository, if one is known."""
        if is_error:
            self.error(text)
        else:
            self.warning(text)

"""Everything that is not a result: progress, warnings and the output of users' programs."""

import re
import sys

_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_COMMAND = re.compile(r"^([^\S\n]*[\ufeff\u200b]*):(?=:)", re.MULTILINE)


def strip_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def printable(text: str) -> str:
    """Removes colours and control characters, which a terminal would obey."""
    return _CONTROL.sub("", strip_colours(text).replace("\r\n", "\n").replace("\r", "\n"))


def inert(text: str) -> str:
    """Text that neither a terminal nor the Actions runner will take for a command.

    The runner obeys `::name::` at the start of a line and `##[name]` anywhere in one. Breaking
    those up needs no state, unlike `::stop-commands::`, so it holds when we are killed and when
    the runner reads our two streams out of order.
    """
    return _COMMAND.sub(r"\1: ", printable(text)).replace("##[", "## [")


class Log:
    """Writes to standard error. The actions subclass it to make annotations."""

    def info(self, text: str) -> None:
        print(inert(text), file=sys.stderr, flush=True)

    def hide(self, secret: str) -> None:
        """Asks whoever keeps the log to mask it."""

    def section(self, title: str, text: str, *, is_folded: bool) -> None:
        self.info(f"{'=' * 20} {title}\n{text}\n{'=' * 20} end")

    def warning(self, text: str) -> None:
        self.info(f"warning: {text}")

    def error(self, text: str) -> None:
        self.info(f"error: {text}")

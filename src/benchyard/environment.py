"""The environment that child processes get."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

IS_WINDOWS = sys.platform == "win32"

_ENTRYPOINT = "BENCHYARD_ENTRYPOINT"
"""Set once an entrypoint has started us: the `INPUT_` variables are then ours."""
_PR_SET_DUMPABLE = 4

_TOKENS = frozenset(
    {
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        "ACTIONS_ID_TOKEN_REQUEST_URL",
        "ACTIONS_RUNTIME_TOKEN",
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "CLICKHOUSE_PASSWORD",
        "GH_ENTERPRISE_TOKEN",
        "GH_TOKEN",
        "GITHUB_ENTERPRISE_TOKEN",
        "GITHUB_TOKEN",
        "LNT_AUTH_TOKEN",
        "ONLYOFFICE_TOKEN",
    }
)
# Writing to these files is the other way to issue workflow commands.
_COMMAND_FILES = frozenset(
    {"GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}
)


def hide_inputs() -> None:
    """Keeps an entrypoint's inputs, among them its token, from the programs that it starts.

    They are left out of a child's environment. On Linux, a child that is not root cannot read
    them in our own environment or memory either.
    """
    os.environ[_ENTRYPOINT] = "1"
    if sys.platform == "linux":
        with suppress(ImportError):  # a Python that was built without libffi
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0))


def child_environment(keep: Iterable[str] = ()) -> dict[str, str]:
    """Our environment without tokens, action inputs and command files, except those in `keep`."""
    hidden = _TOKENS | _COMMAND_FILES | {_ENTRYPOINT}
    if "GITHUB_ACTIONS" in os.environ or _ENTRYPOINT in os.environ:
        hidden |= {name for name in os.environ if name.startswith("INPUT_")}
    hidden -= set(keep)
    return {name: value for name, value in os.environ.items() if name not in hidden}

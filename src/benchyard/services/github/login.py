"""The token that a person has logged in with, from GitHub's own CLI."""

import os
import subprocess
from urllib.parse import urlsplit

_TIMEOUT = 60  # seconds; the system's keyring may ask for a password first


def host_of(api_url: str) -> str:
    """The name by which `gh` knows the server that has this API.

    The name comes from where the token will be sent, so that no server gets another's token.
    """
    host = urlsplit(api_url).netloc.rpartition("@")[2].lower()
    if host == "api.github.com" or host.endswith(".ghe.com"):
        return host.removeprefix("api.")
    return host


def token_from_gh(host: str) -> str | None:
    """The token that `gh` has for a host, or None if it has none or is not installed."""
    program = os.environ.get("GH_PATH") or "gh"
    try:
        done = subprocess.run(
            [program, "auth", "token", f"--hostname={host}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    # A wrapper around gh may print more. That is no token, and must not go into a header.
    words = done.stdout.split()
    if len(words) != 1 or not words[0].isascii():
        return None
    return words[0].decode()

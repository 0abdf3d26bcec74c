"""A repository elsewhere, the credentials for it, and a scratch repository to fetch into."""

import base64
import os
import random
import re
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from benchyard.files import remove_tree
from benchyard.git.command import GitError, Settings, git, git_text, redact

_DENIED = re.compile(
    r"authentication failed|could not read (username|password)|returned error: 40[134]"
    r"|permission.*denied|access.*not granted|repository.* not found"
    r"|does not appear to be a git repository",
    re.IGNORECASE,
)
_FINAL = re.compile(
    r"couldn't find remote ref|not our ref|unadvertised object|mismatched algorithms", re.IGNORECASE
)
_TRIES = 4
_PAUSE_RANGE = (0.1, 0.3)
"""Seconds, which are doubled for each try that has failed."""
_FOR_A_REMOTE = r"^(http\.|credential\.|url\.|core\.sshcommand$|remote\..*\.url$)"
_OBJECT_FORMAT = "extensions.objectformat"
SHA1 = "sha1"


class Denied(GitError):
    """No credential was accepted, or there is no such repository; servers blur the two."""


@dataclass(frozen=True)
class Server:
    """The GitHub that a job runs on."""

    url: str
    repository: str
    token: str | None = field(default=None, repr=False)

    @property
    def for_ssh(self) -> Settings:
        """Settings that turn its SSH addresses into ones for which the token is good."""
        if not self.token:
            return ()
        host = urlsplit(self.url).hostname
        starts = (f"git@{host}:", f"ssh://git@{host}/")
        return tuple((f"url.{self.url}/.insteadOf", start) for start in starts)


@dataclass(frozen=True)
class Remote:
    """A repository to fetch from. Its `credentials` are alternatives, tried in order."""

    url: str = field(repr=False)
    credentials: tuple[Settings, ...] = field(default=((),), repr=False)
    object_format: str = SHA1

    def __str__(self) -> str:
        return redact(self.url)


def find_remote(top: Path | None, server: Server | None, url: str | None = None) -> Remote | None:
    """The remote at `url`; else the checkout's origin, the job's repository or the checkout."""
    settings = local_settings(top, f"{_FOR_A_REMOTE}|^{_OBJECT_FORMAT}$") if top else ()
    object_format = SHA1 if url else dict(settings).get(_OBJECT_FORMAT, SHA1)
    urls = {key: value for key, value in settings if key.startswith("remote.")}
    origin = urls.get("remote.origin.url") or next(iter(urls.values()), None)
    base = Path.cwd() if url or not top else top
    fallback = f"{server.url}/{server.repository}" if server else str(top or "")
    url = url or origin or fallback
    if not url:
        return None
    is_path = not re.match(r"[^/\\]{2,}:", url)  # one letter would be a drive
    if is_path:
        url = str(base / os.path.expanduser(url))

    persisted = tuple((key, value) for key, value in settings if key not in (*urls, _OBJECT_FORMAT))
    if not (server and server.token and url.lower().startswith(f"{server.url.lower()}/")):
        return Remote(url, (persisted,), object_format)
    return Remote(url, (_with_token(persisted, server), persisted), object_format)


def holds_a_token(top: Path) -> bool:
    """Whether the checkout's settings have an authorization, as actions/checkout leaves one."""
    return any(_is_authorization(value) for _, value in local_settings(top, _FOR_A_REMOTE))


def _is_authorization(value: str) -> bool:
    return value.lower().startswith("authorization:")


def _with_token(persisted: Settings, server: Server) -> Settings:
    """The settings with the job's token in place of any other authorization.

    GitHub refuses a request that has two. An empty value drops one that another file sets, but
    only for git: git-lfs sends them all.
    """
    secret = base64.b64encode(f"x-access-token:{server.token}".encode()).decode()
    header = f"http.{server.url}/.extraheader"
    others = ((key, value) for key, value in persisted if not _is_authorization(value))
    return (*others, (header, ""), (header, f"AUTHORIZATION: basic {secret}"))


def over_https(remote: Remote, server: Server | None) -> Remote:
    """The remote, reached with the job's token if it has an SSH address on the job's server.

    actions/checkout fetches submodules so, and leaves their SSH addresses in place.
    """
    if not (server and any(remote.url.startswith(start) for _, start in server.for_ssh)):
        return remote
    *_, persisted = remote.credentials
    first = (*_with_token(persisted, server), *server.for_ssh)
    return replace(remote, credentials=(first, *remote.credentials))


def local_settings(top: Path, wanted: str) -> Settings:
    """The checkout's own settings whose names match."""
    try:
        listing = git_text(top, "config", "--local", "--includes", "-z", "--get-regexp", wanted)
    except GitError:  # none is set
        return ()
    pairs = (entry.partition("\n") for entry in listing.split("\0") if entry)
    return tuple((key, value) for key, _, value in pairs)


class Scratch:
    """A repository of our own whose `origin` is `remote`. Bare, unless given a folder."""

    def __init__(self, remote: Remote, folder: Path | None = None) -> None:
        self.remote = remote
        self.folder = folder or Path(tempfile.mkdtemp(prefix="benchyard-git-"))
        self._credentials = list(remote.credentials)
        kind = [] if folder else ["--bare"]
        # git's own default may be another, and two formats cannot exchange objects.
        object_format = f"--object-format={remote.object_format}"
        git(self.folder, "init", "--quiet", "--template=", object_format, *kind)

    def close(self) -> None:
        remove_tree(self.folder)

    def contact(self, *arguments: str, stdin: str = "", settings: Settings = ()) -> str:
        """Runs a command that talks to the remote, with the first credential that it accepts."""
        settings += (
            ("remote.origin.url", self.remote.url),
            ("protocol.version", "2"),
        )
        if os.path.isabs(self.remote.url) or self.remote.url.startswith("file://"):
            serve = "git -c uploadpack.allowFilter=true upload-pack"
            settings += (("remote.origin.uploadpack", serve),)
        denial = None
        for credential in list(self._credentials):
            try:
                said = git_text(
                    self.folder, *arguments, stdin=stdin, settings=settings + credential
                )
            except GitError as error:
                if not _DENIED.search(str(error)):
                    raise
                denial = denial or error
            else:
                self._credentials.remove(credential)
                self._credentials.insert(0, credential)  # the next command tries it first
                return said
        raise Denied(str(denial))

    def fetch(self, *options: str, wants: list[str], only: str | None = None) -> None:
        """Fetches refs or object ids. `only` is a filter, which a server may ignore.

        The remote is a promisor for this one command. Were it one for good, any command that
        met a missing object would fetch it, one round trip at a time.
        """
        settings: Settings = ()
        if only:
            options += (f"--filter={only}",)
            settings = (
                ("remote.origin.promisor", "true"),
                ("remote.origin.partialCloneFilter", only),
                ("fetch.fsckObjects", "false"),
            )
        if not any(":" in want for want in wants):
            # Offering our commits would make the server leave out what we ask for.
            settings += (("fetch.negotiationAlgorithm", "noop"),)
        quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no")
        stdin = "".join(f"{want}\n" for want in wants)
        for attempt in range(1, _TRIES + 1):
            try:
                self.contact(
                    "fetch", *quiet, *options, "--stdin", "origin", stdin=stdin, settings=settings
                )
            except GitError as error:
                if attempt == _TRIES or isinstance(error, Denied) or _FINAL.search(str(error)):
                    raise
                time.sleep(random.uniform(*_PAUSE_RANGE) * 2**attempt)
            else:
                return

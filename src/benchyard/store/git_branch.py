"""A store in a git branch, reached through a scratch repository that has no work tree."""

import random
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import IO, NamedTuple

from benchyard.errors import InputError, ServiceError
from benchyard.git.command import GitError, git, git_text
from benchyard.git.remote import SHA1, Denied, Remote, Scratch
from benchyard.store.git_objects import Objects, split

_TIP = "refs/store"
_BAD_REF = re.compile(r"[\x00-\x20~^:?*[\\\x7f]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$|^-")
_REFUSED = re.compile(r"declined|protected|rule violation|refusing|checked out|denied|GH0\d\d")
_CLASH = re.compile(r"exists; cannot create|directory file conflict|refname conflict")
_OTHER_FORMAT = re.compile(r"mismatched algorithms|hash algorithm")
_RACING_SECONDS = 15 * 60
"""How long a push may go on losing to other writers."""
_FAILURES = 6
"""Failed pushes in a row, with no other writer to explain them, after which we give up."""
_LEAST_COST = 0.05
_MOST_COST = 2
"""Bounds, in seconds, on what a try is taken to cost."""
_LONGEST_PAUSE = 15
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "benchyard"), ("EMAIL", "benchyard@users.noreply.invalid"))
}


class _Tip(NamedTuple):
    """The branch's commit and root tree. Both are None while there is no branch."""

    commit: str | None = None
    tree: str | None = None


class GitBackend:
    is_git = True

    def __init__(self, remote: Remote, branch: str, *, is_own: bool = False) -> None:
        self.address = f"git:{branch}" if is_own else f"git:{remote}#{branch}"
        self._remote = remote
        self._ref = branch if branch.startswith("refs/") else f"refs/heads/{branch}"
        self.place = f"{remote}#{self._ref}"
        if _BAD_REF.search(self._ref):
            raise InputError(
                "the store's branch is missing or is not a name that git allows; "
                "write git:BRANCH or git:URL#BRANCH"
            )

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch(replace(self._remote, object_format=SHA1))  # `Objects` reads no other

    @cached_property
    def _objects(self) -> Objects:
        return Objects(self._scratch)

    @cached_property
    def _tip(self) -> _Tip:
        """Where the branch stood when it was last looked at."""
        return self._fetch_tip("--depth=1", only="tree:0")

    def _fetch_tip(self, *options: str, only: str) -> _Tip:
        try:
            self._scratch.fetch(*options, wants=[f"+{self._ref}:{_TIP}"], only=only)
        except GitError as error:
            if "couldn't find remote ref" in str(error):
                return _Tip()
            raise
        commit, tree = git_text(self._scratch.folder, "log", "-1", "--format=%H %T", _TIP).split()
        return _Tip(commit, tree)

    @contextmanager
    def _failing_to(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (GitError, OSError) as error:
            remedy = "Check the address and the network."
            if isinstance(error, Denied):
                access = "read" if verb == "read" else "write"
                remedy = (
                    "Check the address and the credentials. In a workflow, the job needs\n"
                    f"  permissions:\n    contents: {access}"
                )
            elif _OTHER_FORMAT.search(str(error)):
                remedy = "A store needs a repository with SHA-1 ids; name one, a folder or S3."
            elif _CLASH.search(str(error)):
                remedy = "One branch's name cannot be a folder of another's; choose another name."
            elif _REFUSED.search(str(error)):
                remedy = "Use a branch that is neither protected nor checked out."
            raise ServiceError(
                f"cannot {verb} {self._ref} of {self._remote}: {str(error).rstrip('.')}. {remedy}"
            ) from None

    def exists(self) -> bool:
        with self._failing_to("read"):
            return self._tip.commit is not None

    def _blobs_at(self, keys: Iterable[str]) -> dict[str, str]:
        """The blob of each of these keys that the branch has."""
        wanted = list(keys)
        folders = self._objects.folders(self._tip.tree, wanted)
        blobs = {}
        for key in wanted:
            folder, name = split(key)
            if entry := folders[folder].get(name):
                blobs[key] = entry.id
        return blobs

    def content_ids(self, keys: Iterable[str]) -> dict[str, str]:
        with self._failing_to("read"):
            return self._blobs_at(keys)

    def put(self, objects: Iterable[tuple[str, IO[bytes]]]) -> list[str]:
        with self._failing_to("write to"):
            return self._change(self._objects.write_blobs(objects), "Add")

    def delete(self, keys: Sequence[str]) -> None:
        with self._failing_to("delete from"):
            self._change(dict.fromkeys(keys), "Remove")

    def _change(self, changes: Mapping[str, str | None], verb: str) -> list[str]:
        """Commits and pushes until it lands. Returns the keys that were there already.

        `changes` gives each key its blob, or None to remove it.
        """
        deadline = time.monotonic() + _RACING_SECONDS
        races = 0
        failures = 0
        ours: set[str] = set()
        while True:
            started = time.monotonic()
            present = self._blobs_at(changes)
            needed = {key: blob for key, blob in changes.items() if _is_due(blob, key in present)}
            # After a lost reply, our own object is there without having been taken.
            taken = [k for k in present if not (k in ours and present[k] == changes[k])]
            if not needed:
                return taken
            parent = self._tip.commit
            ours |= set(needed)
            try:
                self._push(needed, verb)
            except GitError as error:
                said = str(error)
                is_final = any(each.search(said) for each in (_REFUSED, _CLASH, _OTHER_FORMAT))
                if isinstance(error, Denied) or is_final:
                    raise
                _back_off(time.monotonic() - started, races + failures)
                self._catch_up()
                if self._tip.commit == parent:
                    failures += 1
                else:
                    races += 1
                    failures = 0
                if failures == _FAILURES or time.monotonic() > deadline:
                    raise
            else:
                return taken

    def _catch_up(self) -> None:
        """Fetches the commits since our tip with their trees, so that a retry needs no more."""
        if self._tip.commit is None:
            del self._tip
        else:
            self._tip = self._fetch_tip(only="blob:none")

    def _push(self, changes: Mapping[str, str | None], verb: str) -> None:
        parent, root = self._tip
        tree = self._objects.edit(root, changes)
        what = next(iter(changes)) if len(changes) == 1 else f"{len(changes)} objects"
        arguments = ["commit-tree", "--no-gpg-sign", tree]
        if parent:
            arguments += ["-p", parent]
        message = f"{verb} {what}\n\n[skip ci]\n".encode()
        made = git(self._scratch.folder, *arguments, stdin=message, environment=_AUTHOR)
        commit = made.decode().strip()
        # No thin pack: it would be built against blobs that we never fetched.
        options = ("--quiet", "--no-thin", "--no-verify", "--no-signed", "--no-follow-tags")
        self._scratch.contact("push", *options, "origin", f"{commit}:{self._ref}")
        self._tip = _Tip(commit, tree)

    def get(self, keys: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        with self._failing_to("read"):
            blobs = self._blobs_at(keys)
            for key in keys:
                if key not in blobs:
                    raise ServiceError(f"{key} is not in the store {self.address}")
            yield from zip(keys, self._objects.blobs([blobs[key] for key in keys]), strict=True)

    def keys(self, prefix: str) -> Iterator[str]:
        with self._failing_to("read"):
            yield from self._objects.files(self._tip.tree, prefix)

    def close(self) -> None:
        if "_scratch" in vars(self):
            self._scratch.close()


def _is_due(blob: str | None, is_present: bool) -> bool:
    """Whether a change still has to be made: a removal, or an addition under a free key."""
    return is_present if blob is None else not is_present


def _back_off(seconds_taken: float, earlier_tries: int) -> None:
    """Waits in proportion to what a try costs here, and longer the more tries have failed."""
    cost = min(max(seconds_taken, _LEAST_COST), _MOST_COST)
    time.sleep(random.uniform(0, min(cost * 2 ** (earlier_tries + 1), _LONGEST_PAUSE)))

"""A store in a git branch, reached through a scratch repository that has no work tree."""

import random
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import IO

from benchyard.errors import InputError, ServiceError
from benchyard.git.command import GitError, git, git_text
from benchyard.git.remote import Denied, Remote, Scratch
from benchyard.store.git_objects import Objects, split

_TIP = "refs/store"
_BAD_REF = re.compile(r"[\x00-\x20~^:?*[\\\x7f]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$|^-")
_REFUSED = re.compile(r"declined|protected|rule violation|refusing|checked out|denied|GH0\d\d")
_CLASH = re.compile(r"exists; cannot create|directory file conflict|refname conflict")
_RACING_SECONDS = 15 * 60
_FAILURES = 6
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "benchyard"), ("EMAIL", "benchyard@users.noreply.invalid"))
}


class GitBackend:
    is_git = True

    def __init__(self, remote: Remote, branch: str, *, is_own: bool = False) -> None:
        self.address = f"git:{branch}" if is_own else f"git:{remote}#{branch}"
        self._remote = remote
        self._ref = branch if branch.startswith("refs/") else f"refs/heads/{branch}"
        if _BAD_REF.search(self._ref):
            raise InputError(
                "the store's branch is missing or is not a name that git allows; "
                "write git:BRANCH or git:URL#BRANCH"
            )

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch(self._remote)

    @cached_property
    def _objects(self) -> Objects:
        return Objects(self._scratch)

    @cached_property
    def _tip(self) -> tuple[str | None, str | None]:
        """The branch's commit and root tree when it was last looked at."""
        return self._fetch_tip("--depth=1", only="tree:0")

    def _fetch_tip(self, *options: str, only: str) -> tuple[str | None, str | None]:
        try:
            self._scratch.fetch(*options, wants=[f"+{self._ref}:{_TIP}"], only=only)
        except GitError as error:
            if "couldn't find remote ref" in str(error):
                return None, None
            raise
        commit, tree = git_text(self._scratch.folder, "log", "-1", "--format=%H %T", _TIP).split()
        return commit, tree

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
            elif _CLASH.search(str(error)):
                remedy = "One branch's name cannot be a folder of another's; choose another name."
            elif _REFUSED.search(str(error)):
                remedy = "Use a branch that is neither protected nor checked out."
            raise ServiceError(
                f"cannot {verb} {self._ref} of {self._remote}: {str(error).rstrip('.')}. {remedy}"
            ) from None

    def exists(self) -> bool:
        with self._failing_to("read"):
            return self._tip[0] is not None

    def _blobs_at(self, keys: Iterable[str]) -> dict[str, str]:
        wanted = list(keys)
        folders = self._objects.folders(self._tip[1], wanted)
        entries = {key: folders[split(key)[0]].get(split(key)[1]) for key in wanted}
        return {key: entry.id for key, entry in entries.items() if entry}

    def put(self, objects: Iterable[tuple[str, IO[bytes]]]) -> list[str]:
        with self._failing_to("write to"):
            return self._change(self._objects.write_blobs(objects), "Add")

    def delete(self, keys: Sequence[str]) -> None:
        with self._failing_to("delete from"):
            self._change(dict.fromkeys(keys), "Remove")

    def _change(self, changes: Mapping[str, str | None], verb: str) -> list[str]:
        """Commits and pushes until it lands. Returns the keys that were there already."""
        deadline, races, failures = time.monotonic() + _RACING_SECONDS, 0, 0
        ours: set[str] = set()
        while True:
            started = time.monotonic()
            present = self._blobs_at(changes)
            needed = {k: blob for k, blob in changes.items() if (k in present) == (blob is None)}
            # After a lost reply, our own object is there without having been taken.
            taken = [k for k in present if not (k in ours and present[k] == changes[k])]
            if not needed:
                return taken
            parent = self._tip[0]
            ours |= set(needed)
            try:
                self._push(needed, verb)
            except GitError as error:
                if isinstance(error, Denied) or any(
                    p.search(str(error)) for p in (_REFUSED, _CLASH)
                ):
                    raise
                # Wait in proportion to what a try costs here, longer the more crowded it is.
                cost = min(max(time.monotonic() - started, 0.05), 2)
                time.sleep(random.uniform(0, min(cost * 2 ** (races + failures + 1), 15)))
                self._catch_up()
                lost_race = self._tip[0] != parent
                races, failures = races + lost_race, 0 if lost_race else failures + 1
                if failures == _FAILURES or time.monotonic() > deadline:
                    raise
            else:
                return taken

    def _catch_up(self) -> None:
        """The commits since our tip come with their new trees, so a retry needs one fetch."""
        if self._tip[0] is None:
            del self._tip
        else:
            self._tip = self._fetch_tip(only="blob:none")

    def _push(self, changes: Mapping[str, str | None], verb: str) -> None:
        parent, root = self._tip
        tree = self._objects.edit(root, changes)
        what = next(iter(changes)) if len(changes) == 1 else f"{len(changes)} objects"
        commit = (
            git(
                self._scratch.folder,
                *("commit-tree", "--no-gpg-sign", tree, *(("-p", parent) if parent else ())),
                stdin=f"{verb} {what}\n\n[skip ci]\n".encode(),
                environment=_AUTHOR,
            )
            .decode()
            .strip()
        )
        # No thin pack: it would be built against blobs that we never fetched.
        options = ("--quiet", "--no-thin", "--no-verify", "--no-signed", "--no-follow-tags")
        self._scratch.contact("push", *options, "origin", f"{commit}:{self._ref}")
        self._tip = commit, tree

    def get(self, keys: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
        with self._failing_to("read"):
            blobs = self._blobs_at(keys)
            for key in keys:
                if key not in blobs:
                    raise ServiceError(f"{key} is not in the store {self.address}")
            yield from zip(keys, self._objects.blobs([blobs[key] for key in keys]), strict=True)

    def keys(self, prefix: str) -> Iterator[str]:
        with self._failing_to("read"):
            yield from self._objects.files(self._tip[1], prefix)

    def close(self) -> None:
        if "_scratch" in vars(self):
            self._scratch.close()

"""Questions about commits, answered by the checkout or, where it is shallow, by its remote."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchyard.git.command import GitError, git_text, is_installed
from benchyard.git.remote import Remote, Scratch, Server, find_remote

_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_USUAL_BRANCHES = ("main", "master", "trunk")
_NEARBY = 200
"""Generations within which a merge base is sought, before all of history is fetched."""
_LONGEST_REF = 200

EVERYTHING = 2**31 - 1
"""The depth that git takes for all of history."""
WHOLE_CLONE = (
    "\n  - uses: actions/checkout@v7\n    with:\n      fetch-depth: 0"
    "\n      persist-credentials: false"
)
"""The step that a message recommends where a shallow clone will not do."""


def full_id(text: str) -> str | None:
    """`text` in lower case if it is a whole commit id, and otherwise None."""
    text = text.strip().lower()
    return text if _FULL_ID.fullmatch(text) else None


@dataclass(frozen=True)
class Commit:
    id: str
    time: int
    parents: tuple[str, ...]
    subject: str = ""


class Repository:
    """The checkout around `folder`, if there is one, and the repository that it came from."""

    def __init__(self, folder: Path, server: Server | None = None) -> None:
        self.folder = folder
        self.server = server
        self._scratch: Scratch | None = None
        self._depths: dict[str, int] = {}
        self._parents: dict[tuple[str, int], dict[str, list[str]]] = {}

    def close(self) -> None:
        if self._scratch:
            self._scratch.close()

    @cached_property
    def top(self) -> Path | None:
        """The top folder of the checkout, or None if there is none."""
        if not is_installed():
            return None
        found = _ask(self.folder, "rev-parse", "--show-toplevel")
        return Path(found) if found else None

    @cached_property
    def remote(self) -> Remote | None:
        return find_remote(self.top, self.server)

    @cached_property
    def is_shallow(self) -> bool:
        return self._local("rev-parse", "--is-shallow-repository") == "true"

    def _local(self, *arguments: str) -> str | None:
        return _ask(self.top, *arguments) if self.top else None

    def resolve(self, revision: str) -> str | None:
        """The full id of a commit that the checkout has."""
        name = f"{revision.strip()}^{{commit}}"
        return self._local("rev-parse", "--quiet", "--verify", "--end-of-options", name)

    def branch(self) -> str | None:
        name = self._local("symbolic-ref", "--quiet", "HEAD")
        return name.removeprefix("refs/heads/") if name else None

    def default_branch(self) -> str | None:
        """What origin calls its default; without an origin, the usual name or the only branch."""
        if name := self._local("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
            return name.removeprefix("refs/remotes/origin/")
        branches = self._local("for-each-ref", "--format=%(refname:strip=2)", "refs/heads") or ""
        # A branch that is named after us holds a store.
        names = [name for name in branches.split() if not name.startswith("benchyard")]
        for name in _USUAL_BRANCHES:
            if name in names:
                return name
        return names[0] if len(names) == 1 and not self.is_shallow else None

    def is_dirty(self) -> bool:
        return bool(self._local("status", "--porcelain", "--untracked-files=no"))

    def find(self, revision: str) -> str | None:
        """Resolves a name, also a branch, tag or full id that only the remote has."""
        if found := self.resolve(revision) or self.resolve(f"origin/{revision}"):
            return found
        return self._fetch(full_id(revision) or revision.removeprefix("origin/"), depth=1)

    def commit(self, commit_id: str) -> Commit | None:
        """Reads a commit from its raw object, which has its parents even in a shallow clone."""
        folder = self._holder(commit_id, depth=1)
        if folder is None:
            return None
        header, _, message = git_text(folder, "cat-file", "commit", commit_id).partition("\n\n")
        time = re.search(r"^committer .* (\d+) [-+]\d+$", header, re.MULTILINE)
        parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
        subject, _, _ = message.partition("\n")
        return Commit(commit_id, int(time[1]) if time else 0, tuple(parents), subject)

    def first_parents(self, tip: str, most: int) -> list[str] | None:
        """`tip` and its first-parent ancestors, newest first; None if no one knows `tip`."""
        folder = self._holder(tip, most)
        if folder is None:
            return None
        return git_text(folder, "rev-list", "--first-parent", f"--max-count={most}", tip).split()

    def parents(self, tip: str, most: int) -> dict[str, list[str]]:
        """The parents of `tip` and of its newest ancestors, those of merged branches too."""
        if (tip, most) not in self._parents:
            folder = self._holder(tip, most)
            command = ("rev-list", "--parents", f"--max-count={most}", tip)
            rows = map(str.split, git_text(folder, *command).splitlines() if folder else ())
            self._parents[tip, most] = {commit: own for commit, *own in rows}
        return self._parents[tip, most]

    @cached_property
    def tags(self) -> dict[str, str]:
        """The commit of each tag. A shallow checkout has none of its own, and asks its remote."""
        if self.is_shallow and self.remote:
            self._scratch = self._scratch or Scratch(self.remote)
            try:
                listed = self._scratch.contact("ls-remote", "--tags", "origin")
            except GitError as error:
                raise GitError(
                    f"cannot list the tags of {self.remote}: {error} "
                    "Check the token's `contents: read` permission, or use a full clone."
                ) from None
        else:
            listed = self._local("show-ref", "--tags", "--dereference") or ""
        # The commit of an annotated tag follows the tag's own id, and so takes its place.
        rows = re.findall(r"^(\w+)[ \t]refs/tags/(.+?)(?:\^\{\})?$", listed, re.MULTILINE)
        return {name: commit for commit, name in rows}

    def merge_base(self, one: str, other: str) -> str | None:
        if not self.is_shallow and self.resolve(one) and self.resolve(other):
            return self._local("merge-base", one, other)
        for depth in (_NEARBY, EVERYTHING):
            if not (self._fetch(one, depth) and self._fetch(other, depth) and self._scratch):
                return None
            if found := _ask(self._scratch.folder, "merge-base", one, other):
                return found
        return None

    def _holder(self, commit_id: str, depth: int) -> Path | None:
        """A repository that has the commit and `depth` generations of its history."""
        is_local = self.resolve(commit_id) is not None
        if is_local and (depth == 1 or not self.is_shallow):
            return self.top
        if self._fetch(commit_id, depth) and self._scratch:
            return self._scratch.folder
        return self.top if is_local else None

    def _fetch(self, want: str, depth: int) -> str | None:
        """Fetches commits without their files. Returns the id, or None if the remote lacks it."""
        if not self.remote or not is_installed() or not re.fullmatch(r"[^-\s:+^~][^\s:^~*]*", want):
            return None
        self._scratch = self._scratch or Scratch(self.remote)
        ref = f"refs/wanted/{want.encode().hex()[:_LONGEST_REF]}"
        if self._depths.get(want, 0) < depth:
            try:
                self._scratch.fetch(f"--depth={depth}", wants=[f"+{want}:{ref}"], only="tree:0")
            except GitError as error:
                if re.search(r"couldn't find remote ref|not our ref|invalid refspec", str(error)):
                    return None
                raise GitError(
                    f"cannot fetch the history of {want} from {self.remote}: {error} "
                    "Check the token's `contents: read` permission, or use a full clone."
                ) from None
            # A shallower fetch of one commit may cut short the history of another.
            self._depths = {k: min(v, depth) for k, v in self._depths.items()} | {want: depth}
        return _ask(self._scratch.folder, "rev-parse", "--verify", f"{ref}^{{commit}}")


def _ask(folder: Path, *arguments: str) -> str | None:
    """git's output, or None if it fails."""
    try:
        return git_text(folder, *arguments)
    except GitError:
        return None

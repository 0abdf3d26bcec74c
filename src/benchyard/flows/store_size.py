"""Warns when a git store has grown large, with the commands that move or trim it."""

import shlex
from contextlib import suppress

from benchyard.errors import ServiceError
from benchyard.flows.session import Session
from benchyard.model.run import StoredRun
from benchyard.store import Store
from benchyard.store.size import size_of

LARGE_FOR_A_BRANCH = 200 << 20
"""In bytes. A branch is part of every clone."""
LARGE_FOR_A_REF = 1 << 30
"""In bytes. A ref that clones leave out only weighs on the server."""

_MOST_ALIKE = 10
"""A store is taken to hold at most so many histories as large as the one at hand."""
_HIDDEN_REF = "refs/benchyard/data"


def check_size(store: Store, session: Session) -> None:
    """Warns of a large git store. It lists the whole store, and reads a few runs."""
    if store.backend.is_git:
        with suppress(ServiceError):  # advice must not fail the job
            warn_if_large(store, size_of(store.backend, store.object_keys()), session)


def check_size_cheaply(store: Store, runs: int, read: StoredRun, session: Session) -> None:
    """The same, but only if a history of so many runs like the one `read` suggests a large store.

    Otherwise it asks nothing of the server.
    """
    if store.backend.is_git:
        with suppress(ServiceError):
            own_size = runs * size_of(store.backend, [read.key])
            if own_size * _MOST_ALIKE > _limit(store):
                check_size(store, session)


def warn_if_large(store: Store, size: int, session: Session) -> None:
    """Warns if a store of this many bytes is too large for where it lies in git."""
    if not store.backend.is_git or size <= _limit(store):
        return
    url, _, ref = store.address.removeprefix("git:").rpartition("#")
    in_the_repository = f"git:{url}#" if url else "git:"
    remote = shlex.quote(url or "origin")
    old = shlex.quote(store.address)
    remove = f"git push {remote} --delete {shlex.quote(ref)}"
    if _is_a_branch(store):
        cost = "every clone of the repository fetches it"
        move = "To move it out of clones"
        new = f"{in_the_repository}{_HIDDEN_REF}"
    else:
        cost = "it counts towards the repository's size"
        move = "To move it out of git"
        new = "s3://BUCKET/PREFIX"
    trimmed = f"{in_the_repository}{ref}-trimmed"
    session.log.warning(
        f"The store {store.address} holds about {size >> 20:,} MiB, which is past "
        f"{_limit(store) >> 20:,} MiB, and {cost}.\n"
        f"{move}:\n"
        f"  benchyard copy {old} {shlex.quote(new)}\n"
        "Or to keep only its last year (git frees nothing that is pruned, hence the copy):\n"
        f"  benchyard prune --store {old} --what history,branches,pulls --older-than 365d --yes\n"
        f"  benchyard copy {old} {shlex.quote(trimmed)}\n"
        "Then set `store` to the copy in each workflow, run the same `copy` again for the runs "
        "that came meanwhile, and remove the old store:\n"
        f"  {remove}"
    )


def _is_a_branch(store: Store) -> bool:
    ref = store.address.removeprefix("git:").rpartition("#")[2]
    return ref.startswith("refs/heads/") or not ref.startswith("refs/")


def _limit(store: Store) -> int:
    return LARGE_FOR_A_BRANCH if _is_a_branch(store) else LARGE_FOR_A_REF

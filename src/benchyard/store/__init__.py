"""Runs kept in a folder, in S3 or in a git branch. docs/store.md describes the layout."""

import re
from pathlib import Path

from benchyard.errors import InputError
from benchyard.git.remote import find_remote
from benchyard.git.repository import Repository
from benchyard.store.backend import Backend
from benchyard.store.folder import FolderBackend
from benchyard.store.git_branch import GitBackend
from benchyard.store.runs import Store
from benchyard.store.s3 import S3Backend

__all__ = ["STORE_FORMS", "Store", "open_backend", "open_store"]

STORE_FORMS = "`git:BRANCH`, `git:URL#BRANCH`, `s3://BUCKET/PREFIX` or a folder"

_CODE_BRANCHES = ("main", "master", "trunk", "develop")


def open_store(address: str, repository: Repository) -> Store:
    return Store(open_backend(address, repository))


def open_backend(address: str, repository: Repository) -> Backend:
    """The back end for a `--store` value. Nothing is contacted yet."""
    if address.lower().startswith("s3://"):
        return S3Backend(address)
    if address.startswith("git:"):
        url, _, branch = address.removeprefix("git:").rpartition("#")
        remote = find_remote(repository.top, repository.server, url or None)
        if remote is None:
            raise InputError(
                f"store git:{branch} needs a checkout, and {repository.folder} is not in one; "
                f"name the repository as git:URL#{branch}"
            )
        if not url and branch.removeprefix("refs/heads/") in _CODE_BRANCHES:
            raise InputError(
                f"store git:{branch} would commit results to a branch of your code; "
                "name a branch for them alone, such as git:benchyard-data"
            )
        return GitBackend(remote, branch, is_own=not url)
    if scheme := re.match(r"\w[\w+.-]+(?=://)|s3(?=:)", address):
        raise InputError(f"a store cannot begin with {scheme[0]}: like this; give {STORE_FORMS}")
    if re.search(r"^[\w.-]+@[\w.-]+:|\.git/?(#|$)", address):
        raise InputError("that store looks like a git repository; write it as git:URL#BRANCH")
    return FolderBackend(Path(address).expanduser())

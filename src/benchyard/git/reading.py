"""Lists the checkout's files, and reads one as some commit has it."""

from contextlib import closing
from pathlib import Path

from benchyard.git.command import GitError, git, git_text
from benchyard.git.remote import Scratch
from benchyard.git.repository import Repository, full_id


def file_at(repository: Repository, commit: str, path: str) -> bytes | None:
    """The file's content, or None if the commit has no such file. `path` is from the top."""
    if repository.top and repository.resolve(commit):
        blob = _blob_at(repository.top, commit, path)
        return git(repository.top, "cat-file", "blob", blob) if blob else None
    if not (repository.remote and full_id(commit)):
        raise GitError(f"no repository here has commit {commit[:12]}")
    with closing(Scratch(repository.remote)) as scratch:
        scratch.fetch("--depth=1", wants=[f"+{commit}:refs/wanted"], only="blob:none")
        blob = _blob_at(scratch.folder, commit, path)
        if not blob:
            return None
        scratch.fetch(wants=[blob], only="blob:none")
        return git(scratch.folder, "cat-file", "blob", blob)


def _blob_at(folder: Path, commit: str, path: str) -> str | None:
    match git_text(folder, "ls-tree", "--full-tree", commit, "--", path).split():
        case [_, "blob", blob, *_]:
            return blob
    return None


def files_by_name(repository: Repository) -> dict[str, list[str]]:
    """The paths of the checkout's files, by their last part."""
    found: dict[str, list[str]] = {}
    if repository.top:
        for path in git_text(repository.top, "ls-files", "-z").split("\0"):
            found.setdefault(path.rpartition("/")[2], []).append(path)
    return found

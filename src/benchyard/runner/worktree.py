"""Work trees outside the user's checkout, which stays as it is."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchyard.errors import InputError
from benchyard.folders import remove_tree
from benchyard.git.command import GitError, git, git_text
from benchyard.git.remote import Remote, Scratch
from benchyard.git.repository import Repository
from benchyard.runner.site import Site

# What CMake, venv, Cargo and Meson leave in a folder of their own.
_BUILD_MARKS = ("CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG", "build.ninja")


@contextmanager
def work_trees(
    site: Site, repository: Repository, base_commit: str, *, new_files: bool
) -> Iterator[dict[str, Site]]:
    """The head is what the user sees: HEAD with its uncommitted edits and perhaps its new files."""
    head_commit = repository.resolve("HEAD")
    if not (repository.top and head_commit):
        raise InputError(
            f"--against needs a git checkout with a commit, and {site.folder} has none"
        )
    with (
        work_tree(site, repository, base_commit, name="base") as base,
        work_tree(site, repository, head_commit) as head,
    ):
        top, tree = repository.top, Path(git_text(head.folder, "rev-parse", "--show-toplevel"))
        for name in _listed(
            top, "diff", "--name-only", "--no-renames", "--ignore-submodules", "HEAD"
        ):
            _mirror(top / name, tree / name, shutil.copy)
        for name in _new_files(top) if new_files else ():
            # With its age, or make would take a stale program for newer than its sources.
            _mirror(top / name, tree / name, shutil.copy2)
        yield {"base": base, "head": replace(head, keep=site.keep)}


@contextmanager
def work_tree(
    site: Site, repository: Repository, commit: str, overlay: Sequence[str] = (), name: str = "head"
) -> Iterator[Site]:
    """Its path always has one length, since even that can move a benchmark."""
    top, remote = repository.top, repository.remote
    if not (top and remote):
        raise InputError(f"{site.folder} is not in a git checkout")
    inside = site.folder.resolve().relative_to(top.resolve())
    scratch = Path(tempfile.mkdtemp(prefix="benchyard-")).resolve()
    try:
        tree = scratch / name
        try:
            check_out(top, remote, commit, tree)
        except GitError as error:
            raise GitError(f"cannot check out {commit[:12]}: {error}") from None
        (tree / inside).mkdir(parents=True, exist_ok=True)
        for path in overlay:
            _copy_in((site.folder / path).resolve(), top.resolve(), tree)
        environment = {**site.environment, "PWD": str(tree / inside)}
        if workspace := environment.get("GITHUB_WORKSPACE"):
            is_top = Path(workspace).resolve() == top.resolve()
            environment["GITHUB_WORKSPACE"] = str(tree) if is_top else workspace
        yield replace(
            site,
            folder=tree / inside,
            environment=environment,
            echo=False,
            is_scratch=True,
            keep=None,
        )
    finally:
        remove_tree(scratch)


def _copy_in(source: Path, top: Path, tree: Path) -> None:
    if not source.exists() or top not in source.parents:
        raise InputError(f"overlay {source} is not a file or folder inside the checkout")
    target = tree / source.relative_to(top)
    if target.is_symlink() or target.is_file():
        target.unlink()
    elif target.exists():
        shutil.rmtree(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copytree(source, target, symlinks=True) if source.is_dir() else shutil.copy(
        source, target
    )


def check_out(top: Path, remote: Remote, commit: str, folder: Path) -> None:
    """Borrows the checkout's objects, and fetches the commit if they are not enough."""
    folder.mkdir()
    scratch = Scratch(remote, folder)
    own = top / git_text(top, "rev-parse", "--git-common-dir")
    alternates = folder / ".git" / "objects" / "info" / "alternates"
    alternates.write_bytes(os.fsencode((own / "objects").as_posix()) + b"\n")
    if (own / "shallow").exists():
        shutil.copyfile(own / "shallow", folder / ".git" / "shallow")
    checkout = ("checkout", "--quiet", "--force", "--detach", commit)
    try:
        git(folder, "rev-list", "--quiet", "--objects", "--max-count=1", commit)
    except GitError:  # a shallow or partial clone
        alternates.unlink()
        (folder / ".git" / "shallow").unlink(missing_ok=True)
        scratch.fetch("--depth=1", wants=[commit])
    else:  # builds often take their version from `git describe`
        tags = git(top, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
        git(folder, "update-ref", "--stdin", stdin=tags)
    scratch.contact(*checkout)  # Git LFS may need the remote
    if (folder / ".gitmodules").exists():
        scratch.contact("submodule", "update", "--quiet", "--init", "--recursive", "--depth=1")


def _listed(top: Path, verb: str, *words: str) -> list[Path]:
    return [Path(os.fsdecode(name)) for name in git(top, verb, "-z", *words).split(b"\0") if name]


def _new_files(top: Path) -> list[Path]:
    """Those that git does not ignore, less what a build wrote for the place where it ran."""
    names = _listed(top, "ls-files", "--others", "--exclude-standard")
    marks = {name for name in names if name.name in _BUILD_MARKS}
    built = {mark.parent for mark in marks} - {Path()}
    return [name for name in names if name not in marks and built.isdisjoint(name.parents)]


def _mirror(source: Path, target: Path, copy: Callable[..., object]) -> None:
    if target.is_file() or target.is_symlink():
        target.unlink()
    if source.is_file() or source.is_symlink():
        if target.is_dir():
            shutil.rmtree(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        copy(source, target, follow_symlinks=False)

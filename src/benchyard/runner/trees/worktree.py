"""Work trees outside the user's checkout, which stays as it is."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from benchyard.errors import InputError
from benchyard.files import remove_tree
from benchyard.git.command import GitError, git_text, listed
from benchyard.git.repository import Repository
from benchyard.runner.pacing import INJECTED, Pacer
from benchyard.runner.trees.carrying import carry, new_files
from benchyard.runner.trees.checkout import check_out, present_submodules
from benchyard.runner.trees.moving import Move, spellings_of
from benchyard.runner.workspace import Workspace

_PREFIX = "benchyard-"
_CLOCK_TICK = 2  # seconds; git reads a file again if it is not older than the index by a tick


@dataclass(frozen=True)
class Extras:
    """What a work tree gets from the checkout, besides its commit."""

    overlay: Sequence[str] = ()
    """Files and folders that replace the commit's, relative to the working folder."""
    carried: Collection[Path] = ()
    """What git does not have, relative to the top."""
    left_out: Collection[Path] = ()
    """Files that are not to be carried, by their full paths."""


@dataclass(frozen=True)
class Tree:
    """One side's work tree, and the workspace that runs programs in it."""

    workspace: Workspace
    top: Path
    sources: frozenset[str]
    """Its files before anything was carried into it, relative to `top`."""
    ours: Path
    """A folder of our own files, beside `top`."""

    @property
    def imports(self) -> Path:
        """Where each Python that ran in the tree notes what it imported."""
        return self.ours / "imports"


@contextmanager
def work_trees(
    workspace: Workspace,
    repository: Repository,
    base_commit: str,
    extras: Extras,
    *,
    with_new_files: bool,
) -> Iterator[dict[str, Tree]]:
    """The work trees of `base` and `head`."""
    with (
        work_tree(workspace, repository, base_commit, extras, name="base") as base,
        head_tree(workspace, repository, extras, with_new_files=with_new_files) as head,
    ):
        yield {
            "base": base,
            "head": replace(head, workspace=replace(head.workspace, keep=workspace.keep)),
        }


@contextmanager
def head_tree(
    workspace: Workspace, repository: Repository, extras: Extras, *, with_new_files: bool
) -> Iterator[Tree]:
    """A tree of what the user sees: HEAD with its uncommitted edits, and perhaps its new files."""
    top = repository.top
    commit = repository.resolve("HEAD")
    if not (top and commit):
        raise InputError(
            f"this needs a git checkout with a commit, and {workspace.folder} has none"
        )

    def edit(tree: Path) -> None:
        _mirror_edits(top, tree, with_new_files)

    with work_tree(workspace, repository, commit, extras, edit=edit) as head:
        yield head


@contextmanager
def work_tree(
    workspace: Workspace,
    repository: Repository,
    commit: str,
    extras: Extras,
    *,
    name: str = "head",
    edit: Callable[[Path], None] | None = None,
) -> Iterator[Tree]:
    """A tree of one commit. Its path always has one length, as even that can move a benchmark."""
    top = repository.top
    remote = repository.remote
    if not (top and remote):
        raise InputError(f"{workspace.folder} is not in a git checkout")
    inside = workspace.folder.resolve().relative_to(top.resolve())
    scratch = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    try:
        tree = scratch / name
        ours = scratch / "benchyard"
        try:
            check_out(top, remote, repository.server, commit, tree)
        except GitError as error:
            raise GitError(f"cannot check out {commit[:12]}: {error}") from None
        if edit:
            edit(tree)
        (tree / inside).mkdir(parents=True, exist_ok=True)
        for path in extras.overlay:
            _copy_in((workspace.folder / path).resolve(), top.resolve(), tree)
        views = (workspace.environment.get(each) for each in ("PWD", "GITHUB_WORKSPACE"))
        move = Move(spellings_of(top, *views), tree)
        sources = frozenset(files_in(tree))
        carry(top, extras.carried, move, extras.left_out)
        index = tree / ".git" / "index"
        if index.exists():
            soon = time.time() + _CLOCK_TICK
            os.utime(index, (soon, soon))

        environment = {**_environment(workspace, top, move, ours), "PWD": str(tree / inside)}
        own = replace(
            workspace, folder=tree / inside, environment=environment, echo=False, keep=None
        )
        pacer = Pacer(tree, ours, environment)
        yield Tree(replace(own, move=move, pacer=pacer), tree, sources, ours)
    finally:
        remove_tree(scratch)


def files_in(top: Path, *, without: Path | None = None) -> Iterator[str]:
    """The files and links below `top`, relative to it, except git's own."""
    folders = [""]
    while folders:
        folder = folders.pop()
        with suppress(OSError), os.scandir(top / folder) as entries:
            for entry in entries:
                if entry.name == ".git" or entry.path == str(without):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}/")
                else:
                    yield folder + entry.name


def _environment(workspace: Workspace, top: Path, move: Move, ours: Path) -> dict[str, str]:
    """The workspace's environment, with every way into the checkout turned to the tree."""
    environment = {name: move.text(value) for name, value in workspace.environment.items()}
    hook = ours / "python"
    hook.mkdir(parents=True)
    (ours / "imports").mkdir()
    shutil.copyfile(INJECTED / "own_tree.py", hook / "sitecustomize.py")
    other_tree = rf"{re.escape(str(ours.parent.with_name(_PREFIX)))}\w+[/\\](?:base|head)"
    environment.update(
        PYTHONPATH=os.pathsep.join(filter(None, (str(hook), environment.get("PYTHONPATH")))),
        BENCHYARD_PYTHONPATH=str(hook),
        BENCHYARD_TREE=str(move.tree),
        BENCHYARD_OTHER_TREES=rf"(?:{move.any_spelling}|{other_tree})(?![^/\\])",
        BENCHYARD_IMPORTS=str(ours / "imports"),
    )
    job_folder = Path(workspace.environment.get("GITHUB_WORKSPACE") or top).resolve()
    if job_folder in top.resolve().parents:
        with suppress(OSError):  # Windows may refuse links
            _link_workspace(job_folder, top.resolve(), move.tree, ours / "workspace")
            environment["GITHUB_WORKSPACE"] = str(ours / "workspace")
    return environment


def _link_workspace(workspace: Path, top: Path, tree: Path, copy: Path) -> None:
    """Mirrors the job's folder in links, with the tree in place of the checkout within it."""
    copy.mkdir()
    for path in workspace.iterdir():
        if path in top.parents:
            _link_workspace(path, top, tree, copy / path.name)
        else:
            (copy / path.name).symlink_to(tree if path == top else path)


def _copy_in(source: Path, top: Path, tree: Path) -> None:
    """Puts a file or folder of the checkout in the place of the tree's own."""
    if not source.exists() or top not in source.parents:
        raise InputError(f"overlay {source} is not a file or folder inside the checkout")
    target = tree / source.relative_to(top)
    if target.is_symlink() or target.is_file():
        target.unlink()
    elif target.exists():
        shutil.rmtree(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, target, symlinks=True, ignore=caches, copy_function=shutil.copy)
    else:
        shutil.copy(source, target)


def _mirror_edits(top: Path, tree: Path, with_new_files: bool) -> None:
    """Gives the tree the checkout's uncommitted changes."""
    # Against the tree's commit, since a submodule may have moved on from the recorded one.
    commit = git_text(tree, "rev-parse", "HEAD")
    for name in listed(top, "diff", "--name-only", "--no-renames", "--ignore-submodules", commit):
        _mirror(top / name, tree / name, shutil.copy)
    if with_new_files:
        for name in new_files(top):
            # With its age, or make would take a stale program for newer than its sources.
            _mirror(top / name, tree / name, shutil.copy2)
    for module in present_submodules(top):
        if (tree / module / ".git").exists():
            _mirror_edits(top / module, tree / module, with_new_files)


def _mirror(source: Path, target: Path, copy: Callable[..., object]) -> None:
    if target.is_file() or target.is_symlink():
        target.unlink()
    if source.is_file() or source.is_symlink():
        if target.is_dir():
            shutil.rmtree(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        copy(source, target, follow_symlinks=False)

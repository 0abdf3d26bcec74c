"""Checks out a commit as the job's own checkout is made: with its LFS files and its submodules."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from benchyard.git.command import GitError, Settings, git, git_text, listed
from benchyard.git.remote import Remote, Scratch, Server, find_remote, local_settings, over_https

_LFS_POINTER = b"version https://git-lfs"
_SUBMODULE_MODE = "160000"


def check_out(top: Path, remote: Remote, server: Server | None, commit: str, folder: Path) -> None:
    """Checks out a commit in `folder`, from the objects at `top` or else from the remote."""
    folder.mkdir(exist_ok=True)
    scratch = Scratch(remote, folder)
    # Setting a file's time of access changes its ctime, and must not make git read it again.
    git(folder, "config", "core.trustctime", "false")
    own = top / git_text(top, "rev-parse", "--git-common-dir")
    alternates = folder / ".git" / "objects" / "info" / "alternates"
    alternates.write_bytes(os.fsencode((own / "objects").as_posix()) + b"\n")
    if (own / "shallow").exists():
        shutil.copyfile(own / "shallow", folder / ".git" / "shallow")
    try:
        git(folder, "rev-list", "--quiet", "--objects", "--max-count=1", commit)
    except GitError:  # a shallow or partial clone
        alternates.unlink()
        (folder / ".git" / "shallow").unlink(missing_ok=True)
        scratch.fetch("--depth=1", wants=[commit])
    else:  # builds often take their version from `git describe`
        tags = git(top, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
        git(folder, "update-ref", "--stdin", stdin=tags)
    if (own / "lfs" / "objects").is_dir():  # git-lfs looks for its objects beside an alternate's
        lender = folder / ".git" / "lender"
        (lender / "objects").mkdir(parents=True)
        with suppress(OSError):  # Windows may refuse a link, and then they are downloaded
            (lender / "lfs").symlink_to(own / "lfs")
        with alternates.open("ab") as file:
            file.write(os.fsencode((lender / "objects").as_posix()) + b"\n")
    scratch.contact("checkout", "--quiet", "--force", "--detach", commit, settings=_lfs(top))
    _check_out_submodules(top, scratch, server)


def _lfs(top: Path) -> Settings:
    """The checkout's settings for Git LFS. What it left as a pointer stays one."""
    files = [
        name for name in listed(top, "ls-files", ":(attr:filter=lfs)") if (top / name).is_file()
    ]
    pointers = [name.as_posix() for name in files if _is_pointer(top / name)]
    settings = local_settings(top, r"^(filter\.lfs\.|lfs\.(.*\.)?url$)")
    if pointers:
        left_out = "*" if len(pointers) == len(files) else ",".join(pointers)
        settings += (("lfs.fetchexclude", left_out),)
    return settings


def _is_pointer(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_LFS_POINTER)) == _LFS_POINTER


def submodules_of(folder: Path) -> dict[Path, str]:
    """The commit of each submodule, by its path."""
    found = {}
    for entry in git(folder, "ls-files", "-z", "--stage").split(b"\0"):
        about, _, name = os.fsdecode(entry).partition("\t")
        if about.startswith(_SUBMODULE_MODE):
            _mode, commit, _stage = about.split()
            found[Path(name)] = commit
    return found


def present_submodules(top: Path) -> list[Path]:
    """The submodules that are checked out."""
    return [path for path in submodules_of(top) if (top / path / ".git").exists()]


def _check_out_submodules(top: Path, scratch: Scratch, server: Server | None) -> None:
    """Checks out the submodules that `top` has. The job may have no access to the others."""
    wanted = submodules_of(scratch.folder)
    known = submodules_of(top) if wanted else {}
    for path, commit in wanted.items():
        if (top / path / ".git").exists():
            if remote := find_remote(top / path, server):
                remote = over_https(remote, server)
                check_out(top / path, remote, server, commit, scratch.folder / path)
        elif path not in known:  # the head removed it, so a failing build tells if it is needed
            update = ("submodule", "update", "--quiet", "--init", "--recursive", "--depth=1")
            with suppress(GitError):
                scratch.contact(*update, "--", str(path), settings=server.for_ssh if server else ())

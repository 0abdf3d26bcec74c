"""Files as a tree of blobs, each named by the SHA-256 of its content.

A file is its chunks. A folder is a JSON list of `[name, mode, chunks]` for a file, `[name, "link",
target]` and `[name, "folder", blob]`. The top folder's blob names the bundle, so one changed file
changes only its chunks and the folders above it.
"""

import glob
import hashlib
import json
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchyard.archives import Limits
from benchyard.errors import InputError

CHUNK = 4 << 20

Fetch = Callable[[Sequence[str]], Iterator[bytes]]
"""The checked content of these blobs, in order."""
_Tree = dict[str, "_Tree | Path"]

_MODE = 0o755  # who else may write depends on the machine's umask, not on the files
_DEEPEST = 200


def name_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass
class Bundle:
    """Only the folders' blobs are in memory. They come after what they hold."""

    id: str = ""
    blobs: dict[str, bytes | tuple[Path, int]] = field(default_factory=dict)
    files: int = 0
    size: int = 0
    loose_links: list[str] = field(default_factory=list)
    """Those that point at nothing within it."""

    def read(self, name: str) -> bytes:
        if isinstance(place := self.blobs[name], bytes):
            return place
        with place[0].open("rb") as file:
            file.seek(place[1])
            data = file.read(CHUNK)
        if name_of(data) != name:
            raise InputError(f"{place[0]} changed while it was packed; pack once the build is over")
        return data


def pack(patterns: Sequence[str], top: Path, limits: Limits, skip: Sequence[Path] = ()) -> Bundle:
    """A pattern that starts with `!` leaves out what it matches. `.git` is always left out."""
    left_out = {Path(os.path.abspath(path)) for path in skip}
    left_out |= {p for text in patterns if text.startswith("!") for p in _matches(text[1:], top)}
    tree: _Tree = {}
    for pattern in (text for text in patterns if not text.startswith("!")):
        if not (paths := _matches(pattern, top)):
            raise InputError(f"files: nothing in {top} matches {pattern}; build it first")
        for path in paths:
            if not path.is_relative_to(top):
                raise InputError(f"files: {pattern} is outside {top}; work in a folder above both")
            if left_out.isdisjoint((path, *path.parents)):
                node = tree
                for part in path.relative_to(top).parts[:-1]:
                    below = node.get(part)
                    node[part] = node = below if isinstance(below, dict) else {}
                found = _scanned(path, left_out)
                node.update(
                    found if path == top and isinstance(found, dict) else {path.name: found}
                )
    bundle = Bundle()
    try:
        bundle.id = _folder(tree, (), tree, bundle, limits)
    except OSError as error:
        raise InputError(f"files: cannot read {error.filename}: {error.strerror}") from None
    return bundle


def _matches(pattern: str, top: Path) -> list[Path]:
    is_plain = os.path.lexists(top / pattern)
    names = [pattern] if is_plain else glob.glob(pattern, root_dir=top, recursive=True)
    return [Path(os.path.abspath(top / name)) for name in sorted(names)]


def _scanned(path: Path, left_out: set[Path]) -> _Tree | Path:
    if path.is_symlink() or not path.is_dir():
        return path
    inside = (p for p in path.iterdir() if p.name != ".git" and p not in left_out)
    return {p.name: _scanned(p, left_out) for p in inside}


def _folder(tree: _Tree, place: tuple[str, ...], top: _Tree, bundle: Bundle, limits: Limits) -> str:
    entries: list[tuple[str, Any, Any]] = []
    for name, node in sorted(tree.items()):
        if isinstance(node, dict):
            entries.append((name, "folder", _folder(node, (*place, name), top, bundle, limits)))
            continue
        status = node.lstat()
        bundle.files, bundle.size = bundle.files + 1, bundle.size + status.st_size
        _check(bundle.files, bundle.size, limits)
        if stat.S_ISLNK(status.st_mode):
            entries.append((name, "link", target := os.readlink(node).replace(os.sep, "/")))
            if not _holds(top, os.path.normpath(os.path.join(*place, target))):
                bundle.loose_links.append("/".join((*place, name)))
        elif stat.S_ISREG(status.st_mode):  # a socket or a pipe has no content
            entries.append((name, status.st_mode & _MODE, list(_chunks(node, bundle))))
    data = json.dumps(entries, separators=(",", ":")).encode()
    bundle.blobs[name_of(data)] = data
    return name_of(data)


def _holds(tree: _Tree | Path, path: str) -> bool:
    for part in Path(path).parts:
        if isinstance(tree, dict):
            if part not in tree:
                return False
            tree = tree[part]
    return True


def _chunks(path: Path, bundle: Bundle) -> Iterator[str]:
    with path.open("rb") as file:
        while data := file.read(CHUNK):
            yield (name := name_of(data))
            bundle.blobs.setdefault(name, (path, file.tell() - len(data)))


def _check(entries: int, size: int, limits: Limits) -> None:
    if entries > limits.entries:
        raise InputError(
            f"the bundle is past the limit of {limits.entries:,} files; raise max-archive-entries"
        )
    if size > limits.size:
        raise InputError(
            f"the bundle is past the limit of {limits.size / 2**20:g} MiB; raise {limits.option}"
        )


def walk(bundle: str, fetch: Fetch) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Each entry with its path, a folder before what it holds."""
    level: list[tuple[tuple[str, ...], str]] = [((), bundle)]
    while level:
        current, level = level, []
        for (place, _), data in zip(current, fetch([blob for _, blob in current]), strict=True):
            for name, kind, content in _entries(data, bundle, len(place)):
                level += [((*place, name), content)] * (kind == "folder")
                yield (*place, name), kind, content


def _entries(data: bytes, bundle: str, depth: int) -> list[tuple[str, Any, Any]]:
    try:
        entries = [(name, kind, content) for name, kind, content in json.loads(data)]
        for name, kind, content in entries:
            is_file = isinstance(kind, int) and all(isinstance(chunk, str) for chunk in content)
            is_other = kind in ("folder", "link") and isinstance(content, str)
            is_name = name not in ("", ".", "..") and Path(name).name == name and "\0" not in name
            if not (is_name and (is_file or is_other)) or depth > _DEEPEST:
                raise ValueError(f"it has the entry {name!r}")
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{bundle} is not a bundle: {error}") from None
    return entries


def unpack(bundle: str, folder: Path, fetch: Fetch, limits: Limits) -> None:
    """Into an empty folder. Links are made last, so that nothing is written through one."""
    files, links = [], []
    for count, (parts, kind, content) in enumerate(walk(bundle, fetch), 1):
        _check(count, 0, limits)
        if kind == "folder":
            folder.joinpath(*parts).mkdir(exist_ok=True)
        elif kind == "link":
            links.append((folder.joinpath(*parts), content))
        else:
            files.append((folder.joinpath(*parts), kind, content))
    chunks, size = fetch([chunk for _, _, own in files for chunk in own]), 0
    for path, mode, own in files:
        with path.open("xb") as file:
            for _ in own:
                _check(0, size := size + file.write(next(chunks)), limits)
        path.chmod(mode & _MODE)
    for path, target in links:
        is_folder = (path.parent / target).is_dir()
        path.symlink_to(target.replace("/", os.sep), target_is_directory=is_folder)

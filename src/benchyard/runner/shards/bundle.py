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
from typing import Any, NamedTuple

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


class _Chunk(NamedTuple):
    """Where a piece of a file lies."""

    path: Path
    offset: int


class Entry(NamedTuple):
    """Something in a bundle. `kind` and `content` are the last two fields of its folder's list."""

    parts: tuple[str, ...]
    kind: Any
    content: Any


@dataclass
class Bundle:
    """Packed files. Only the folders' blobs are in memory, and each comes after what it holds."""

    id: str = ""
    blobs: dict[str, bytes | _Chunk] = field(default_factory=dict)
    files: int = 0
    size: int = 0
    loose_links: list[str] = field(default_factory=list)
    """The links that point at nothing within it."""

    def read(self, name: str) -> bytes:
        """The content of one of its blobs."""
        place = self.blobs[name]
        if isinstance(place, bytes):
            return place
        with place.path.open("rb") as file:
            file.seek(place.offset)
            data = file.read(CHUNK)
        if name_of(data) != name:
            raise InputError(
                f"{place.path} changed while it was packed; pack once the build is over"
            )
        return data


def pack(patterns: Sequence[str], top: Path, limits: Limits, skip: Sequence[Path] = ()) -> Bundle:
    """Bundles what the patterns match, less `.git` and what a pattern with `!` in front matches."""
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
                _add(tree, path.relative_to(top).parts, _scanned(path, left_out))
    bundle = Bundle()
    try:
        bundle.id = _folder(tree, (), tree, bundle, limits)
    except OSError as error:
        raise InputError(f"files: cannot read {error.filename}: {error.strerror}") from None
    return bundle


def _add(tree: _Tree, parts: Sequence[str], found: _Tree | Path) -> None:
    """Puts a file or folder at its place in the tree. With no `parts`, it is the top itself."""
    if not parts:
        tree.update(found if isinstance(found, dict) else {found.name: found})
        return
    *folders, name = parts
    for folder in folders:
        below = tree.get(folder)
        if not isinstance(below, dict):
            below = tree[folder] = {}
        tree = below
    tree[name] = found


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
    """Adds the folder at `place` to the bundle with all that it holds, and returns its blob."""
    entries: list[tuple[str, Any, Any]] = []
    for name, node in sorted(tree.items()):
        if isinstance(node, dict):
            entries.append((name, "folder", _folder(node, (*place, name), top, bundle, limits)))
            continue
        status = node.lstat()
        bundle.files += 1
        bundle.size += status.st_size
        _check(bundle.files, bundle.size, limits)
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(node).replace(os.sep, "/")
            entries.append((name, "link", target))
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
            name = name_of(data)
            bundle.blobs.setdefault(name, _Chunk(path, file.tell() - len(data)))
            yield name


def _check(entries: int, size: int, limits: Limits) -> None:
    if entries > limits.entries:
        raise InputError(
            f"the bundle is past the limit of {limits.entries:,} files; raise max-archive-entries"
        )
    if size > limits.size:
        raise InputError(
            f"the bundle is past the limit of {limits.size / 2**20:g} MiB; raise {limits.option}"
        )


def walk(bundle: str, fetch: Fetch) -> Iterator[Entry]:
    """Each entry with its path, a folder before what it holds."""
    level = [Entry((), "folder", bundle)]
    while level:
        below = []
        for folder, data in zip(level, fetch([each.content for each in level]), strict=True):
            for name, kind, content in _entries(data, bundle, len(folder.parts)):
                entry = Entry((*folder.parts, name), kind, content)
                if kind == "folder":
                    below.append(entry)
                yield entry
        level = below


def _entries(data: bytes, bundle: str, depth: int) -> list[tuple[str, Any, Any]]:
    """Reads a folder's blob, and refuses a name that could lead outside the folder."""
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
    """Unpacks into an empty folder. Links are made last, so nothing is written through one."""
    files = []
    links = []
    for count, entry in enumerate(walk(bundle, fetch), 1):
        _check(entries=count, size=0, limits=limits)
        if entry.kind == "folder":
            folder.joinpath(*entry.parts).mkdir(exist_ok=True)
        elif entry.kind == "link":
            links.append(entry)
        else:
            files.append(entry)
    chunks = fetch([chunk for entry in files for chunk in entry.content])
    size = 0
    for parts, mode, names in files:
        path = folder.joinpath(*parts)
        with path.open("xb") as file:
            for _ in names:
                size += file.write(next(chunks))
                _check(entries=0, size=size, limits=limits)
        path.chmod(mode & _MODE)
    for parts, _, target in links:
        path = folder.joinpath(*parts)
        is_folder = (path.parent / target).is_dir()
        path.symlink_to(target.replace("/", os.sep), target_is_directory=is_folder)

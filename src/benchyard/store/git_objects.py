"""Trees and blobs of a remote repository, fetched only as they are needed."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from benchyard.git.command import GitError, git, git_text, git_to_file
from benchyard.git.remote import Scratch

# The modes of a tree's entries.
_TREE = "40000"
_FILE = "100644"
_SUBMODULE = "160000"
_IN_MEMORY = 4 << 20
_CHUNK = 1 << 20
_ID_BYTES = 20
_BLOBS_AT_ONCE = 1000


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_tree(self) -> bool:
        return self.mode == _TREE


Tree = dict[str, Entry]


class Objects:
    """Reads and writes git's objects by their ids. `only` is the filter for a fetch."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._trees: dict[str, Tree] = {}

    def _fetch_missing(self, ids: Iterable[str], only: str) -> None:
        stdin = "".join(f"{name}\n" for name in dict.fromkeys(ids))
        lines = git_text(self._scratch.folder, "cat-file", "--batch-check", stdin=stdin)
        missing = [line.split()[0] for line in lines.splitlines() if line.endswith("missing")]
        if missing:
            self._scratch.fetch(wants=missing, only=only)

    def _read(self, ids: Sequence[str], only: str) -> Iterator[IO[bytes]]:
        self._fetch_missing(ids, only)
        with tempfile.TemporaryFile(dir=self._scratch.folder) as output:
            stdin = "".join(f"{name}\n" for name in ids).encode()
            git_to_file(self._scratch.folder, output.fileno(), "cat-file", "--batch", stdin=stdin)
            output.seek(0)
            for name in ids:
                *_, size = output.readline().split()
                if not size.isdigit():
                    raise GitError(f"the server did not send the object {name}")
                with tempfile.SpooledTemporaryFile(_IN_MEMORY) as content:
                    left = int(size)
                    while chunk := output.read(min(left, _CHUNK)):
                        left -= content.write(chunk)
                    output.read(1)  # the line break after each object
                    content.seek(0)
                    yield content

    def blobs(self, ids: Sequence[str]) -> Iterator[IO[bytes]]:
        for start in range(0, len(ids), _BLOBS_AT_ONCE):
            yield from self._read(ids[start : start + _BLOBS_AT_ONCE], "blob:none")

    def trees(self, ids: Iterable[str], *, with_subtrees: bool = False) -> dict[str, Tree]:
        wanted = list(dict.fromkeys(ids))
        if unread := [name for name in wanted if name not in self._trees]:
            contents = self._read(unread, "blob:none" if with_subtrees else "tree:0")
            for name, content in zip(unread, contents, strict=True):
                self._trees[name] = _parse_tree(content.read())
        return {name: self._trees[name] for name in wanted}

    def folders(self, root: str | None, paths: Iterable[str]) -> dict[str, Tree]:
        """The tree of each folder above `paths`, by its path with a final slash."""
        wanted = {""}
        for path in paths:
            folder, _ = split(path)
            while folder not in wanted:
                wanted.add(folder)
                folder, _ = split(folder.removesuffix("/"))
        found: dict[str, Tree] = {folder: {} for folder in wanted}
        level = {"": root} if root else {}
        while level:
            trees = self.trees(level.values())
            found.update({folder: trees[name] for folder, name in level.items()})
            level = {
                f"{folder}{name}/": entry.id
                for folder in level
                for name, entry in found[folder].items()
                if entry.is_tree and f"{folder}{name}/" in wanted
            }
        return found

    def files(self, root: str | None, prefix: str) -> Iterator[str]:
        """The paths that begin with `prefix`. Each level of folders costs one fetch at most."""
        folder, _ = split(prefix)
        level = {folder: self.folders(root, [prefix])[folder]}
        while level:
            below: dict[str, str] = {}
            for path, tree in level.items():
                for name, entry in tree.items():
                    key = path + name
                    if not key.startswith(prefix):
                        continue
                    if entry.is_tree:
                        below[f"{key}/"] = entry.id
                    elif entry.mode != _SUBMODULE:
                        yield key
            trees = self.trees(below.values(), with_subtrees=True)
            level = {path: trees[name] for path, name in below.items()}

    def write_blobs(self, objects: Iterable[tuple[str, IO[bytes]]]) -> dict[str, str]:
        """Writes a blob for each key and returns their ids. Of two equal keys the first counts."""
        keys: list[str] = []
        with tempfile.TemporaryDirectory(dir=self._scratch.folder) as folder:
            for key, stream in objects:
                with Path(folder, str(len(keys))).open("wb") as file:
                    shutil.copyfileobj(stream, file)
                keys.append(key)
            paths = "".join(f"{Path(folder).name}/{n}\n" for n in range(len(keys)))
            write = ("hash-object", "-w", "--no-filters", "--stdin-paths")
            ids = git_text(self._scratch.folder, *write, stdin=paths).split()
        return dict(reversed(list(zip(keys, ids, strict=True))))

    def edit(self, root: str | None, changes: Mapping[str, str | None]) -> str:
        """A new root tree in which each path is the given blob, or is gone."""
        folders = {path: dict(tree) for path, tree in self.folders(root, changes).items()}

        def place(path: str, entry: Entry | None) -> None:
            folder, name = split(path)
            if entry:
                folders[folder][name] = entry
            else:
                folders[folder].pop(name, None)

        for path, blob in changes.items():
            place(path, Entry(_FILE, blob) if blob else None)
        for depth in range(max(path.count("/") for path in folders), 0, -1):
            level = [path for path in folders if path.count("/") == depth]
            ids = self._write_trees([folders[path] for path in level])
            for path, name in zip(level, ids, strict=True):
                place(path.removesuffix("/"), Entry(_TREE, name) if folders[path] else None)
        (new_root,) = self._write_trees([folders[""]])
        return new_root

    def _write_trees(self, trees: list[Tree]) -> list[str]:
        kinds = {_TREE: "tree", _SUBMODULE: "commit"}
        lines = []
        for tree in trees:
            for name, entry in tree.items():
                lines.append(f"{entry.mode} {kinds.get(entry.mode, 'blob')} {entry.id}\t{name}\0")
            lines.append("\0")  # an empty line ends a tree
        stdin = "".join(lines).encode(errors="surrogateescape")
        made = git(self._scratch.folder, "mktree", "-z", "--missing", "--batch", stdin=stdin)
        return made.decode().split()


def split(path: str) -> tuple[str, str]:
    """The folder, with its final slash, and the name."""
    cut = path.rfind("/") + 1
    return path[:cut], path[cut:]


def _parse_tree(data: bytes) -> Tree:
    """Reads a raw tree, whose entries are `MODE NAME`, a zero byte and the id."""
    tree = {}
    position = 0
    while position < len(data):
        end = data.index(b"\0", position)
        mode, _, name = data[position:end].decode(errors="surrogateescape").partition(" ")
        position = end + 1 + _ID_BYTES
        tree[name] = Entry(mode.lstrip("0"), data[end + 1 : position].hex())
    return tree

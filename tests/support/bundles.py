"""A tree with every kind of file, and its way into a bundle and out again."""

import os
import random
from pathlib import Path

from benchyard.archives import Limits
from benchyard.runner.shards.bundle import CHUNK, name_of, pack, unpack

ROOMY = Limits(1 << 30, 1000)


def tree(top, umask=0o022):
    (top / "data" / "empty").mkdir(parents=True)
    (top / "data" / "big é.bin").write_bytes(random.Random(1).randbytes(CHUNK * 2 + 5))
    for name, mode in (("run", 0o777), ("data/.hidden", 0o666), ("key", 0o600), ("nil", 0o444)):
        (top / name).write_text("" if name == "nil" else name)
        (top / name).chmod(mode & ~umask)
    (top / "latest").symlink_to("data/big é.bin")
    (top / "here").symlink_to("data")
    return top


def described(top):
    def one(path):
        if path.is_symlink():
            return os.readlink(path)
        if path.is_dir():
            return "folder"
        return path.stat().st_mode, name_of(path.read_bytes())

    return {path.relative_to(top): one(path) for path in top.rglob("*")}


def sent(top, store, patterns=(".",)):
    bundle = pack(patterns, top, ROOMY)
    return bundle.id, store.add_blobs(bundle.blobs, bundle.read)


def unpacked(bundle, fetch, name="out", limits=ROOMY):
    Path(name).mkdir()
    unpack(bundle, Path(name), fetch, limits)
    return Path(name)

"""Files into a bundle and out again."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from benchyard.archives import Limits
from benchyard.errors import InputError, ServiceError
from benchyard.runner.shards.bundle import CHUNK, name_of, pack, unpack
from benchyard.runner.shards.cache import Cache
from benchyard.store import open_backend
from benchyard.store.shards import ShardStore, blob_key

ROOMY = Limits(1 << 30, 1000)


def tree(top, umask=0o022):
    (top / "data" / "empty").mkdir(parents=True)
    (top / "data" / "big é.bin").write_bytes(random.Random(1).randbytes(CHUNK * 2 + 5))
    for name, mode in (("run", 0o777), ("data/.hidden", 0o666), ("key", 0o600), ("nil", 0o444)):
        (top / name).write_text(name * (name != "nil"))
        (top / name).chmod(mode & ~umask)
    (top / "latest").symlink_to("data/big é.bin")
    (top / "here").symlink_to("data")
    return top


def described(top):
    def one(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.is_file() and (path.stat().st_mode, name_of(path.read_bytes()))

    return {path.relative_to(top): one(path) for path in top.rglob("*")}


@pytest.fixture(params=["folder", "s3"])
def shared(request, tmp_path):
    address = request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "s")
    return ShardStore(open_backend(address, None))


def sent(top, store, patterns=(".",)):
    bundle = pack(patterns, top, ROOMY)
    return bundle.id, store.add_blobs(bundle.blobs, bundle.read)


def unpacked(bundle, fetch, name="out", limits=ROOMY):
    Path(name).mkdir()
    unpack(bundle, Path(name), fetch, limits)
    return Path(name)


def test_files_come_back_as_they_were_and_only_changes_are_sent(tmp_path, shared):
    top = tree(tmp_path / "a")
    bundle, size = sent(top, shared)
    assert size > 2 * CHUNK and described(unpacked(bundle, shared.blobs)) == described(top)
    assert sent(tree(tmp_path / "elsewhere", umask=0o002), shared) == (bundle, 0)
    (top / "run").write_text("rebuilt")
    other, size = sent(top, shared)
    assert other != bundle and 0 < size < 1000


def test_the_hash_is_the_same_in_every_release(tmp_path):
    Path("a").write_text("a"), Path("a").chmod(0o644)
    folder = f'[["a",420,["{name_of(b"a")}"]]]'
    assert pack(["a"], tmp_path, ROOMY).id == name_of(folder.encode())


def test_patterns(tmp_path, shared):
    top = tree(tmp_path / "a")
    (top / ".git").mkdir(), (top / ".git" / "config").write_text("a token")
    assert not (unpacked(sent(top, shared)[0], shared.blobs, "all") / ".git").exists()
    bundle, _ = sent(top, shared, ["data/.hidden", "r*", "data", "!data/*.bin"])
    assert set(map(str, described(unpacked(bundle, shared.blobs)))) == {
        *("run", "data", "data/empty", "data/.hidden")
    }
    assert pack(["latest", "run"], top, ROOMY).loose_links == ["latest"]
    assert pack(["."], top, ROOMY).loose_links == []
    for pattern, said in (("build", "nothing in"), ("..", "outside")):
        with pytest.raises(InputError, match=said):
            pack([pattern], top, ROOMY)


def test_limits(tmp_path, shared):
    bundle, _ = sent(top := tree(tmp_path / "a"), shared)
    for limits, said in ((Limits(CHUNK, 99), "archive-size"), (Limits(1 << 30, 3), "entries")):
        with pytest.raises(InputError, match=said):
            pack(["."], top, limits)
        with pytest.raises(InputError, match=said):
            unpacked(bundle, shared.blobs, said, limits)


@pytest.mark.parametrize("name", ["..", "../x", "/tmp/x", "", "a\0", 5])
def test_nothing_lands_outside(name):
    data = json.dumps([[name, 0o644, []]]).encode()
    with pytest.raises(InputError, match="is not a bundle"):
        unpacked(name_of(data), lambda names: iter([data] * len(names)))


def test_a_damaged_blob_is_noticed(tmp_path):
    store = ShardStore(open_backend("store", None))
    bundle, _ = sent(tree(tmp_path / "a"), store)
    shutil.copy(Path("store", blob_key(name_of(b"key"))), Path("store", blob_key(name_of(b"run"))))
    with pytest.raises(ServiceError, match="is damaged"):
        unpacked(bundle, store.blobs)


def test_the_cache_is_checked_and_capped(tmp_path):
    store, asked = ShardStore(open_backend("store", None)), []
    bundle, _ = sent(top := tree(tmp_path / "a"), store)

    def fetch(names):
        asked.extend(names)
        return store.blobs(names)

    unpacked(bundle, Cache(Path("cache"), 1 << 30, fetch).fetch, "first")
    next(Path("cache").rglob(name_of(b"run"))).write_text("rot")
    asked.clear()
    cache = Cache(Path("cache"), CHUNK + 9000, fetch)
    assert described(unpacked(bundle, cache.fetch)) == described(top)
    assert asked == [name_of(b"run")]
    cache.trim()
    assert 0 < sum(p.stat().st_size for p in Path("cache").glob("*/*/*")) <= CHUNK + 9000

"""Files into a bundle and out again."""

import json
import shutil
from pathlib import Path

import pytest

from benchyard.errors import InputError, ServiceError
from benchyard.runner.shards.bundle import CHUNK, name_of, pack
from benchyard.runner.shards.cache import Cache
from benchyard.store import open_backend
from benchyard.store.shards import ShardStore, blob_key
from support.bundles import ROOMY, described, sent, tree, unpacked


def test_the_hash_is_the_same_in_every_release(tmp_path):
    Path("a").write_text("a")
    Path("a").chmod(0o644)
    folder = f'[["a",420,["{name_of(b"a")}"]]]'
    assert pack(["a"], tmp_path, ROOMY).id == name_of(folder.encode())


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
    store = ShardStore(open_backend("store", None))
    top = tree(tmp_path / "a")
    bundle, _ = sent(top, store)
    asked = []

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

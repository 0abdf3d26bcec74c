"""Files into a bundle and out again, through a folder and through S3."""

import pytest

from benchyard.archives import Limits
from benchyard.errors import InputError
from benchyard.runner.shards.bundle import CHUNK, pack
from benchyard.store import open_backend
from benchyard.store.shards import ShardStore
from support.bundles import ROOMY, described, sent, tree, unpacked


@pytest.fixture(params=["folder", "s3"])
def shared(request, tmp_path):
    address = request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "s")
    return ShardStore(open_backend(address, None))


def test_files_come_back_as_they_were_and_only_changes_are_sent(tmp_path, shared):
    top = tree(tmp_path / "a")
    bundle, size = sent(top, shared)
    assert size > 2 * CHUNK and described(unpacked(bundle, shared.blobs)) == described(top)
    assert sent(tree(tmp_path / "elsewhere", umask=0o002), shared) == (bundle, 0)
    (top / "run").write_text("rebuilt")
    other, size = sent(top, shared)
    assert other != bundle and 0 < size < 1000


def test_patterns(tmp_path, shared):
    top = tree(tmp_path / "a")
    (top / ".git").mkdir()
    (top / ".git" / "config").write_text("a token")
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
    top = tree(tmp_path / "a")
    bundle, _ = sent(top, shared)
    for limits, said in ((Limits(CHUNK, 99), "archive-size"), (Limits(1 << 30, 3), "entries")):
        with pytest.raises(InputError, match=said):
            pack(["."], top, limits)
        with pytest.raises(InputError, match=said):
            unpacked(bundle, shared.blobs, said, limits)

"""The cache makes reading a git store quicker, and whatever state it is in changes no answer."""

import errno
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from benchyard.git.repository import Repository
from benchyard.store import cache, cached_rows, keys, open_store, parquet
from benchyard.store.git_branch import GitBackend
from benchyard.store.memo import Memo
from support import stores
from support.cli import COMMAND, action, benchyard
from support.data import make_run
from support.repos import Repo

SQL = "SELECT key, position, name, value FROM measurements ORDER BY ALL"
RUNS = 12


class Remote:
    """A git store, with a list of the objects that were read from it."""

    def __init__(self, folder, fetched):
        self.repo = Repo.create(folder, "--bare")
        self.address = f"git:{folder}#data"
        self.fetched = fetched

    def change(self, add=(), remove=()):
        store = open_store(self.address, Repository(Path.cwd()))
        store.backend.delete([keys.key_of(run) for run in remove])
        store.add_all(add)
        store.backend.close()

    def ask(self, *flags, sql=SQL):
        self.fetched.clear()
        return benchyard("query", sql, "--store", self.address, "--json", *flags)

    def check(self):
        """Holds the answer to that without a cache, and returns how many objects it read."""
        truth = self.ask("--cache-size", "0").lines
        assert truth and self.ask().lines == truth
        return len(self.fetched)


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """A store whose runs fill several files of the cache."""
    fetched = []
    get = GitBackend.get
    monkeypatch.setattr(GitBackend, "get", lambda self, own: fetched.extend(own) or get(self, own))
    monkeypatch.setattr(parquet, "_TEXT_AT_ONCE", 2500)
    made = Remote(tmp_path / "remote", fetched)
    made.change(add=map(make_run, range(RUNS)))
    return made


def folder():
    return Path(os.environ["BENCHYARD_STORE_CACHE"])


def files():
    return sorted(folder().glob("*"))


def test_only_new_runs_are_read_and_the_files_stay_few(remote, monkeypatch):
    assert remote.check() == RUNS and 1 < len(files()) < RUNS
    monkeypatch.setattr(cached_rows, "_MOST_SMALL_FILES", len(files()) + 1)
    for number in (RUNS, RUNS + 1):
        remote.change(add=[make_run(number)])
        remote.ask()
        assert len(remote.fetched) == 1
    assert remote.check() == 0 and len(files()) == 1
    shutil.rmtree(folder())
    assert remote.check() == RUNS + 2


def test_pruned_runs_leave_the_answer_and_the_cache(remote):
    remote.ask()
    gone = [make_run(number) for number in (0, 1, 2, 3, 4, 7)]
    remote.change(remove=gone)
    assert remote.check() == 0
    kept = b"".join(path.read_bytes() for path in files())
    assert not any(keys.key_of(run).encode() in kept for run in gone)
    assert remote.check() == 0


def test_a_key_that_was_recorded_again_with_other_results(remote):
    remote.ask()
    remote.change(remove=[make_run(5)], add=[make_run(5, {"parse": 99, "more": 1})])
    assert remote.check() == 1
    assert remote.check() == 0


def test_a_branch_that_was_rewritten(remote):
    remote.ask()
    remote.repo.git("update-ref", "-d", "refs/heads/data")
    remote.change(add=[make_run(1), make_run(2, {"parse": 99}), make_run(50)])
    assert remote.check() == 2


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    "harm",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: flipped(data, data.index(b"runs/") + 1),
        lambda data: flipped(data, data.index(b"PAR1") + 200),
        lambda data: files()[1].read_bytes(),
    ],
    ids=["empty", "cut off", "label", "rows", "another file"],
)
def test_a_damaged_file_is_replaced(remote, harm):
    remote.ask()
    files()[0].write_bytes(harm(files()[0].read_bytes()))
    assert 0 < remote.check() < RUNS
    remote.ask()
    assert not remote.fetched


def test_stores_share_a_folder_with_each_other_and_with_other_files(remote, tmp_path):
    other = Remote(tmp_path / "other", remote.fetched)
    other.change(add=[make_run(number, {"parse": 7}) for number in range(RUNS)])
    remote.ask()
    (folder() / "notes.cached").write_text("mine")
    os.utime(folder() / "notes.cached", (0, 0))
    assert (other.check(), remote.check(), other.check()) == (RUNS, 0, 0)
    assert (folder() / "notes.cached").exists()


@pytest.mark.parametrize(("name", "value"), [("__version__", "99.0.0"), ("_code", lambda: "new")])
def test_another_version_reads_nothing_of_it_and_old_files_go(remote, monkeypatch, name, value):
    remote.ask()
    old = files()
    monkeypatch.setattr(cache, name, value)
    assert remote.check() == RUNS and set(old) < set(files())
    draft = old[0].with_suffix(".draft")
    draft.touch()
    for path in files():
        os.utime(path, (0, time.time() - 40 * 86400))
    remote.ask()
    assert not remote.fetched and not {draft, *old} & set(files())


def test_processes_at_once_while_files_vanish(remote):
    truth = remote.ask("--cache-size", "0").out
    command = [*COMMAND, "query", SQL, "--store", remote.address, "--json"]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    while any(racer.poll() is None for racer in racers):
        assert remote.ask().out == truth
        for path in files()[:1]:
            path.unlink(missing_ok=True)
    assert [racer.communicate()[0] for racer in racers] == [truth] * 3


def test_an_object_that_two_files_hold_counts_once(remote, monkeypatch):
    remote.ask("--cache", "first")
    monkeypatch.setattr(parquet, "_TEXT_AT_ONCE", 4000)
    remote.ask()
    shutil.copytree("first", folder(), dirs_exist_ok=True)
    assert remote.check() == 0


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
def test_a_read_only_or_full_folder(remote, monkeypatch, code):
    remote.ask()
    remote.change(add=[make_run(50)], remove=[make_run(3)])
    before = files()

    def refusing(name):
        real = getattr(Path, name)

        def method(path, *arguments, **named):
            is_reading = arguments[:1] == ("rb",)
            if path.parent == folder() and not is_reading:
                raise OSError(code, os.strerror(code))
            return real(path, *arguments, **named)

        monkeypatch.setattr(Path, name, method)

    # File modes would not stop root.
    for name in ("open", "unlink") if code == errno.EROFS else ("open",):
        refusing(name)
    assert remote.check() == 1
    assert os.strerror(code) in remote.ask().err
    assert set(files()) <= set(before)


def test_a_file_in_place_of_the_folder(remote):
    folder().write_text("mine")
    assert remote.check() == RUNS and "only costs time" in remote.ask().err


def test_it_keeps_within_its_size(remote, tmp_path):
    truth = remote.ask().lines
    most = sum(path.stat().st_size for path in files()) // 2
    for _ in range(2):
        asked = remote.ask("--cache-size", most)
        assert asked.lines == truth and len(remote.fetched) < RUNS
        assert 0 < sum(path.stat().st_size for path in files()) <= most
    assert "too small" in asked.err


def test_where_it_lies_by_default(remote, tmp_path, monkeypatch):
    monkeypatch.delenv("BENCHYARD_STORE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    action("dashboard", store=remote.address)
    remote.ask("--cache-size", "0")
    assert not (tmp_path / "caches").exists()
    remote.ask()
    assert list((tmp_path / "caches" / "benchyard").iterdir())


def site(remote, *flags):
    benchyard("dashboard", "--store", remote.address, "--out", "site", *flags)
    paths = (path for path in Path("site").rglob("data/*/*.js"))
    return {path: path.read_text() for path in paths}


def test_the_dashboard_and_detect_are_the_same_with_it(remote):
    store = open_store(remote.address, Repository(Path.cwd()))
    dice = random.Random(3)
    store.add_all(stores.benchmark_run(number, "linux-x64", dice) for number in range(120))
    stores.add_test_run(store, 1)
    detect = ("detect", "--store", remote.address, "--json")
    site(remote)
    store.add(stores.benchmark_run(120, "linux-x64", dice))
    store.backend.close()
    assert site(remote) == site(remote, "--cache-size", "0")
    truth = benchyard(*detect, "--cache-size", "0", code=1).lines
    remote.fetched.clear()
    assert benchyard(*detect, code=1).lines == truth
    assert len(remote.fetched) < 20  # only those by which the store's size is estimated


def test_a_memo_keeps_what_was_used(tmp_path):
    def opened():
        return Memo(cache.Cache(tmp_path / "cache", 1 << 20, "store"), "topic")

    memo = opened()
    memo.update(old="1", used="2")
    memo.save()
    memo = opened()
    memo["new"] = memo["used"]
    memo.save()
    assert dict(opened()) == {"used": "2", "new": "2"}
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(path.read_bytes().replace(b'"new":"2"', b'"new":"3"'))
    assert not opened()


def test_a_question_that_keys_answer_reads_no_run(remote):
    by_keys = (
        'SELECT key, run_id, suite, machine, "commit", commit_time, ref_kind, hardware_class, '
        "outcome, count(*) OVER () AS n FROM runs ORDER BY key"
    )
    answer = remote.ask("--cache-size", "0", sql=by_keys).lines
    assert len(answer) == RUNS and not remote.fetched
    by_objects = by_keys.replace("FROM runs", "FROM runs WHERE cpu IS NULL")
    assert remote.ask(sql=by_objects).lines == answer and remote.fetched
    for sql in ("FROM runs", "SELECT r FROM runs r", "SELECT try(ref) FROM runs", "FROM runs;;"):
        assert len(remote.ask(sql=sql).lines) == RUNS
    assert remote.ask(sql="SELECT count(ref) AS n FROM runs").json == {"n": RUNS}

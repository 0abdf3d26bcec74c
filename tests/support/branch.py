"""A real branch with a stored run of each commit."""

import random
import subprocess

from benchyard.store import Store
from benchyard.store.folder import FolderBackend
from support.data import START, make_run


def add_commits(repo, count):
    """Adds empty commits to main, all in one process, and returns them oldest first."""
    has_tip = bool(repo.git("branch", "--list", "main"))
    done = int(repo.git("rev-list", "--count", "main")) if has_tip else 0
    stream = ""
    for number in range(done, done + count):
        stream += "commit refs/heads/main\n"
        stream += f"committer test <test@example.invalid> {START + 3600 * number} +0000\ndata 0\n"
        if has_tip and number == done:
            stream += "from refs/heads/main^0\n"
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=repo.path, input=stream.encode(), check=True
    )
    return repo.git("rev-list", "--reverse", f"--max-count={count}", "main").split()


def measure(store, commits, levels, *, noise=0.01, seed=0, first=0, **fields):
    """Stores a run of each commit. `levels` gives each benchmark's, or None, by commit number."""
    dice = random.Random(seed)
    runs = []
    for number, commit in enumerate(commits, first):
        true = {name: level(number) for name, level in levels.items()}
        values = {name: x * dice.lognormvariate(0, noise) for name, x in true.items() if x}
        runs.append(make_run(number, values, commit=commit, **fields))
    Store(FolderBackend(store)).add_all(runs)


def step(at, factor):
    return lambda number: factor if number >= at else 1


def creep(start, length, per_commit):
    return lambda number: (1 + per_commit) ** min(max(number - start, 0), length)

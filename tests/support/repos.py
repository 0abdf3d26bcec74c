"""Real git repositories."""

import itertools
import os
import subprocess
from pathlib import Path

from support.data import START

_clock = itertools.count(START, 3600)


def restart_clock():
    """Makes commits' times, and so their ids, independent of the tests that ran before."""
    global _clock
    _clock = itertools.count(START, 3600)


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *options):
        Path(path).mkdir(parents=True, exist_ok=True)
        repo = cls(path)
        repo.git("init", "--quiet", "--initial-branch=main", *options)
        return repo

    def git(self, *arguments, time=None):
        env = dict(os.environ)
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_NAME"], env[f"GIT_{role}_EMAIL"] = "test", "test@example.invalid"
            env[f"GIT_{role}_DATE"] = f"@{time or START} +0000"
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def write(self, files):
        for name, text in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)

    def commit(self, files=None, time=None):
        self.write(files or {})
        self.git("add", "--all")
        tick = next(_clock)
        self.git("commit", "--quiet", "--allow-empty", "-m", f"At {tick}", time=time or tick)
        return self.head

    def merge(self, base, head):
        """A merge commit as GitHub makes for a pull request. No branch moves."""
        before = self.git("rev-parse", "--abbrev-ref", "HEAD")
        self.git("checkout", "--quiet", "--detach", base)
        self.git("merge", "--quiet", "--no-ff", "-m", "Merge", head, time=next(_clock))
        merged = self.head
        self.git("checkout", "--quiet", before)
        return merged

    def snapshot(self):
        """Every file, those of .git too."""
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}

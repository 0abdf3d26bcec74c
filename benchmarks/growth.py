"""What `query`, `dashboard` and `compare` cost on a large store, now and in an earlier version.

python benchmarks/growth.py [--before PATH_TO_BENCHYARD] [--keep DIR] [--only WORD] [--tenth]
"""

import argparse
import gzip
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from benchyard.model.measurement import Measurement
from benchyard.model.run import Hardware, Run
from benchyard.store import keys
from benchyard.store.runs import pack
from support.data import START
from support.github import GitHub
from support.repos import Repo

NOW = [sys.executable, "-m", "benchyard"]
BENCHMARKS = 100
SAMPLES = 5
NOISE_BETWEEN_RUNS = 0.02
NOISE_IN_A_RUN = 0.01
STEP = 1.1
STEPS_PER_RUN = 0.001  # in each series
FEW_RUNS = 2000
MANY_RUNS = 20_000
WIDE_BENCHMARKS = 20_000
WIDE_RUNS = 40
SECONDS_BETWEEN_COMMITS = 3600
SECONDS_BETWEEN_LOOKS = 0.1  # at the memory in use
HARDWARE = Hardware("AMD EPYC 7763 64-Core Processor", 4, 16 << 30, "Linux", "x86_64")
COUNT = "SELECT count(*) AS runs FROM runs"
MEANS = """
SELECT name, count(*) AS runs, round(avg(value), 9) AS mean, max(list_max(samples)) AS top
FROM measurements GROUP BY name ORDER BY name
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float
    answer: object

    def __str__(self):
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s CPU), {self.mebibytes:.0f} MiB"


def commit_time(number):
    return START + SECONDS_BETWEEN_COMMITS * number


def made_up(commits, benchmarks, samples):
    """A run of each commit. The same commits always give the same runs."""
    dice = random.Random(len(commits))
    levels = [dice.lognormvariate(-7, 2) for _ in range(benchmarks)]
    for number, commit in enumerate(commits):
        items = []
        for index in range(benchmarks):
            if dice.random() < STEPS_PER_RUN:
                levels[index] *= dice.choice((STEP, 1 / STEP))
            middle = levels[index] * dice.gauss(1, NOISE_BETWEEN_RUNS)
            values = [middle * dice.gauss(1, NOISE_IN_A_RUN) for _ in range(samples)]
            name = f"package{index // 10}/BenchmarkCase{index}"
            items.append(Measurement.of(name, "time", "s", "lower", values))
        yield Run(
            id=f"{9_000_000_000 + number}-1-{commit[:8]}",
            suite="default",
            machine="box",
            outcome="ok",
            measurements=tuple(items),
            commit=commit,
            commit_time=commit_time(number),
            hardware=HARDWARE,
            job=f"{9_000_000_000 + number}-1-bench",
            url=f"https://github.example/acme/widgets/actions/runs/{9_000_000_000 + number}",
        )


def fast_import(repo, branch, changes):
    """Makes a commit of each change, which is a path and its content."""
    command = ["git", "fast-import", "--quiet"]
    with subprocess.Popen(command, cwd=repo.path, stdin=subprocess.PIPE) as git:
        for number, (path, data) in enumerate(changes):
            header = (
                f"commit refs/heads/{branch}\n"
                f"committer x <x@example.invalid> {commit_time(number)} +0000\n"
                f"data <<END\nChange {number}\nEND\n"
                f"M 100644 inline {path}\ndata {len(data)}\n"
            )
            git.stdin.write(header.encode() + data + b"\n")
    assert git.returncode == 0


class Project:
    """A repository on the stand-in GitHub, its store and a clone. One more run is held back."""

    def __init__(self, github, folder, runs, benchmarks=BENCHMARKS, samples=SAMPLES):
        name = f"acme/{runs}-of-{benchmarks}"
        self.clone = folder / name
        self.remote = Repo(github.folder / name)
        self.store = f"git:{github.clone_url('write', name)}#data"
        if not self.clone.exists():
            print(f"Building {runs:,} runs of {benchmarks:,} benchmarks", file=sys.stderr)
            shutil.rmtree(self.remote.path, ignore_errors=True)
            github.add_repository(name)
            self._build(runs, benchmarks, samples)

    def _build(self, runs, benchmarks, samples):
        remote = self.remote
        fast_import(remote, "main", (("code", b"%d" % n) for n in range(runs + 1)))
        commits = remote.git("rev-list", "--reverse", "main").split()
        made = made_up(commits, benchmarks, samples)
        fast_import(remote, "data", ((keys.key_of(run), pack(run)) for run in made))
        remote.git("update-ref", "refs/with-one-more", "data")
        remote.git("repack", "-adq")  # as a server would keep them
        self.clone.parent.mkdir(parents=True, exist_ok=True)
        remote.git("clone", "--quiet", "--single-branch", "--no-local", ".", str(self.clone))

    def hold_back(self, runs):
        """Leaves this many of the newest runs out of the store."""
        self.remote.git("update-ref", "refs/heads/data", f"refs/with-one-more~{runs}")

    def newest_run(self):
        """The name of a file in the clone with the results of the run that is held back."""
        key = self.remote.git("diff", "--name-only", "refs/with-one-more~", "refs/with-one-more")
        show = ["git", "show", f"refs/with-one-more:{key}"]
        text = gzip.decompress(subprocess.check_output(show, cwd=self.remote.path))
        rows = [json.loads(line) for line in text.splitlines()[1:]]
        results = [{name: row[name] for name in ("name", "unit", "value")} for row in rows]
        (self.clone / "results.json").write_text(json.dumps(results))
        return "results.json"


def cost(command, folder, cache):
    """Runs a command. Its memory is the most that it and its children held together."""
    environment = {**os.environ, "BENCHYARD_STORE_CACHE": str(cache)}
    peak = 0
    has_ended = threading.Event()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started = time.monotonic()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err)

        def watch():
            nonlocal peak
            while not has_ended.wait(SECONDS_BETWEEN_LOOKS):
                with suppress(psutil.Error):
                    top = psutil.Process(child.pid)
                    family = (top, *top.children(recursive=True))
                    peak = max(peak, sum(process.memory_info().rss for process in family))

        watcher = threading.Thread(target=watch)
        watcher.start()
        _, status, used = os.wait4(child.pid, 0)
        seconds = time.monotonic() - started
        has_ended.set()
        watcher.join()
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        assert child.returncode in (0, 1), err.read().decode()
        lines = [json.loads(line) for line in out]
    return Cost(seconds, used.ru_utime + used.ru_stime, peak / 2**20, lines)


def values_of(site):
    """A digest of every number that a site draws. Findings are left out, as their rules change."""
    digest = hashlib.sha256()
    data = site / "benchyard" / "data"
    for path in sorted(data.glob("values/*")):
        digest.update(path.read_bytes())
    for path in sorted(data.glob("benchmarks/*")):
        for line in path.read_text().splitlines():
            page = json.loads(line.partition(",")[2].removesuffix(");"))
            digest.update(json.dumps([page[name] for name in ("values", "low", "high")]).encode())
    return digest.hexdigest()


def new_folder(scratch):
    return Path(tempfile.mkdtemp(dir=scratch))


def query(program, project, scratch, sql, store=None):
    project.hold_back(1)
    command = [*program, "query", sql, "--store", store or project.store, "--json"]
    return cost(command, project.clone, new_folder(scratch))


def query_a_folder(program, project, scratch, sql):
    folder = project.clone.with_name(f"{project.clone.name}-folder")
    if not folder.exists():
        project.hold_back(1)
        project.remote.git("clone", "--quiet", "--branch=data", ".", str(folder))
    return query(program, project, scratch, sql, str(folder))


def dashboard(program, project, cache, held_back):
    project.hold_back(held_back)
    with tempfile.TemporaryDirectory() as site:
        command = [*program, "dashboard", "--store", project.store, "--out", site, "--json"]
        return cost(command, project.clone, cache)._replace(answer=values_of(Path(site)))


def compare(program, project, scratch):
    project.hold_back(1)
    base = Repo(project.clone).git("rev-parse", "main~")
    command = [*program, "compare", project.newest_run(), "--store", project.store, "--json"]
    found = cost([*command, "--machine", "box", "--base", base], project.clone, new_folder(scratch))
    return found._replace(answer=[(line["name"], line["verdict"]) for line in found.answer])


def jobs(github, folder, scratch, scale):
    """Each row's title and target, and what measures it for a program."""
    few, many, wide = FEW_RUNS // scale, MANY_RUNS // scale, WIDE_BENCHMARKS // scale

    def project(runs, *more):
        return Project(github, folder, runs, *more)

    caches = {}

    def cold(program):
        caches[tuple(program)] = new_folder(scratch)
        return dashboard(program, project(many), caches[tuple(program)], held_back=1)

    def warm(program):
        if tuple(program) not in caches:
            cold(program)
        return dashboard(program, project(many), caches[tuple(program)], held_back=0)

    small = "3 s, 250 MiB"
    return [
        (
            f"`query`, {few:,} runs in a folder: a mean for each benchmark",
            small,
            lambda program: query_a_folder(program, project(few), scratch, MEANS),
        ),
        (
            f"`query`, {few:,} runs in git: count them",
            small,
            lambda program: query(program, project(few), scratch, COUNT),
        ),
        (
            f"`query`, {few:,} runs in git: a mean for each benchmark",
            small,
            lambda program: query(program, project(few), scratch, MEANS),
        ),
        (
            f"`query`, {many:,} runs in git: a mean for each benchmark",
            "25 s",
            lambda program: query(program, project(many), scratch, MEANS),
        ),
        (f"`dashboard`, {many:,} runs in git, cold", "45 s", cold),
        ("`dashboard` again, with the cache and one new run", "10 s", warm),
        (
            f"`compare`, a run of {wide:,} benchmarks against {WIDE_RUNS} in git",
            "8 s, 250 MiB",
            lambda program: compare(program, project(WIDE_RUNS, wide, 1), scratch),
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", help="the `benchyard` program of an earlier version")
    parser.add_argument("--keep", type=Path, help="build the stores here, once")
    parser.add_argument("--only", default="", help="the rows whose title has this text")
    parser.add_argument("--tenth", action="store_true", help="stores of a tenth the size")
    options = parser.parse_args()
    is_same = True
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder = (options.keep or scratch).absolute()
        github = stack.enter_context(GitHub(folder / "github"))
        print("| Job | Before | Now | Target | Same answer |\n|---|---|---|---|---|")
        for title, target, measure in jobs(github, folder, scratch, 10 if options.tenth else 1):
            if options.only not in title:
                continue
            before = measure([os.path.abspath(options.before)]) if options.before else None
            now = measure(NOW)
            same = ""
            if before:
                same = "yes" if before.answer == now.answer else "NO"
                is_same = is_same and before.answer == now.answer
            print(f"| {title} | {before or ''} | {now} | {target} | {same} |", flush=True)
    return 0 if is_same else 1


if __name__ == "__main__":
    sys.exit(main())

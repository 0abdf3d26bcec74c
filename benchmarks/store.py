"""What recording and comparing 500 benchmarks cost the client, as a store grows.

python benchmarks/store.py [--runs N] [--repeats N]      needs minio on PATH
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from benchyard.git.repository import Repository
from benchyard.model.run import iso
from benchyard.store import keys, open_backend
from benchyard.store.runs import pack
from support.data import START, Suite, make_run, sha, write_results
from support.github import GitHub
from support.s3 import Minio

SUITE = Suite(count=500)
BENCHYARD = [sys.executable, "-m", "benchyard"]
# What any tool pays that keeps its history in a checked-out branch.
CHECKOUT = """rm -rf clone; git clone -q --depth=1 -b data "$0" clone; cd clone
cp ../results.json "$RANDOM.json"; git add -A
git -c user.name=x -c user.email=x@example.invalid commit -qm x; git push -q"""


def fill_branch(repo, objects):
    """A commit per run, packed as a server would keep them."""
    stream = b"".join(
        b"commit refs/heads/data\ncommitter x <x@example.invalid> %d +0000\ndata 0\n" % START
        + b"M 100644 inline %s\ndata %d\n%s\n" % (key.encode(), len(data), data)
        for key, data in objects
    )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.path, input=stream, check=True)
    repo.git("repack", "-adq")


def fill(kind, objects, minio, github):
    name = f"runs-{len(objects)}"
    if kind == "git":
        fill_branch(github.add_repository(f"acme/{name}"), objects)
        return f"git:{github.clone_url('write', f'acme/{name}')}#data"
    address = minio.bucket(name) if kind == "s3" else name
    with closing(open_backend(address, Repository(Path.cwd()))) as backend:
        backend.put((key, io.BytesIO(data)) for key, data in objects)
    return address


def cost(command):
    """CPU seconds of the command and its children, and their greatest summed memory in MiB."""
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    top, peak = psutil.Process(child.pid), 0
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        with suppress(psutil.Error):
            family = (top, *top.children(recursive=True))
            peak = max(peak, sum(process.memory_full_info().pss for process in family))
        time.sleep(0.02)
    child.returncode = os.waitstatus_to_exitcode(ended[1])
    assert child.returncode == 0, child.stderr.read()
    return ended[2].ru_utime + ended[2].ru_stime, peak / 2**20


def command_for(job, address, count, repeat):
    results = write_results(SUITE.measure())
    if job == "checkout":
        return ["bash", "-ec", CHECKOUT, address[4:].partition("#")[0]]
    command = [*BENCHYARD, job, results, "--store", address, "--machine", "box"]
    if job == "compare":
        return [*command, "--base", sha(count - 1), "--json"]
    number = count + repeat
    return [*command, "--commit", sha(number), "--commit-time", iso(START + 3600 * number)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=11)
    options = parser.parse_args()
    runs = (make_run(number, SUITE.measure()) for number in range(options.runs))
    objects = [(keys.key_of(run), pack(run)) for run in runs]
    print(f"{options.runs} runs take {sum(len(data) for _, data in objects) / 2**20:.0f} MiB\n")
    print("| Job | Store | Stored runs | CPU | Ratio | Memory |\n|---|---|---|---|---|---|")

    with (
        tempfile.TemporaryDirectory() as folder,
        Minio(Path(folder)) as minio,
        GitHub(Path(folder, "github")) as github,
    ):
        os.chdir(folder)
        os.environ.update(minio.environment)
        for kind in ("folder", "s3", "git"):
            stores = {n: fill(kind, objects[:n], minio, github) for n in (10, 50, options.runs)}
            for job in ("record", "compare", *(["checkout"] if kind == "git" else [])):
                counts = (50 if job == "compare" else 10, options.runs)
                # In turns, so that a busy moment falls on both.
                turns = [
                    [cost(command_for(job, stores[count], count, repeat)) for count in counts]
                    for repeat in range(options.repeats if job == "record" else 3)
                ]
                few, many = (median(turn[side][0] for turn in turns) for side in (0, 1))
                memory = max(turn[1][1] for turn in turns)
                cells = (job, kind, "{} and {}".format(*counts), f"{few:.2f} s and {many:.2f} s")
                print(f"| {' | '.join(cells)} | {many / few:.2f} | {memory:.0f} MiB |", flush=True)


if __name__ == "__main__":
    main()

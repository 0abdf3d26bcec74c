"""Writers in processes of their own: `python -m support.writers STORE race|endless COUNT`."""

import itertools
import multiprocessing
import sys
from contextlib import closing
from pathlib import Path

from benchyard.git.repository import Repository
from benchyard.store import open_store
from support.data import START, make_run


def add(address, number, size=20):
    store = open_store(address, Repository(Path.cwd()))
    with closing(store.backend):
        values = {f"b{n}": number + n / 7 for n in range(size)}
        # All of one day, so that git writers change the same trees.
        store.add(make_run(number, values, commit_time=START))


def racer(barrier, address, number):
    barrier.wait()
    add(address, number)


def race(address, count):
    if address.startswith("s3:"):
        import boto3  # noqa: F401 - once, rather than in each writer
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(count)
    writers = [context.Process(target=racer, args=(barrier, address, n)) for n in range(count)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    return any(writer.exitcode for writer in writers)


def endless(address, first):
    for number in itertools.count(first):
        add(address, number, size=500)
        print(number, flush=True)


if __name__ == "__main__":
    sys.exit({"race": race, "endless": endless}[sys.argv[2]](sys.argv[1], int(sys.argv[3])))

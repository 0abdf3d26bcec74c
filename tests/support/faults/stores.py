"""Scenarios of the commands that write to a store or to local files."""

import shutil
from pathlib import Path

from benchyard.model import runfile
from benchyard.model.run import Ref
from support.cli import benchyard
from support.data import make_run, results_text, sha, write_results
from support.faults.task import Task, scenario
from support.samples import history


def recording(world, address):
    world.store(address).add(make_run(0))
    flags = ["--commit", sha(1), "--commit-time", "2026-02-02", "--run-id", "1"]

    def effects():
        found = world.commits_in(address)
        assert sha(0) in found
        return found

    call = ["record", write_results({"a": 1}), "--store", address, *flags]
    return Task(call, effects, [sha(0), sha(1)])


@scenario("record")
def record_into_a_folder(world, number):
    return recording(world, f"store-{number}")


@scenario("record")
def record_into_s3(world, number):
    return recording(world, f"{world.bucket}/{number}")


@scenario("record")
def record_into_git(world, number):
    return recording(world, world.branch(number))


@scenario()
def the_root_action_on_a_push(world, number):
    event = world.project.push({"times": results_text({"a": 1})})
    call = world.job(event, "root", results="times", store=f"git:data-{number}")
    return Task(call, lambda: world.commits_in(world.branch(number)), [event.sha])


@scenario("import")
def import_into_git(world, number):
    Path("data.js").write_text(history("go", *((sha(n), [("B", 5, "ns/op")]) for n in range(3))))
    address = world.branch(number)
    call = ["import", "data.js", "--store", address]
    return Task(call, lambda: world.commits_in(address), [sha(n) for n in range(3)])


@scenario("copy")
def copy_to_s3(world, number):
    world.store("source").add_all(map(make_run, range(5)))
    address = f"{world.bucket}/{number}"
    call = ["copy", "source", address]
    return Task(call, lambda: world.commits_in(address), [sha(n) for n in range(5)])


@scenario("pack")
def pack(world, number):
    address = f"{world.bucket}/{number}"
    store = world.store(address)
    store.add_all(map(make_run, range(2)))
    benchyard("pack", "--store", address)
    store.add_all(map(make_run, range(2, 5)))
    before = set(store.backend.keys("packs/"))

    def effects():
        rows = benchyard("query", "SELECT value FROM measurements", "--store", address, "--json")
        assert sorted(row["value"] for row in rows.lines) == [1, 2, 3, 4, 5]
        return ["packed"] if set(store.backend.keys("packs/")) - before else []

    return Task(["pack", "--store", address], effects, ["packed"])


@scenario("prune")
def prune(world, number):
    address = f"{world.bucket}/{number}"
    store = world.store(address)
    pull = Ref("pull", "1")
    runs = [make_run(0, commit_time=1), *(make_run(n, commit_time=1, ref=pull) for n in (1, 2, 3))]
    store.add_all(runs)

    def effects():
        left = world.commits_in(address)
        assert sha(0) in left
        return [n for n in (1, 2, 3) if sha(n) not in left]

    return Task(["prune", "--store", address, "--yes"], effects, [1, 2, 3])


@scenario("run")
def run_file(world, number):
    world.fixture("repo")
    path = Path(f"run-{number}.jsonl")

    def effects():
        run = runfile.decode(path.read_text(), strict=True) if path.exists() else None
        return [item.name for item in run.measurements] if run else []

    call = ["run", "--command", f"cat {write_results({'a': 1, 'b': 2})}", "--output", str(path)]
    return Task(call, effects, ["a", "b"])


@scenario("init")
def init(world, number):
    world.fixture("repo")
    shutil.rmtree(".github", ignore_errors=True)

    def effects():
        paths = list(Path().glob(".github/workflows/*.yml"))
        assert all("OWNER/benchyard" in path.read_text() for path in paths)
        return [path.stem for path in paths]

    call = ["init", "--command", "true", "--forks"]
    return Task(call, effects, ["benchmarks", "benchmark-verdict"])


@scenario("dashboard")
def dashboard(world, number):
    address = f"{world.bucket}/{number}"
    world.store(address).add_all(map(make_run, range(3)))
    site = Path(f"site-{number}")

    def effects():
        if not (site / "index.html").exists() or not (site / "benchyard").exists():
            return []
        assert (site / "benchyard/data/home.js").read_text().endswith(");\n")
        return ["site"] * len((site / "benchyard/data/home.js").read_text().splitlines())

    return Task(["dashboard", "--store", address, "--out", str(site)], effects, ["site"])

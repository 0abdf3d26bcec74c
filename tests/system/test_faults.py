"""Every command that writes, under seeded faults. BENCHYARD_FAULT_SEED gives other ones.

A scenario sets a fresh task and says how to count its effects. No run may leave a damaged or a
second effect. One that reports success must leave them all, and so must a clean run afterwards.
"""

import base64
import json
import os
import random
import shutil
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from benchyard import cli
from benchyard.git.repository import Repository
from benchyard.model import runfile
from benchyard.model.run import Ref
from benchyard.store import open_store
from benchyard.store.testruns import TestStore
from support import onlyoffice
from support.cli import benchyard, with_defaults
from support.clickhouse import PASSWORD
from support.data import make_run, results_text, sha, write_results
from support.forking import PATIENCE, Forks
from support.front import Proxy
from support.github import Fault, token
from support.lnt import TOKEN as LNT_TOKEN
from support.lnt import lnt_server
from support.samples import history
from support.workflow_run import Run, junit

TASKS, FAULTED_RUNS = 6, 4
"""For each scenario, and for each task."""
SERVICE_FAULTS = ("drop", "5xx", "403", "429", "pages", "stall")
LOCAL_FAULTS = ("disk", "SIGINT", "SIGKILL")
READERS = {"read", "history", "plan", "query", "verify", "bisect"}
SECRETS = (
    *(token("write"), PASSWORD, LNT_TOKEN, onlyoffice.TOKEN, "not-a-real-secret"),
    base64.b64encode(f"x-access-token:{token('write')}".encode()).decode(),
)
SCENARIOS = {}


@dataclass
class Task:
    """`effects` lists what stands, and `wanted` what must in the end."""

    call: list | str
    effects: Callable[[], list]
    wanted: list
    code: int = 0
    admits: str = "\0"
    """With this in its output, a run that gives `code` does not claim all of its effects."""


def scenario(*commands):
    def register(function):
        SCENARIOS[function.__name__] = function, commands
        return function

    return register


class World:
    """Starts a server when a scenario first asks for it."""

    def __init__(self, request, stack):
        self.fixture, self.stack, self.servers = request.getfixturevalue, stack, []
        self.setenv = self.fixture("monkeypatch").setenv

    def serve(self, server):
        self.servers.append(server)
        return server

    @cached_property
    def github(self):
        return self.serve(self.fixture("github"))

    @cached_property
    def project(self):
        return self.github and self.fixture("project")

    @cached_property
    def bucket(self):
        address = self.fixture("bucket")
        proxy = self.stack.enter_context(Proxy(os.environ["AWS_ENDPOINT_URL"]))
        self.setenv("AWS_ENDPOINT_URL", self.serve(proxy).url)
        return address

    @cached_property
    def lnt(self):
        self.setenv("LNT_AUTH_TOKEN", LNT_TOKEN)
        real = self.stack.enter_context(lnt_server(self.fixture("tmp_path") / "lnt"))
        return self.serve(self.stack.enter_context(Proxy(real.url)))

    @cached_property
    def office(self):
        self.setenv("ONLYOFFICE_TOKEN", onlyoffice.TOKEN)
        return self.serve(self.stack.enter_context(onlyoffice.OnlyOffice()))

    @cached_property
    def clickhouse(self):
        return self.serve(self.fixture("clickhouse"))

    def branch(self, number):
        return f"git:{self.github.clone_url('write')}#data-{number}"

    def store(self, address):
        store = open_store(address, Repository(Path.cwd()))
        self.stack.enter_context(closing(store.backend))
        return store

    def commits_in(self, address):
        """Of every stored object, each of which must read whole."""
        store = self.stored(address)
        runs = store.listing()
        assert len(runs) == len(store.object_keys())
        return [run.commit for run in store.read(runs)]

    def stored(self, address):
        if address.startswith("git:"):  # which keeps the tip that it saw first
            return self.store(f"git:{self.github.origin.path}#{address.rpartition('#')[2]}")
        opened = vars(self).setdefault("opened", {})
        return opened.get(address) or opened.setdefault(address, self.store(address))

    def job(self, event, name, **inputs):
        self.project.start_job(event, self.fixture("monkeypatch"))
        for key, value in with_defaults(name, {"github_token": token("write"), **inputs}).items():
            self.setenv(f"INPUT_{key.upper().replace('-', '_')}", value)
        return name

    def posts(self, number, head):
        ours = (each for each in self.github.comments if each["login"] != "someone")
        comments = ["comment" for each in ours if each["number"] == number]
        return comments + ["check" for each in self.github.checks if each["head_sha"] == head]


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
    call = ["import", "data.js", "--store", address := world.branch(number)]
    return Task(call, lambda: world.commits_in(address), [sha(n) for n in range(3)])


@scenario("copy")
def copy_to_s3(world, number):
    world.store("source").add_all(map(make_run, range(5)))
    call = ["copy", "source", address := f"{world.bucket}/{number}"]
    return Task(call, lambda: world.commits_in(address), [sha(n) for n in range(5)])


@scenario("pack")
def pack(world, number):
    store = world.store(address := f"{world.bucket}/{number}")
    store.add_all(map(make_run, range(2))), benchyard("pack", "--store", address)
    store.add_all(map(make_run, range(2, 5)))
    before = set(store.backend.keys("packs/"))

    def effects():
        rows = benchyard("query", "SELECT value FROM measurements", "--store", address, "--json")
        assert sorted(row["value"] for row in rows.lines) == [1, 2, 3, 4, 5]
        return ["packed"] * bool(set(store.backend.keys("packs/")) - before)

    return Task(["pack", "--store", address], effects, ["packed"])


@scenario("prune")
def prune(world, number):
    store = world.store(address := f"{world.bucket}/{number}")
    pull = Ref("pull", "1")
    runs = [make_run(0, commit_time=1), *(make_run(n, commit_time=1, ref=pull) for n in (1, 2, 3))]
    store.add_all(runs)

    def effects():
        left = world.commits_in(address)
        assert sha(0) in left
        return [n for n in (1, 2, 3) if sha(n) not in left]

    return Task(["prune", "--store", address, "--yes"], effects, [1, 2, 3])


def pull_request(world, number, **more):
    if not number:
        world.main = world.project.push().sha
        runs = (make_run(n, {"a": 1 + n / 999}, commit=world.main) for n in range(8))
        world.store(str(world.project.folder / "store")).add_all(runs)
    event = world.project.propose(number=number + 1, **more)
    for _ in range(3):  # ours will be on a later page
        world.github.add_comment(number + 1, "words", "someone")
    return event, event.payload["pull_request"]["head"]


@scenario("compare")
def comment_on_a_regression(world, number):
    event, head = pull_request(world, number)
    call = world.job(event, "compare", results="results.json", base_results="base.json")
    write_results({"a": 1}, "base.json"), write_results({"a": 3})
    return Task(call, lambda: world.posts(number + 1, head["sha"]), ["comment"], 1, "::warning::c")


@scenario()
def report_for_a_fork(world, number):
    event, head = pull_request(world, number, source="stranger/widgets")
    fields = {"head_branch": head["ref"], "head_repository": head["repo"]}
    run = Run(world.github, head["sha"], event="pull_request", **fields)
    run.upload("benchyard-x", {"r": runfile.encode(make_run(9, {"a": 9}, commit=event.sha))})
    call = world.job(run.event(world.main), "report", store=world.project.folder / "store")
    return Task(call, lambda: world.posts(number + 1, head["sha"]), ["check", "comment"], 1)


@scenario("tests")
def reports_of_a_pull_request(world, number):
    event, head = pull_request(world, number)
    store = TestStore(world.store(address := f"{world.bucket}/{number}").backend)
    call = world.job(event, "tests", paths="r.xml", store=address)
    Path("r.xml").write_text(junit(a="pass", b="wrong"))

    def effects():
        cases = [case.name for run in store.read(store.listing()) for case in store.cases(run)]
        return cases + world.posts(number + 1, head["sha"])

    return Task(call, effects, ["a", "b", "check", "comment"], 1, "::warning::c")


@scenario("detect")
def open_an_issue(world, number):
    if not number:
        world.commits = [world.project.repo.commit() for _ in range(12)]
    store = world.store(str(world.project.folder / f"store-{number}"))
    for n, commit in enumerate(world.commits):
        values = {"a": 1 + (n > 5) + n % 2 / 100}
        store.add(make_run(n, values, commit=commit, suite=f"suite-{number}"))
    call = world.job(world.project.push(), "detect", store=store.address)
    return Task(call, lambda: ["issue"] * len(world.github.issues[number:]), ["issue"])


@scenario("dispatch")
def dispatch(world, number):
    call = world.job(world.project.push(), "dispatch", plan="plan", wait="0.2s", capacity=99)
    commits = [sha((number, n)) for n in range(3)]
    items = ({"commit": c, "machine": "box", "samples_have": 0, "samples_want": 1} for c in commits)
    Path("plan").write_text("".join(f"{json.dumps(item)}\n" for item in items))
    started = world.github.workflow_runs
    return Task(call, lambda: [run["inputs"]["commit"] for run in started[3 * number :]], commits)


@scenario("fetch")
def fetch(world, number):
    event = world.project.push()
    run = Run(world.github, event.sha)
    for n in range(3):
        run.upload(f"reports_{run.job(f'job {n}')}.zip", {"r.xml": junit(**{f"t{n}": "pass"})})
    call = world.job(event, "fetch", run_id=500, out="out")

    def effects():
        """What was not fetched whole must never pass for green."""
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("GITHUB_REPOSITORY")
            done = benchyard("tests", "out", "--json", code=None)
        assert done.code or done.json["passed"] == 3
        return [] if done.code else ["whole"]

    return Task(call, effects, ["whole"])


@scenario("shard", "run-shard", "collect")
def shards(world, number):
    """With --local, one process does what the three commands do."""
    store = TestStore(world.store(address := f"{world.bucket}/{number}").backend)
    world.fixture("repo")
    Path("r.xml").write_text(junit(a="pass"))
    script = 'sed s/=.a./=\\"t$BENCHYARD_SHARD_INDEX\\"/ r.xml > "$BENCHYARD_REPORTS/r.xml"'
    call = ["shard", "--local", "--shards", "2", "--files", "r.xml", "--command", script]

    def effects():
        return [case.name for run in store.read(store.listing()) for case in store.cases(run)]

    return Task([*call, "--store", address, "--run-id", "1"], effects, ["t0", "t1"])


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
    world.fixture("repo"), shutil.rmtree(".github", ignore_errors=True)

    def effects():
        paths = list(Path().glob(".github/workflows/*.yml"))
        assert all("OWNER/benchyard" in path.read_text() for path in paths)
        return [path.stem for path in paths]

    call = ["init", "--command", "true", "--forks"]
    return Task(call, effects, ["benchmarks", "benchmark-verdict"])


@scenario("dashboard")
def dashboard(world, number):
    world.store(address := f"{world.bucket}/{number}").add_all(map(make_run, range(3)))
    site = Path(f"site-{number}")

    def effects():
        if not (site / "index.html").exists() or not (site / "benchyard").exists():
            return []
        assert (site / "benchyard/data/home.js").read_text().endswith(");\n")
        return ["site"] * len((site / "benchyard/data/home.js").read_text().splitlines())

    return Task(["dashboard", "--store", address, "--out", str(site)], effects, ["site"])


def exporting(world, number, target, url, *flags):
    runs = (make_run(n, {"a": 1, "b": 2}, machine=f"box-{number}") for n in range(3))
    world.store(f"store-{number}").add_all(runs)
    return ["export", "--to", target, "--url", url, "--store", f"store-{number}", *flags]


@scenario("export")
def export_to_clickhouse(world, number):
    server, name = world.clickhouse, f"faults_{number}"
    call = exporting(world, number, "clickhouse", server.url, "--database", name)

    def effects():
        with server.lock:
            if not int(server.session.query(f"EXISTS {name}.measurements", "CSV").bytes()):
                return []
            sql = f"SELECT concat(run_id, name) FROM {name}.measurements"
            return server.session.query(sql, "TSV").bytes().decode().split()

    wanted = [f"run-{n}{name}" for n in range(3) for name in "ab"]
    return Task([*call, "--batch-size", "2"], effects, wanted)


@scenario("export")
def export_to_lnt(world, number):
    def get(path):
        with world.lnt.lock:
            return json.loads(
                world.lnt.answer("GET", f"/api/db_default/v4/nts/{path}", {}, None)[2]
            )

    def effects():
        machines = (m for m in get("machines")["machines"] if m["name"] == f"box-{number}")
        return [run["git_sha"] for m in machines for run in get(f"machines/{m['id']}")["runs"]]

    call = exporting(world, number, "lnt", world.lnt.url, "--order", "time")
    return Task(call, effects, [sha(n) for n in range(3)])


@scenario("export")
def export_to_onlyoffice(world, number):
    server, files = world.office, [write_results({"a": 1}, name) for name in ("a.json", "b.json")]
    flags = ("--folder-id", "1", "--machine", "m", "--time", "2026-01-01", "--version", str(number))

    def effects():
        folders = [folder["id"] for folder in server.folders[number:]]
        return ["folder"] * len(folders) + [name for at, name, _ in server.files if at in folders]

    call = exporting(world, number, "onlyoffice", server.url, *files, *flags)
    return Task(call, effects, ["folder", *files])


@scenario("export")
def export_to_s3(world, number):
    url = f"{world.bucket}/{number}"
    flags = ("--collection", "c", "--run-id", "1")

    def effects():
        if not list(world.stored(url).backend.keys("c/")):
            return []
        read = benchyard("export", "--to", "s3", "--url", url, "--read", "--json", *flags)
        return [line["name"] for line in read.lines]

    call = exporting(world, number, "s3", url, write_results({"a": 1, "b": 2}), *flags)
    return Task(call, effects, ["a", "b"])


def service_fault(kind, requests, dice):
    """Some last longer than any client tries."""
    where = {"skips": dice.randrange(max(requests, 1)), "times": dice.choice((1, 1, 2, 99))}
    if kind == "stall":
        where["times"] = 1
        return Fault("", after=dice.random() < 0.5, stalls=PATIENCE * 1.2, **where)
    if kind == "5xx":
        return Fault("", dice.choice((500, 502, 503, 504)), after=dice.random() < 0.5, **where)
    if kind == "drop":
        return Fault("", drops=True, **where)
    return Fault("", int(kind), headers={"Retry-After": "1"} if kind == "429" else {}, **where)


def harm_of(kind, world, usual, dice):
    """Sets the servers' part, and returns the fork's. `usual` is what a clean run does."""
    acts, requests = usual
    if kind == "disk":
        return {"disk": int(2 ** dice.uniform(0, 13)) - 1}
    if kind.startswith("SIG"):
        moment = {"at": dice.randint(1, acts), "delay": dice.choice((0, 0, dice.uniform(0, 0.02)))}
        return {"signal": getattr(signal, kind), **moment}
    if kind == "pages":
        size = dice.randint(1, 2)
        for server in world.servers:
            server.page_size = size
        return {"page_size": size}
    server = dice.choices(world.servers, requests)[0]
    server.faults.append(service_fault(kind, requests[world.servers.index(server)], dice))
    return {"impatient": kind == "stall"}


@pytest.fixture(scope="module")
def forks():
    with Forks() as running:
        yield running


@pytest.mark.parametrize("name", SCENARIOS)
def test_nothing_is_lost_doubled_or_told(name, forks, request):
    dice = random.Random(f"{name} {os.environ.get('BENCHYARD_FAULT_SEED', '')}")
    hurt = Counter()

    def attempt(task, kind=None):
        harm = harm_of(kind, world, usual, dice) if kind else {}
        story = f"{kind} {harm} {[server.faults for server in world.servers]}"
        before = [len(server.requests) for server in world.servers]
        code, said, acts = forks.run(task.call, **harm)
        requests = [len(s.requests) - n for s, n in zip(world.servers, before, strict=True)]
        for server in world.servers:
            server.faults, server.page_size = [], None
        story = f"{story}: exit {code}\n{said}"
        shown = "\n".join(x for x in said.splitlines() if not x.startswith("::add-mask::"))
        assert "Traceback" not in said and not any(secret in shown for secret in SECRETS), story
        effects, wanted = Counter(task.effects()), Counter(task.wanted)
        assert effects <= wanted, story
        has_erred = "::error::cannot" in said or task.admits in said
        if not kind or kind == "pages" or (code == task.code and not (task.code and has_erred)):
            assert (code, effects) == (task.code, wanted), story
        else:
            assert code in (1, 2, 3, 130, -signal.SIGINT, -signal.SIGKILL), story
            assert code < 0 or "error" in said or task.admits in said, story
            hurt[kind] += 1
        return acts, requests

    with ExitStack() as stack:
        world = World(request, stack)
        usual = attempt(SCENARIOS[name][0](world, 0))
        kinds = [*LOCAL_FAULTS, *(SERVICE_FAULTS if world.servers else ())]
        due = (kinds * TASKS * FAULTED_RUNS)[: TASKS * FAULTED_RUNS]
        dice.shuffle(due)
        for number in range(1, TASKS + 1):
            task = SCENARIOS[name][0](world, number)
            for kind in (*(due.pop() for _ in range(FAULTED_RUNS)), None):
                attempt(task, kind)
    assert hurt, "no fault reached the command"


def test_the_suite_covers_every_command_that_writes():
    covered = {command for _, commands in SCENARIOS.values() for command in commands}
    assert covered == set(cli.COMMANDS) - READERS
    assert len(SCENARIOS) * TASKS * FAULTED_RUNS >= 500

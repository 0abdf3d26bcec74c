"""What was released keeps working, and what it stored opens."""

import dataclasses
import gzip
import inspect
import json
import os
import re
import shlex
import zipfile
from pathlib import Path

import pytest
import yaml

from benchyard import api, cli, errors
from benchyard.model import runfile, shards, testfile
from benchyard.model.tables import TABLES
from support import FIXTURES, ROOT
from support.cli import benchyard
from support.data import results_text, write_results
from support.github import token
from support.samples import history
from support.workflow_run import Run, junit

SURFACE = FIXTURES / "surface.txt"
STORES = sorted(FIXTURES.glob("store-*.zip"))


def holds(found, promised):
    """Fields may have been added."""
    if isinstance(promised, dict):
        return all(key in found and holds(found[key], x) for key, x in promised.items())
    if isinstance(promised, list):
        return len(found) == len(promised) and all(map(holds, found, promised))
    return found == (pytest.approx(promised) if isinstance(promised, float) else promised)


def unpack(store, folder="."):
    with zipfile.ZipFile(store) as archive:
        archive.extractall(folder)


@pytest.mark.parametrize("store", STORES, ids=lambda path: path.stem)
@pytest.mark.parametrize("packs", ["with packs", "without"])
def test_a_released_store_gives_the_same_answers(store, packs):
    """The CLI wrote each store and its answers. Never rewrite one: add another.

    The questions build on each other: some record a run, and the next asks if its series went on.
    """
    unpack(store)
    if packs == "without":
        for path in Path(".benchyard/packs").rglob("*.parquet"):
            path.unlink()
    questions = store.with_suffix(".jsonl").read_text("utf-8").splitlines()
    for asked in map(json.loads, questions):
        found = benchyard(asked["call"][0], "--json", *asked["call"][1:], code=asked["code"]).lines
        assert holds(found, asked["lines"]), asked["call"]
    assert len(questions) > 10


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("store", STORES, ids=lambda path: path.stem)
def test_a_released_store_opens_whole(store):
    """Every field is read, also one that no answer shows, such as a run's warnings."""
    unpack(store)
    objects = sorted(Path(".benchyard").glob("runs/**/*.gz"))
    summaries = sorted(Path(".benchyard").glob("tests/**/*.gz"))
    assert objects and summaries
    for path in objects:
        text = gzip.decompress(path.read_bytes()).decode()
        again = runfile.encode(runfile.decode(text, strict=True)).decode()
        assert holds(rows_of(again), rows_of(text)), path
    for path in summaries:
        rows = rows_of(gzip.decompress(path.read_bytes()).decode())
        again = "".join(testfile.encode_summary(testfile.decode_summary(rows)))
        assert holds(rows_of(again), rows), path
    for path in Path(".benchyard").glob("shards/**/*.zip"):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(shards.RESULT_FILE)]
            for data in map(archive.read, names):
                again = shards.encode(shards.decode_result(data))
                assert holds(json.loads(again), json.loads(data)), path


def declared():
    for path in (ROOT / "action.yml", *ROOT.glob("actions/**/action.yml")):
        spec, name = yaml.safe_load(path.read_text()), path.parent.relative_to(ROOT).as_posix()
        for key, about in spec["inputs"].items():
            yield f"action {name} input {key} {about.get('default', '')}".strip()
        yield from (f"action {name} output {key}" for key in spec["outputs"])
    for path in ROOT.glob(".github/workflows/*.yml"):
        call = yaml.safe_load(path.read_text())[True].get("workflow_call") or {}
        for kind, key, about in ((part, *pair) for part in call for pair in call[part].items()):
            details = (about.get("type"), about.get("default"), about.get("required") and "needed")
            yield " ".join(map(str, ("workflow", path.name, kind, key, *filter(None, details))))
    for command in cli.COMMANDS:
        listed = re.findall(r"^  (-\S.*?)(?:  |$)", benchyard(command, "--help").out, re.MULTILINE)
        yield from (f"flag {command} {x}" for x in re.findall(r"(?<!\S)-[\w-]+", " ".join(listed)))
    yield from (f"exit {name} {x}" for name, x in vars(errors).items() if isinstance(x, int))
    for table, columns in TABLES.items():
        yield from (f"view {table} {name} {kind}" for name, kind in columns.items())
    yield from (f"python {name}" for name in api.__all__)
    public = [(name, getattr(api, name)) for name in api.__all__]
    for name, kind in public:
        if dataclasses.is_dataclass(kind):
            yield from (f"python {name} field {each.name}" for each in dataclasses.fields(kind))
    for name, function in (*public, *vars(api.Results).items()):
        if inspect.isfunction(function) and not re.match("_[a-z]", name):
            for place, each in enumerate(inspect.signature(function).parameters.values()):
                if each.kind is each.KEYWORD_ONLY:
                    yield f"python {name} keyword {each.name}"
                else:
                    yield f"python {name} parameter {place} {each.name}"


def fields_of(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from fields_of(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields_of(inner, f"{path}[]")


def printed(project, github, monkeypatch):
    """The JSON fields of one real call of each command, and of each of its other forms."""
    unpack(FIXTURES / "store-1.zip")
    unpack(FIXTURES / "store-2.zip", "second")
    stored, second = Path(".benchyard").absolute(), Path("second").absolute()
    (counted,) = second.glob(".benchyard/runs/cli/box/pull/**/*.gz")
    *_, disturbed = sorted(second.glob(".benchyard/runs/gpu/**/*.gz"))
    commits = [project.push({"times": results_text({"a": 1 + n // 2})}).sha for n in range(4)]
    run = Run(github, commits[-1])
    run.upload(f"r_{run.job('unit')}.zip", {"r.xml": junit(a="pass")})
    monkeypatch.chdir(project.repo.path)
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api")
    item = {"commit": commits[0], "machine": "box", "samples_have": 0, "samples_want": 1}
    Path("plan").write_text(json.dumps(item))
    Path("data.js").write_text(history("go", (commits[0], [("B", 5, "ns/op")])))
    creep = [[100 + number] for number in range(20)]
    Path("series").write_text(json.dumps({"id": 1, "better": "lower", "points": creep}))
    Path("heads").write_text(json.dumps({"id": 1, "better": "lower", "base": creep, "head": [1]}))
    for side, lost, gained in (("a", "pass", "wrong"), ("b", "wrong", "pass")):
        Path(side).mkdir()
        Path(side, "r.xml").write_text(junit(t=lost, u=gained))
    tally = json.dumps({"num_green": 50, "num_red": 0})  # as PyTorch repeats a disabled test
    repeated = f"<testcase name='t'><skipped message='{tally}'/></testcase>"
    Path("repeats.xml").write_text(f"<testsuite>{repeated}</testsuite>")
    for number in range(24):  # a step, with no run of the commits around it
        commit = project.repo.commit()
        if number not in (11, 12):
            values = {"a": 1 + number // 12 + number % 3 / 1000}
            benchyard("record", write_results(values), "--commit", commit, "--store", "gap")
    new = f"--store {second}/.benchyard"
    old, there = f"--store {stored} --suite Größe/1", "--repository acme/widgets"
    for call in (
        "init --command true",
        "init --command cat<times --check --force",
        "run --command cat<times",
        f"run --command cat<times --against {commits[0]} --rounds 6",
        "read times",
        f"read {disturbed}",
        "record times",
        f"compare times {write_results({'a': 9})}",
        f"compare {counted} {disturbed} {new}",
        "compare --series heads",
        f"history {old} --machine box",
        f"history {new} --suite gpu --machine 'NVIDIA H100'",
        "plan --last 2 --machine box --allow-missing-machine",
        f"dispatch plan --dry-run {there}",
        f"detect {old}",
        "detect --store gap",
        "detect --series series",
        f"record times --commit {commits[0]} --store released",
        f"record times --commit {commits[1]} --store released",
        f"since {commits[0]} --store released",
        f"bisect {commits[0]} main --command cat<times",
        f"fetch --run-id 500 {there}",
        "tests a b --baseline a --candidate b",
        f"tests --history --store {stored} --suite unit",
        f"tests --issues --store {stored} --suite unit {there}",
        "tests repeats.xml",
        "shard --files times --shards 1 --command true",
        "run-shard tests-1",
        "collect",
        "shard --local --profile --shards 1 --split each --items a --command true",
        f"collect sharded {new} --profile",
        "dashboard",
        "query 'FROM runs'",
        "export --to lnt --url http://127.0.0.1:9 --order time",
        "import data.js",
        "verify",
        "copy .benchyard other",
        "pack",
        f"prune --store {stored} --older-than 1d",
    ):
        command, *flags = shlex.split(call)
        done = benchyard(command, "--json", *flags, code=None)
        assert done.lines, f"{call}: {done.err}"
        yield from (field for line in done.lines for field in fields_of(line, f"json {command}"))


@pytest.mark.usefixtures("impatient")
def test_nothing_public_is_removed(project, github, monkeypatch):
    monkeypatch.setenv("LNT_AUTH_TOKEN", "any")
    now = {*declared(), *printed(project, github, monkeypatch)}
    assert {x.split()[1].partition(".")[0] for x in now if x[:5] == "json "} == set(cli.COMMANDS)
    promised = set(SURFACE.read_text("utf-8").splitlines())
    assert sorted(promised - now) == [], "these were released, and must keep working"
    if os.environ.get("BENCHYARD_PROMISE"):
        SURFACE.write_text("".join(f"{line}\n" for line in sorted(now)), "utf-8")
    else:
        assert sorted(now - promised) == [], "to promise these, run with BENCHYARD_PROMISE=1"

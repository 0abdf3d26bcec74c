"""The run file and the keys, which later releases must still open."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from benchyard.model import runfile
from benchyard.model.measurement import Problem
from benchyard.model.run import Hardware, Ref, Round
from benchyard.store import keys
from support import ROOT
from support.cli import benchyard
from support.data import make_run, measurements

FULL = make_run(
    values={"a\n\u2028é": 1.5, "b": 0},
    outcome="partial",
    ref=Ref("pull", "7"),
    hardware=Hardware("Some CPU", 4, 2**34, "Linux 6", "x64"),
    job="1-1-abc",
    url="https://example.invalid/run",
    problems=(Problem("signal", "c", "it was killed"),),
    warnings=("mind this",),
    against="f" * 40,
    rounds=(Round(measurements({"b": 1}), measurements({"b": 2})),) * 2,
)
names = st.text(min_size=1, max_size=12) | st.sampled_from(
    ["..", ".git", "con", "NUL.txt", "A@b/c"]
)


def test_a_run_comes_back_whole():
    assert runfile.decode(runfile.encode(FULL).decode(), strict=True) == FULL


def test_rows_are_flat_and_hold_to_the_published_schema():
    schema = json.loads((ROOT / "src/benchyard/model/schemas/run.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    for row in map(json.loads, runfile.encode(FULL).splitlines()):
        Draft202012Validator(schema).validate(row)
        assert not any(isinstance(value, dict) for value in row.values())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.rsplit("\n", 2)[0], "cut off"),
        (lambda text: text[:-9], "cut off"),
        (lambda text: text + text, "joined to another"),
        (lambda text: text.replace('"benchyard":1', '"benchyard":2'), "upgrade benchyard"),
        (lambda text: text.replace('"value":1.5', '"value":"1.5"'), "line 2: value"),
        (lambda text: text.replace('"value":1.5', '"value":NaN'), "line 2"),
        (lambda text: text.replace(FULL.commit, "../../x"), "commit"),
    ],
)
def test_a_damaged_run_file_is_refused(damage, cause):
    Path("run.jsonl").write_text(damage(runfile.encode(FULL).decode()))
    assert cause in benchyard("read", "run.jsonl", code=2).err


@given(names, names, names, names)
def test_a_key_is_reversible_and_legal_on_every_file_system(suite, machine, run_id, branch):
    run = make_run(suite=suite, machine=machine, id=run_id, ref=Ref("branch", branch))
    key = keys.key_of(run)
    listed = keys.parse_key(key)
    assert (listed.suite, listed.machine, listed.id, listed.ref) == (
        suite,
        machine,
        run_id,
        run.ref,
    )
    assert (listed.commit, listed.commit_time) == (run.commit, run.commit_time)
    assert key.startswith(keys.prefix_of(suite, machine, "branch"))
    for part in key.split("/"):
        assert re.fullmatch(r"[a-z0-9_.!~@,-]{1,255}", part)
        assert not re.match(r"\.|(con|nul)(\.|$)", part) and not part.endswith(".")


def test_long_names_fold_into_folders():
    run = replace(FULL, suite="É" * 60)
    assert max(map(len, keys.key_of(run).split("/"))) <= 255
    assert keys.parse_key(keys.key_of(run)).suite == run.suite

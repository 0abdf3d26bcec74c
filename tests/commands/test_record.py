"""Naming a run, each back end's own ways to fail, and the git branch from inside a job."""

from pathlib import Path

import pytest

from support.cli import action, benchyard
from support.data import sha, write_results
from support.github import Fault, token
from support.recording import NAMING, history, record, rescued


def test_order_follows_parents_when_commit_times_lie(repo, project, monkeypatch):
    for value, time in enumerate((1_800_000_300, 1_800_000_100, 1_800_000_200)):
        repo.commit(time=time)
        record(value=value)
    assert history() == [0, 1, 2]
    repo.git("clone", "--quiet", "--depth=1", repo.path.as_uri(), "../shallow")
    monkeypatch.chdir("../shallow")
    assert history("--store", repo.path / ".benchyard") == [0, 1, 2]


def test_only_the_default_branch_and_listed_ones_make_history(repo):
    record(value=1)
    for value, branch in enumerate(("topic", "release/1", "refs/tags/v1", "refs/pull/3/merge"), 2):
        repo.commit()
        record("--branch", branch, value=value)
    assert history() == [1]
    assert history("--branch", "topic") == [2]
    repo.write({"benchyard.toml": 'branches = ["release/*"]'})
    assert history() == [1, 3]


def test_commit_ids_as_people_type_them(repo):
    assert repo.head in record("--commit", repo.head[:9].upper()).json["key"]
    assert "--commit-time" in record("--commit", sha(1), code=2).err
    assert "give all 40 digits" in record("--commit", "abcdef1", code=2).err


def test_outside_a_checkout_the_commit_must_be_named():
    assert "--commit and --commit-time" in record(code=2).err


def test_a_harness_failure_is_stored_and_red():
    Path("r.json").write_text('[{"name": "a", "value": 1}, {"name": "b", "value": null}]')
    assert "_partial_" in benchyard("record", "r.json", *NAMING, "--json", code=1).json["key"]
    assert history() == [1]


def test_many_samples_are_thinned_but_keep_their_median_and_range():
    Path("r.json").write_text(f'[{{"name": "a", "samples": {list(range(1001))}}}]')
    benchyard("record", "r.json", *NAMING)
    line = benchyard("history", "--json").json
    assert (line["value"], len(line["samples"]), line["samples"][-1]) == (500, 256, 1000)


def test_run_files_of_one_commit_merge(repo):
    for name in "ab":
        write_results({name: 1}, f"{name}.json")
        benchyard("run", "--command", f"cat {name}.json", "--output", f"../runs/{name}")
    assert benchyard("record", "../runs", "--json").json["measurements"] == 2
    repo.commit()
    benchyard("run", "--command", "cat a.json", "--output", "../runs/c")
    assert "differ in their commit" in benchyard("record", "../runs", code=2).err


def test_a_folder_that_cannot_be_written_loses_nothing():
    Path("file").touch()
    failed = record("--store", "file/store", *NAMING, value=7, code=3)
    assert rescued(failed, store="store") == [7]


def test_a_token_that_cannot_push_loses_nothing_and_is_not_shown(github):
    failed = record("--store", f"git:{github.clone_url('read')}#data", *NAMING, value=7, code=3)
    assert "contents: write" in failed.err and token("read") not in failed.err
    assert rescued(failed, store=f"git:{github.clone_url('write')}#data") == [7]


@pytest.mark.parametrize("address", ["s3://", "s3:bucket", "https://x/y", "git:", "git:a..b"])
def test_a_malformed_address(repo, address):
    assert "store" in record("--store", address, code=2).err


@pytest.mark.parametrize("after", [False, True], ids=["lost request", "lost reply"])
def test_a_push_that_fails_once_lands_once(github, after):
    store = f"git:{github.clone_url('write')}#data"
    github.faults.append(Fault("POST .*receive-pack", after=after))
    assert record("--store", store, *NAMING).json["new"]
    assert github.faults[0].times == 0
    assert github.origin.git("rev-list", "--count", "data") == "1"


def test_a_protected_branch_is_not_retried_for_ever(github):
    hook = github.origin.path / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    failed = record("--store", f"git:{github.clone_url('write')}#data", *NAMING, code=3)
    assert "neither protected" in failed.err


@pytest.mark.parametrize(
    ("persisted", "given"),
    [(None, "write"), ("write", "write"), ("write", None), ("read", "write")],
)
def test_from_a_shallow_checkout_with_either_credential(project, monkeypatch, persisted, given):
    project.push()
    event = project.push({"file": "text"})
    checkout = project.start_job(event, monkeypatch, persist=persisted)
    results = write_results({"a": 1})
    before = checkout.snapshot()
    step = action("record", results=results, github_token=token(given) if given else "")
    assert checkout.snapshot() == before
    origin = project.github.origin
    assert origin.git("ls-tree", "-r", "--name-only", "benchyard-data") == step.outputs["key"]
    assert event.sha in step.outputs["key"]
    assert origin.git("rev-list", "--count", "benchyard-data") == "1"
    origin.git("fsck", "--strict")
    assert token("write") not in step.out.replace(f"::add-mask::{token('write')}", "")


def test_a_pull_request_cannot_claim_the_default_branch(project, monkeypatch):
    project.push()
    project.start_job(project.propose(), monkeypatch)
    inputs = {"results": write_results({"a": 1}), "github_token": token("write"), "branch": "main"}
    assert "/pull/" in action("record", **inputs).outputs["key"]


def test_a_full_ref_stays_out_of_clones(repo):
    record("--store", "git:refs/benchyard/data")
    assert repo.git("branch", "--format=%(refname:short)") == "main"
    assert history("--store", "git:refs/benchyard/data") == [1]


def test_recording_fetches_no_stored_run(github):
    store = f"git:{github.clone_url('write')}#data"
    sent = []
    for number in range(3):
        values = {sha((number, n)): n for n in range(3000)}
        github.sent = 0
        benchyard("record", write_results(values), "--store", store, *NAMING)
        sent.append(github.sent)
    one_run = benchyard("verify", "--store", store, "--json").json["bytes"] / 3
    assert max(sent) < one_run / 4


@pytest.mark.parametrize("address", ["git:main", "git@example.invalid:data#b", "../data.git"])
def test_an_address_that_would_put_results_in_the_wrong_place(repo, address):
    write_results({"a": 1})
    before = repo.snapshot()
    assert "git:" in record("--store", address, code=2).err
    assert repo.snapshot() == before


def test_copy_names_a_damaged_run_and_a_folder_that_is_no_store(repo):
    Path(".benchyard", record().json["key"]).write_bytes(b"\x1f\x8b\x08")
    record(value=2)
    copied = benchyard("copy", ".benchyard", "../copy", "--json", code=1).json
    assert (copied["copied"], len(copied["damaged"])) == (1, 1)
    assert "holds no runs" in benchyard("copy", ".benchyard/runs", "../copy", code=2).err

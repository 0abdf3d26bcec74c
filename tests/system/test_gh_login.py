"""On a laptop, the token comes from the real `gh`, which reads it from a file of the test's."""

import json
import os
from pathlib import Path

import pytest

from benchyard.services.github.login import host_of, token_from_gh
from support.cli import action, benchyard
from support.data import sha
from support.github import REPOSITORY, token
from support.programs import need
from support.workflow_run import Run, junit

FETCH = ("fetch", "--repository", REPOSITORY, "--run-id", 500)


@pytest.fixture
def log_in(tmp_path, monkeypatch):
    """Lets benchyard find gh, and gives a function that sets gh's token for each host."""
    folder = tmp_path / "gh"
    folder.mkdir()
    need("gh")
    monkeypatch.delenv("GH_PATH")
    for name, value in {
        "GH_CONFIG_DIR": folder,
        "XDG_STATE_HOME": folder,
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-keyring",
        "GH_TELEMETRY": "0",
        "GH_NO_UPDATE_NOTIFIER": "1",
    }.items():
        monkeypatch.setenv(name, str(value))
    # Without the version, gh would ask each host who the user is, to upgrade its files.
    (folder / "config.yml").write_text('version: "1"\n')

    def write(tokens):
        hosts = {host: {"user": "me", "oauth_token": each} for host, each in tokens.items()}
        (folder / "hosts.yml").write_text(json.dumps(hosts))

    return write


@pytest.fixture
def host(github, monkeypatch):
    """The name of the stand-in GitHub, which has a run to fetch."""
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/api")
    Run(github, sha(1)).upload("reports", {"r.xml": junit(a="pass")})
    return github.url.removeprefix("http://")


def test_the_login_is_used_and_not_shown_or_passed_on(log_in, host):
    log_in({"github.com": "another-hosts-token", host: token("write")})
    done = benchyard(*FETCH)
    assert "1 artifact" in done.out and token("write") not in done.out + done.err
    assert token("write") not in os.environ.values()


def test_no_host_gets_anothers_token(log_in, host, github):
    log_in({"github.com": token("write")})
    said = benchyard(*FETCH, code=2).err
    assert "set GITHUB_TOKEN" in said and f"gh auth login --hostname {host}" in said
    assert github.requests == []


def test_each_kind_of_server_is_known_to_gh_by_its_name(log_in):
    log_in({"github.com": "public", "acme.ghe.com": "cloud", "api.acme.example": "server"})
    urls = ("api.github.com", "api.acme.ghe.com", "API.acme.example/api/v3")
    found = [token_from_gh(host_of(f"https://{url}")) for url in urls]
    assert found == ["public", "cloud", "server"]


def test_a_job_never_takes_the_login_of_its_machine(log_in, host, monkeypatch):
    log_in({host: token("write")})
    monkeypatch.setenv("GITHUB_REPOSITORY", REPOSITORY)
    assert "set GITHUB_TOKEN" in action("fetch", 2, run_id=500).out
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert "gh auth" not in benchyard(*FETCH, code=2).err


def test_gh_is_asked_only_for_a_token_that_is_needed_and_missing(host, tmp_path, monkeypatch):
    assert "gh auth login" in benchyard(*FETCH, code=2).err  # no test finds a gh unasked
    wrapper = tmp_path / "wrapper"
    wrapper.write_text("#!/bin/sh\ntouch asked; echo Welcome; echo hush\n")
    wrapper.chmod(0o755)
    monkeypatch.setenv("GH_PATH", str(wrapper))
    benchyard("shard", "--command", "true")
    monkeypatch.setenv("GITHUB_TOKEN", token("write"))
    benchyard(*FETCH)
    assert not Path("asked").exists()

    monkeypatch.setenv("GITHUB_TOKEN", "")
    assert "hush" not in benchyard(*FETCH, code=2).err and Path("asked").exists()

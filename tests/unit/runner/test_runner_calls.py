"""Finding a runner in a script, and taking its command line apart."""

import json
import shlex
from pathlib import Path

import pytest

from benchyard.runner.shards import go_command
from benchyard.runner.shards.flags import without
from benchyard.runner.shards.recognising import runner_calls, split_of

SCRIPTS = {
    "test": "tsc && cross-env CI=1 jest --ci",
    "unit": "vitest run",
    "types": "jest && tsd",
    "both": "jest && vitest run",
}


@pytest.mark.parametrize(
    ("script", "split"),
    [
        ("ctest --test-dir build -j4", "ctest"),
        ("cmake --build build\ncd build && /usr/bin/ctest  # all; of them", "ctest"),
        ("CGO_ENABLED=0 go test $(go list ./... | grep -v e2e) 2>&1 | tee log", "go"),
        ("go vet ./... && go test \\\n -run 'A|B;' ./...", "go"),
        ("cargo +nightly nextest run -E 'test(a) & not test(b)'", "nextest"),
        ("xvfb-run -a npx --no-install jest", "jest"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("pnpm exec vitest run", "vitest"),
        ("cd web && npm ci && npm test", "jest"),
        ("cd 'web'; yarn unit", "vitest"),
        ("cd web && npm run types", "variables"),
        ("cd web && npm run both", "variables"),
        ("cd web && npm test --workspaces", "variables"),
        ("cd web && pnpm -r test", "variables"),
        ("cd web && npm test -- -w 2", "jest"),
        ("npm test", "variables"),
        ("mkdir out && go test ./...", "variables"),
        ("make test && ctest", "variables"),
        ("go test ./a && go test -race ./b", "variables"),
        ("go test -json ./... | tparse", "variables"),
        ("go test -bench . ./...", "variables"),
        ("docker run image ctest", "variables"),
        ("echo 'go test' && echo go test", "variables"),
        ("npx vitest bench", "variables"),
        ("npx jest --shard=$((BENCHYARD_SHARD_INDEX + 1))/$BENCHYARD_SHARD_COUNT", "variables"),
        ("it's not closed", "variables"),
        ("A=1", "variables"),
        ("", "variables"),
    ],
)
def test_auto(script, split):
    Path("web").mkdir()
    Path("web/package.json").write_text(json.dumps({"scripts": SCRIPTS}))
    assert split_of(script, Path.cwd()) == split


@pytest.mark.parametrize(
    ("script", "needs_dashes"),
    [("npm test", True), ("npm test -- -i", False), ("pnpm test", False)],
)
def test_only_npm_needs_dashes(script, needs_dashes):
    Path("package.json").write_text(json.dumps({"scripts": SCRIPTS}))
    (call,) = runner_calls(f"A='x y' {script}", Path.cwd())
    assert (call.start, call.needs_dashes) == (8, needs_dashes)


def test_a_go_command_is_read_as_go_reads_it():
    words = shlex.split(
        "go test -tags a,b --race ./x ./y/... -run=Z -update now -count 2 -args -v 1"
    )
    command = go_command.parse(words, ["-skip=Slow", "-count=1"])
    assert command.packages == ["./x", "./y/..."]
    assert command.all_but(["run"]) == ["-tags=a,b", "-race", "-count=2"]
    assert command.for_binaries == ["-update", "now", "-args", "-v", "1"]
    assert list(map(command.value, ("skip", "count", "race", "exec"))) == ["Slow", "2", "", None]


def test_flags_go_with_their_values():
    words = ["-j", "4", "-j4", "--retries=2", "--retries", "3", "--ff", "-p", "j", "--release"]
    assert without(words, ["--ff"], ["-j", "--retries"]) == ["-p", "j", "--release"]

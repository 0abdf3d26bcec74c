"""What our hooks give to versions and calls of harnesses that no other test runs."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from benchyard.runner.instruments.go import with_room_for_our_timer
from benchyard.runner.instruments.probe import write_script
from benchyard.runner.pacing import INJECTED
from support.programs import need
from support.runners import write

OURS = "--sample-size=10 --noplot"


def said_by(*command, **variables):
    return subprocess.check_output(command, env={**os.environ, **variables}, text=True).strip()


@pytest.mark.parametrize(
    ("given", "wrapper", "expected"),
    [
        ("--color never --bench", "", f"--color never --bench {OURS} ^a$"),
        # Criterion refuses a second filter, one flag twice, and a number of samples with --quick.
        ("--verbose group --bench", "", f"--verbose group --bench {OURS}"),
        ("-n --bench", "", "--noplot --bench --sample-size=10 ^a$"),
        ("--quick --bench", "", "--quick --bench ^a$"),
        # In this format it does not say which benchmark it tests, which a count must know.
        ("--output-format bencher --bench", "", f"--output-format bencher --bench {OURS} ^a$"),
        ("--output-format bencher --bench", "env", f"--output-format criterion --bench {OURS} ^a$"),
        ("--output-format=bencher --bench", "env", f"--output-format=criterion --bench {OURS} ^a$"),
    ],
)
def test_criterion_gets_only_flags_that_go_with_the_users(tmp_path, given, wrapper, expected):
    program = write_script(tmp_path / "bench", "# Criterion.rs", 'echo "$@"')
    said = said_by(
        *("sh", INJECTED / "criterion_rounds.sh", program, *given.split()),
        BENCHYARD_SEEN=str(tmp_path / "seen-"),
        BENCHYARD_CRITERION_FLAGS=OURS,
        BENCHYARD_CRITERION_FILTER="^a$",
        BENCHYARD_CRITERION_WRAPPER=wrapper,
    )
    assert said == expected


@pytest.mark.parametrize(
    ("version", "wanted", "other"),
    [
        ("4.1.12", "sort few (3) now", "sort few (3) later"),
        ("5.1.2", "sort > few (3)", "sort > many"),
    ],
)
def test_vitest_gets_a_pattern_for_the_names_that_it_matches(version, wanted, other):
    """Up to version 4 those are the benchmarks' names, and then the names of their tests."""
    write(
        {
            "node_modules/vitest/package.json": json.dumps({"name": "vitest", "version": version}),
            "node_modules/vitest/vitest.mjs": "console.log(process.argv.at(-1))",
            "only.json": json.dumps(["a.bench.js > sort > few (3) > now"]),
        }
    )
    hook = ("--require", INJECTED / "vitest_rounds.cjs")
    vitest = Path("node_modules/vitest/vitest.mjs").resolve()
    flag = said_by(need("node"), *hook, vitest, BENCHYARD_ONLY="only.json")
    pattern = flag.removeprefix("--testNamePattern=")
    assert re.search(pattern, wanted) and not re.search(pattern, other)


def test_gos_timer_starts_a_loop_with_no_count_of_iterations():
    """Go 1.24.1 has 1 there, which would be taken for all that the loop runs."""
    timer = "".join(f"func (b *B) {verb}Timer() {{\n}}\n" for verb in ("Start", "Stop", "Reset"))
    patched = with_room_for_our_timer(f"{timer}\t\tb.loopN = 1\n\t\tb.ResetTimer()\n")
    assert patched.endswith("\tb.N = 0; b.ResetTimer(); b.N = 1\n")
    assert with_room_for_our_timer(timer.replace("Stop", "Halt")) is None

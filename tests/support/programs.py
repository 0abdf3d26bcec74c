"""Outside programs and data: absent ones skip a test, except in CI."""

import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from support import FIXTURES, ROOT
from support.tiers import refuse_in_lower_tiers


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need(program):
    """The program's path."""
    refuse_in_lower_tiers(program)
    return shutil.which(program) or missing(f"{program} is not installed; run scripts/test")


def installed(path):
    """What scripts/test has put into .tools."""
    refuse_in_lower_tiers(path)
    found = ROOT / ".tools" / path
    return found if found.exists() else missing(f"{found} is not installed; run scripts/test")


def link_node_packages():
    """Gives the working folder jest and vitest."""
    need("npm")
    Path("node_modules").symlink_to(installed("node/node_modules"))


def shared(path):
    """Public files that are not ours to ship. A clone without them passes, in CI too."""
    if not os.environ.get("BENCHYARD_SHARED"):
        pytest.skip("BENCHYARD_SHARED is not set")
    return Path(os.environ["BENCHYARD_SHARED"], path)


def flags(name):
    return shlex.split(os.environ.get(name, ""))


def need_header(name):
    probe = [need("c++"), *flags("CPPFLAGS"), "-E", "-x", "c++", "-"]
    if subprocess.run(probe, input=f"#include <{name}>\n".encode(), capture_output=True).returncode:
        missing(f"{name} is not installed; run scripts/test")


def need_google_benchmark():
    need_header("benchmark/benchmark.h")


def compile_benchmarks(folder, name):
    need_google_benchmark()
    command = ["c++", "-O1", *flags("CPPFLAGS"), FIXTURES / f"{name}.cc", "-o", folder / name]
    subprocess.run([*command, *flags("LDFLAGS"), "-lbenchmark", "-lpthread"], check=True)
    return folder


def compile_tests(source, target):
    need_header("gtest/gtest.h")
    command = ["c++", "-std=c++17", *flags("CPPFLAGS"), source, "-o", target, *flags("LDFLAGS")]
    subprocess.run([*command, "-lgtest_main", "-lgtest", "-lpthread"], check=True)
    return target


def cargo_project(benchmarks):
    """The files of a crate with these Criterion benchmarks, built from the system's crates."""
    need("cargo")
    crates = Path("/usr/share/cargo/registry")
    if not any(crates.glob("criterion-[0-9]*")):
        missing("Criterion is not installed; run scripts/test")
    return {
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "local"\n'
        f'[source.local]\ndirectory = "{crates}"\n',
        "Cargo.toml": '[package]\nname = "work"\nversion = "1.0.0"\nedition = "2021"\n'
        '[dev-dependencies]\ncriterion = "*"\n[[bench]]\nname = "all"\nharness = false\n'
        "[profile.release]\nopt-level = 0\n",
        "src/lib.rs": "",
        "benches/all.rs": benchmarks,
    }


def clean_copy(target):
    """The project as a clone would have it, with any uncommitted work."""
    caches = (".git", ".venv", ".tools", ".*_cache", ".hypothesis", "__pycache__", "build", "dist")
    return Path(shutil.copytree(ROOT, target, ignore=shutil.ignore_patterns(*caches)))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

"""CPU and memory of `tests` on large JUnit reports, beside junitparser counting them.

BENCHYARD_SHARED=FOLDER python benchmarks/reports.py [--largest N]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PEER = """import glob, sys
from junitparser import Error, Failure, JUnitXml, Skipped
cases = failed = skipped = 0
for path in glob.glob(sys.argv[1] + "/*.xml"):
    for case in (case for suite in JUnitXml.fromfile(path) for case in suite):
        results = case.result
        cases += 1
        failed += any(isinstance(result, (Error, Failure)) for result in results)
        skipped += any(isinstance(result, Skipped) for result in results)
"""
COMMIT = ("--commit", "a" * 40, "--commit-time", "2026-01-01")


def cost(*command, cwd):
    """CPU of all its processes, and the memory of the largest."""
    child = subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss >> 10} MiB"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--largest", type=int, default=10_000_000)
largest = parser.parse_args().largest
maker = Path(os.environ["BENCHYARD_SHARED"], "yardstick", "make_reports.py")
with tempfile.TemporaryDirectory() as folder:
    subprocess.run(
        ["uv", "venv", "--quiet", "--python", sys.executable, "peer"], cwd=folder, check=True
    )
    subprocess.run(
        ["uv", "pip", "install", "--quiet", "--python", "peer", "junitparser"],
        cwd=folder,
        check=True,
    )
    print("| Cases | Files | junitparser | Read and summarised | Stored as well |")
    for cases, files in ((1_000_000, 1), (1_000_000, 1000), (largest, 1)):
        size = ("--cases", str(cases), "--files", str(files))
        subprocess.run(
            [sys.executable, "-B", maker, "r", *size], cwd=folder, capture_output=True, check=True
        )
        ours = (sys.executable, "-m", "benchyard", "tests", "r")
        cells = (
            cost("peer/bin/python", "-c", PEER, "r", cwd=folder) if cases <= 1_000_000 else "",
            cost(*ours, cwd=folder),
            cost(*ours, "--store", "r/store", *COMMIT, cwd=folder),
        )
        print(f"| {cases:,} | {files:,} | {' | '.join(cells)} |", flush=True)
        shutil.rmtree(Path(folder, "r"))

"""CPU time and pushes for importing a long github-action-benchmark history into a git store."""

import hashlib
import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

COMMITS, BENCHMARKS = 1000, 500
TOOLS = {"go": "ns/op", "pytest": "iter/sec", "googlecpp": "ns/iter"}
EXTRAS = {"go": "1000 times\n4 procs", "googlecpp": "iterations: 1000\ncpu: 12.5 ns\nthreads: 1"}


def write_history(path, tool):
    def run(number):
        bench = {"unit": TOOLS[tool], "extra": EXTRAS.get(tool, "mean: 1 msec\nrounds: 100")}
        return {
            "commit": {"id": hashlib.sha1(str(number).encode()).hexdigest()},
            "date": (1_700_000_000 + 40_000 * number) * 1000,
            "tool": tool,
            "benches": [
                {"name": f"BenchmarkParse/case{n}", "value": random.uniform(1, 1e4), **bench}
                for n in range(BENCHMARKS)
            ],
        }

    document = {"entries": {"Benchmark": [run(number) for number in range(COMMITS)]}}
    path.write_text(f"window.BENCHMARK_DATA = {json.dumps(document, indent=2)}")


def cpu_of(*command):
    """With git's, on both ends."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


print("| Tool | File | Import | Commits pushed | Again | Peer: parsing the JSON alone |")
for tool in TOOLS:
    with tempfile.TemporaryDirectory() as folder:
        file, remote = Path(folder, "data.js"), Path(folder, "remote")
        write_history(file, tool)
        subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
        command = (sys.executable, "-m", "benchyard", "import", file, "--store", f"git:{remote}#d")
        first, again = cpu_of(*command), cpu_of(*command)
        peer = cpu_of(sys.executable, "-c", f"import json; json.loads(open('{file}').read()[24:])")
        count = int(subprocess.check_output(["git", "-C", remote, "rev-list", "--count", "d"]))
        size = file.stat().st_size >> 20
        print(f"| {tool} | {size} MiB | {first:.1f} s | {count} | {again:.1f} s | {peer:.1f} s |")

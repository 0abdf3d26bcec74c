"""An action's own set-up, cold and warm, beside `python -m venv` and pip with the same libraries.

python3 benchmarks/start_up.py      with the runner's kind of Python: no virtual environment, no uv
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
REPEATS = 5


def seconds(command, folder, **more):
    env = {**os.environ, "PIP_NO_CACHE_DIR": "1", **more}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    started = time.monotonic()
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return time.monotonic() - started


def once(folder):
    """Each figure is a whole step that compares two small files."""
    (folder / "r.json").write_text(json.dumps([{"name": "a", "unit": "s", "value": 1}]))
    inputs = {"INPUT_RESULTS": "r.json", "INPUT_BASE_RESULTS": "r.json"}
    action = ["bash", ROOT / "bootstrap" / "start.sh", "compare"]
    install = f"'{sys.executable}' -m venv venv; venv/bin/pip install --require-hashes -r \"$0\""
    entrypoint = ["venv/bin/python", ROOT / "entrypoints" / "compare.py"]
    found = {
        "benchyard, cold": seconds(action, folder, BENCHYARD_CACHE="cache", **inputs),
        "benchyard, again": seconds(action, folder, BENCHYARD_CACHE="cache", **inputs),
    }
    installing = seconds(["bash", "-ec", install, ROOT / "requirements" / "action.txt"], folder)
    inputs["PYTHONPATH"] = str(ROOT / "src")
    found["venv and pip, cold"] = installing + seconds(entrypoint, folder, **inputs)
    found["the step with no set-up"] = seconds(entrypoint, folder, **inputs)
    return found


def main():
    print(f"uv is {'' if shutil.which('uv') else 'not '}on PATH\n\n| Step | Time |\n|---|---|")
    trials = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            trials.append(once(Path(folder)))
    for name in trials[0]:
        print(f"| {name} | {median(trial[name] for trial in trials):.2f} s |")


if __name__ == "__main__":
    main()

"""What the tests of `run` share: its run file, and a family of processes that is hard to end."""

import sys
from pathlib import Path

from benchyard.model import runfile
from support.programs import is_running

# A child, one that ignores SIGTERM, and a daemon that has left the session and its parent.
FAMILY = f"""
sleep 300 & echo $! >> pids
(trap '' TERM; exec sleep 300) & echo $! >> pids
{sys.executable} -c 'import subprocess as s
print(s.Popen(["sleep", "300"], start_new_session=True, stdout=-3, stderr=-3).pid)' >> pids
touch ready
"""


def run_file():
    return runfile.decode(Path("benchyard-run.jsonl").read_text(), strict=True)


def names(run):
    return {item.name for item in run.measurements}


def survivors():
    pids = Path("pids").read_text().split()
    assert len(pids) == 3
    return list(filter(is_running, pids))

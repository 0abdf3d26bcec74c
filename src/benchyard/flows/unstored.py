"""Tells the user what to do about a run of benchmarks or tests that was not stored as asked."""

import shlex
from pathlib import Path

from benchyard.flows.session import Session


def how_to_record(
    path: Path, address: str, new_id: str | None, output: str, session: Session
) -> str:
    """Says how to record the run that was left in a file, and names that file in an output."""
    session.set_output(output, str(path))
    naming = ["--run-id", new_id] if new_id else []
    command = shlex.join(["benchyard", "record", str(path), *naming, "--store", address])
    how = "under another id" if new_id else "later"
    advice = f"The run is not lost: it is in {path}. Record it {how} with\n  {command}"
    if session.is_action:
        advice += f"\nTo keep that file past this job, upload the `{output}` output as an artifact."
    return advice


def about_a_rival(run_id: str, key: str) -> str:
    """The warning for a run whose id a second writer used at the same moment."""
    return (
        f"At the same moment, other results were stored under the id {run_id}, as {key}. "
        "Both runs count. Give each run a --run-id of its own, or none."
    )

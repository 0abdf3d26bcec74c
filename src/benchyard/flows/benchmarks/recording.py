"""Writes a run to its run file, or into the store."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from benchyard.errors import InputError, ServiceError
from benchyard.files import write_whole
from benchyard.flows.benchmarks.options import RUN_FILE
from benchyard.flows.session import Session
from benchyard.flows.stores import open_store
from benchyard.flows.unstored import about_a_rival, how_to_record
from benchyard.model import runfile
from benchyard.model.run import Run, digest
from benchyard.model.sameness import mark_of, spare_id
from benchyard.render.words import plural
from benchyard.store import Store
from benchyard.store.runs import Added, TakenId

ARTIFACT_OUTPUTS = {"artifact-name": "A name for uploading it that no other job or matrix leg has."}

_LONGEST_LABEL = 150  # of the suite and machine in an artifact's name


def write_run(run: Run, path: Path) -> None:
    write_whole(path, runfile.encode(run))


def run_file_path(output: str | None, session: Session) -> Path:
    """Where the run file goes. Its folder is made now, so that a wrong path fails early."""
    path = Path(output) if output else session.place_for(RUN_FILE)
    if path.is_dir():
        raise InputError(f"--output {path} is a folder; name a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def flame_graph_path(run_file: Path, session: Session) -> Path:
    """Where the flame graph goes: beside the run file, unless that is a device."""
    if (run_file.exists() and not run_file.is_file()) or run_file.is_relative_to("/dev"):
        run_file = session.place_for(RUN_FILE)
    return run_file.with_name(f"{run_file.stem}-flame-graph.html")


def save(run: Run, path: Path, session: Session) -> None:
    """Writes the run file, and sets the outputs by which later steps find it."""
    write_run(run, path)
    session.log.info(f"Wrote {path}")
    label = re.sub(r"[^\w.=,+-]", "-", f"{run.suite}-{run.machine}")[:_LONGEST_LABEL]
    unique = digest(run.id, run.suite, run.machine)
    session.set_output("run-file", str(path))
    session.set_output("artifact-name", f"benchyard-{label}-{unique}")
    session.set_output("outcome", run.outcome)


@dataclass(frozen=True)
class Stored:
    """What became of a run. It has no key if there was nothing to record."""

    key: str | None
    measurements: int
    is_new: bool


def record(
    run: Run,
    address: str | None,
    max_samples: int,
    session: Session,
    *,
    has_default_id: bool = False,
) -> Stored:
    """Adds a run to the store. If that fails or is refused, the error says in which file it is."""
    if not run.measurements and not run.failed:
        session.log.info("There is nothing to record.")
        return Stored(key=None, measurements=0, is_new=False)
    if run.commit is None:
        has_checkout = session.repository.top
        cause = "this checkout has no commit yet" if has_checkout else "this is no checkout"
        raise InputError(f"{cause}, so give --commit and --commit-time")
    if run.dirty:
        raise InputError(
            f"this run measured uncommitted changes, so it is not the history of {run.commit[:7]}. "
            "Commit them, and then name that commit with --commit."
        )
    if run.commit_time is None:
        raise InputError(f"no clone here has commit {run.commit[:12]}, so give --commit-time")
    store = open_store(address, session)
    try:
        key, is_new, rival = _add(run, store, max_samples, has_default_id)
    except TakenId as error:
        advice = _rescue(run, store.address, session, spare_id(run.id, mark_of(run)))
        raise TakenId(f"{error}\n{advice}") from None
    except ServiceError as error:
        raise ServiceError(f"{error}\n{_rescue(run, store.address, session)}") from None

    count = len(run.measurements)
    what = f"{plural(count, 'measurement')} of {run.commit[:12]}"
    if is_new:
        session.log.info(f"Recorded {what} in {store.address}")
    else:
        session.log.info(f"{store.address} already has {what}")
    if rival:
        session.log.warning(about_a_rival(run.id, rival))
    if run.ref.kind == "branch":
        session.log.info(
            f"{run.ref.name} is not the default branch: its runs are history only if "
            "benchyard.toml lists it under `branches`."
        )
    session.set_output("key", key)
    session.set_output("measurements", str(count))
    return Stored(key, count, is_new)


def _add(run: Run, store: Store, max_samples: int, has_default_id: bool) -> Added:
    """Stores a run. A default id that is taken is no fault of the user's, so it is made longer."""
    try:
        return store.add(run, max_samples)
    except TakenId:
        if not has_default_id:
            raise
    return store.add(replace(run, id=spare_id(run.id, mark_of(run))), max_samples)


def _rescue(run: Run, address: str, session: Session, new_id: str | None = None) -> str:
    """Saves a run that the store did not take, and says how to record it later."""
    unique = digest(run.id, run.commit, run.suite, run.machine, mark_of(run))
    try:
        path = session.place_for(f"benchyard-run-{unique}.jsonl")
        write_run(run, path)
    except OSError as error:
        return f"The run could not be saved to a file either ({error}); keep the result files."
    return how_to_record(path, address, new_id, "run-file", session)

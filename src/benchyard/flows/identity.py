"""Says whose results these are: suite, machine, commit, branch and run id."""

import json
from dataclasses import dataclass, replace
from typing import Any

from benchyard.errors import InputError
from benchyard.flows.options import moment, optional
from benchyard.flows.session import Session
from benchyard.git.repository import full_id
from benchyard.model.measurement import Results
from benchyard.model.run import Hardware, Ref, Run, digest, outcome_of
from benchyard.runner.machine import default_machine
from benchyard.services.github.job import ref_named

DEFAULT_SUITE = "default"


def matrix_label(text: str) -> str:
    """A matrix leg's values as `key=value,key=value`; empty outside a matrix."""

    def flat(value: Any) -> str:
        if isinstance(value, dict):
            return ",".join(f"{key}={flat(value[key])}" for key in sorted(value))
        if isinstance(value, list):
            return "+".join(map(flat, value))
        return value if isinstance(value, str) else json.dumps(value)

    try:
        values = json.loads(text)
    except ValueError:
        raise ValueError("pass the matrix through toJSON()") from None
    label = flat(values) if values else ""
    return label if len(label) <= 100 else f"{label[:87]}-{digest(label)}"


@dataclass(frozen=True, kw_only=True)
class IdentityOptions:
    suite: str | None = optional(
        str,
        "Name of this set of benchmarks or tests, which has a history and a comment of its own. "
        f"By default the job's matrix values, or `{DEFAULT_SUITE}`.",
    )
    machine: str | None = optional(
        str,
        "Name of the kind of machine. By default its OS and architecture, as in `linux-x64`, "
        "or the model of the GPU that was held.",
    )
    commit: str | None = optional(
        str, "The commit that was measured. By default the checkout's.", metavar="SHA"
    )
    commit_time: int | None = optional(
        moment, "When that commit was made. Needed only without a clone.", metavar="ISO"
    )
    branch: str | None = optional(
        str, "The branch that was measured. By default the job's or the checkout's."
    )
    run_id: str | None = optional(
        str,
        "Tells runs of one commit apart. By default the workflow run and a digest of the results.",
        metavar="ID",
    )
    matrix: str | None = optional(
        matrix_label,
        "The job's matrix values, as JSON.",
        action_default="${{ toJSON(matrix) }}",
        only="action",
    )


def job_id(options: IdentityOptions, session: Session) -> str | None:
    job = session.job
    if job is None:
        return None
    return f"{job.run_id}-{job.attempt}-{digest(job.name, options.matrix or '', length=6)}"


def new_run(
    results: Results,
    hardware: Hardware,
    options: IdentityOptions,
    session: Session,
    *,
    salt: object = None,
) -> Run:
    """`salt` tells apart two measurings that gave the very same numbers."""
    job, here = session.job, job_id(options, session)
    numbers = [(item.name, item.metric, item.value) for item in results.measurements]
    mark = digest(numbers, [str(problem) for problem in results.problems], here, salt)
    commit = None
    if not options.commit:
        commit = session.repository.resolve("HEAD") or full_id((job and job.commit) or "")
    run = Run(
        id=f"{job.run_id}-{job.attempt}-{mark}" if job else mark,
        suite=options.matrix or DEFAULT_SUITE,
        machine=default_machine(),
        outcome=outcome_of(results),
        measurements=results.measurements,
        commit=commit,
        ref=job.ref if job else _local_ref(options, session),
        hardware=hardware,
        job=here,
        url=job.url if job else None,
        problems=results.problems,
        warnings=results.warnings,
    )
    return named(run, options, session)


def named(run: Run, options: IdentityOptions, session: Session) -> Run:
    """The run with whatever the options say in place of what it said."""
    commit = _full_commit(options.commit, session) if options.commit else run.commit
    time = options.commit_time
    if time is None and commit == run.commit:
        time = run.commit_time
    if time is None and commit and (found := session.repository.commit(commit)):
        time = found.time

    job, ref = session.job, run.ref
    if job and job.ref.kind in ("pull", "queue"):
        ref = job.ref  # unmerged code makes no history, whatever a file or an input claims
    elif options.branch:
        ref = ref_named(options.branch, session.default_branch)
    return replace(
        run,
        id=options.run_id or run.id,
        suite=options.suite or run.suite,
        machine=options.machine or run.machine,
        commit=commit,
        commit_time=time,
        ref=ref,
        dirty=run.dirty and not options.commit,
    )


def _local_ref(options: IdentityOptions, session: Session) -> Ref:
    """The checkout's branch says nothing about a commit that was named."""
    branch = None if options.commit else session.repository.branch()
    return ref_named(branch, session.default_branch) if branch else Ref()


def _full_commit(text: str, session: Session) -> str:
    if commit := full_id(text) or session.repository.resolve(text):
        return commit
    raise InputError(
        f"commit {text} is not a full id, and no clone here can expand it; "
        "give all 40 digits, or run in the repository"
    )

"""Says whose results these are: suite, machine, commit, branch and run id.

Benchmark runs and test runs get their identity in the same way.
"""

import json
from dataclasses import dataclass, fields, replace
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
_LONGEST_LABEL = 100


def matrix_label(text: str) -> str:
    """Turns a matrix leg's JSON into `key=value,key=value`. It is empty outside a matrix."""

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
    return shortened(flat(values) if values else "")


def shortened(label: str) -> str:
    """A label of bounded length, which stays different from others."""
    if len(label) <= _LONGEST_LABEL:
        return label
    ending = f"-{digest(label)}"
    return label[: _LONGEST_LABEL - len(ending)] + ending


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

    @property
    def suite_name(self) -> str:
        """The suite that was given, or else the default one."""
        return self.suite or self.matrix or DEFAULT_SUITE


@dataclass(frozen=True)
class Identity:
    """Whose a run is. The fields are those of `Run`, which explains them."""

    id: str
    suite: str
    machine: str
    commit: str | None
    commit_time: int | None
    ref: Ref
    job: str | None
    url: str | None
    dirty: bool = False

    @classmethod
    def of(cls, run: Run) -> "Identity":
        return cls(**{each.name: getattr(run, each.name) for each in fields(cls)})


def is_unmerged(ref: Ref) -> bool:
    """Whether this is a pull request or its place in a merge queue."""
    return ref.kind in ("pull", "queue")


def identify(
    options: IdentityOptions, session: Session, *, results: Results = Results(), salt: object = None
) -> Identity:
    """The identity of a run that is made here and now.

    The default id is a digest of `results` and `salt`, so the same results recorded twice count
    once, and two matrix legs of one workflow run stay apart.
    """
    job = session.job
    job_id = None
    if job:
        job_id = f"{job.run_id}-{job.attempt}-{digest(job.name, options.matrix or '', length=6)}"
    numbers = [(item.name, item.metric, item.value) for item in results.measurements]
    mark = digest(numbers, [str(problem) for problem in results.problems], job_id, salt)
    found = Identity(
        id=f"{job.run_id}-{job.attempt}-{mark}" if job else mark,
        suite=options.suite_name,
        machine=default_machine(),
        commit=None if options.commit else _checked_out(session),
        commit_time=None,
        ref=job.ref if job else _local_ref(options, session),
        job=job_id,
        url=job.url if job else None,
    )
    return _overridden(found, options, session)


def new_run(
    results: Results,
    hardware: Hardware,
    options: IdentityOptions,
    session: Session,
    *,
    salt: object = None,
) -> Run:
    """Makes a benchmark run. `salt` tells apart two runs that gave the very same numbers."""
    return Run(
        **vars(identify(options, session, results=results, salt=salt)),
        outcome=outcome_of(results),
        measurements=results.measurements,
        hardware=hardware,
        problems=results.problems,
        warnings=results.warnings,
    )


def renamed(run: Run, options: IdentityOptions, session: Session) -> Run:
    """Gives a run from a file whatever identity the options state."""
    return replace(run, **vars(_overridden(Identity.of(run), options, session)))


def _overridden(own: Identity, options: IdentityOptions, session: Session) -> Identity:
    commit = _full_commit(options.commit, session) if options.commit else own.commit
    time = options.commit_time
    if time is None and commit == own.commit:
        time = own.commit_time
    if time is None and commit and (found := session.repository.commit(commit)):
        time = found.time

    ref = own.ref
    if session.job and is_unmerged(session.job.ref):
        ref = session.job.ref  # unmerged code makes no history, whatever a file or an input claims
    elif options.branch:
        ref = ref_named(options.branch, session.default_branch)
    return replace(
        own,
        id=options.run_id or own.id,
        suite=options.suite or own.suite,
        machine=options.machine or own.machine,
        commit=commit,
        commit_time=time,
        ref=ref,
        dirty=own.dirty and not options.commit,
    )


def _checked_out(session: Session) -> str | None:
    """The checkout's commit, or the job's if it has no checkout."""
    if commit := session.repository.resolve("HEAD"):
        return commit
    return full_id(session.job.commit or "") if session.job else None


def _local_ref(options: IdentityOptions, session: Session) -> Ref:
    """The checkout's branch, unless a commit was named, about which that branch says nothing."""
    branch = None if options.commit else session.repository.branch()
    return ref_named(branch, session.default_branch) if branch else Ref()


def _full_commit(text: str, session: Session) -> str:
    if commit := full_id(text) or session.repository.resolve(text):
        return commit
    raise InputError(
        f"commit {text} is not a full id, and no clone here can expand it; "
        "give all 40 digits, or run in the repository"
    )

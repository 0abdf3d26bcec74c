"""Says whose test results these are: this job's, a fetched run's, or a laptop's."""

from dataclasses import dataclass, replace

from benchyard.errors import ServiceError
from benchyard.flows.github import Attempt, github_if_any, pull_request_of
from benchyard.flows.identity import Identity, IdentityOptions, identify
from benchyard.flows.session import Session
from benchyard.model.cases import TestRun
from benchyard.model.fetched import WorkflowRun
from benchyard.model.run import Ref
from benchyard.services.github.job import Job, PullRequest, ref_named

_CASES_IN_THE_ID = 300  # whose times tell apart two runs with the same counts


@dataclass(frozen=True)
class Origin:
    """Where a test run comes from."""

    identity: Identity
    pull: PullRequest | None
    attempt: Attempt
    """The workflow run that ran the tests, by which a newer comment outranks an older one."""

    def naming(self, run: TestRun) -> TestRun:
        """The test run with this identity."""
        own = self.identity
        return replace(
            run,
            id=own.id,
            suite=own.suite,
            commit=own.commit,
            commit_time=own.commit_time,
            ref=own.ref,
            url=own.url,
        )


def origin_of(
    run: TestRun, fetched: WorkflowRun | None, options: IdentityOptions, session: Session
) -> Origin:
    """Finds a test run's origin. `fetched` is the workflow run that its reports came from."""
    job = session.job
    other = _other_workflow_run(fetched, job)
    if other:
        options = replace(
            options, commit=options.commit or other.commit, suite=options.suite or other.name
        )
    if fetched:
        options = replace(options, run_id=options.run_id or f"{fetched.id}-{fetched.attempt}")
    times = [(case.key, case.seconds) for case in run.notable[-_CASES_IN_THE_ID:]]
    identity = identify(options, session, salt=(vars(run.counts), times))

    if other:
        pull = _pull_of(other, session)
        if pull:
            ref = Ref("pull", str(pull.number))
        else:
            ref = _ref_of(other, session)
            if options.branch and ref.kind != "pull":
                ref = identity.ref
        identity = replace(identity, ref=ref, url=other.url or identity.url)
        return Origin(identity, pull, Attempt(other.id, other.attempt))
    if job:
        return Origin(identity, job.pull, Attempt(job.run_id, job.attempt))
    return Origin(identity, None, Attempt(0, 0))


def _other_workflow_run(fetched: WorkflowRun | None, job: Job | None) -> WorkflowRun | None:
    """The workflow run that the reports are of, unless it is ours, which the job knows best."""
    source = job.started_by if job else None
    if fetched and fetched.commit:
        source = fetched
    if source and job and source.id == job.run_id:
        return None
    return source


def _is_of_a_pull_request(run: WorkflowRun) -> bool:
    return (run.event or "").startswith("pull_request")


def _ref_of(run: WorkflowRun, session: Session) -> Ref:
    """A workflow run's branch. A fork's makes no history, even if it is called main."""
    if run.fork or _is_of_a_pull_request(run):
        return Ref("pull", "")
    return ref_named(run.branch or "", session.default_branch)


def _pull_of(run: WorkflowRun, session: Session) -> PullRequest | None:
    github = github_if_any(session)
    if not (github and _is_of_a_pull_request(run)):
        return None
    try:
        return pull_request_of(run, github)
    except ServiceError as error:
        session.log.warning(f"{error}. The job needs `pull-requests: write` to comment.")
        return None

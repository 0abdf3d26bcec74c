"""Says whose test results these are: this job's, a fetched run's, or a laptop's."""

from dataclasses import dataclass, replace

from benchyard.analysis.testruns.suites import SuiteNames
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
    names: SuiteNames | None
    """What its suite may be called, unless the user has named it."""
    conclusion: str | None = None
    """How that workflow run ended, if it has."""
    is_of_a_fork: bool = False

    def in_suite(self, suite: str) -> "Origin":
        return replace(self, identity=replace(self.identity, suite=suite))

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
            owner=self.names.own if self.names and self.names.is_of_a_job else None,
        )


def origin_of(
    run: TestRun,
    fetched: WorkflowRun | None,
    options: IdentityOptions,
    names: SuiteNames | None,
    session: Session,
) -> Origin:
    """Finds a test run's origin. `fetched` is the workflow run that its reports came from.

    `names` are the suite's default, in place of the job's.
    """
    job = session.job
    other = _other_workflow_run(fetched, job)
    if options.suite:
        names = None
    else:
        names = names or _names_of(other, options, job)
        options = replace(options, suite=names.own)
    if other:
        options = replace(options, commit=options.commit or other.commit)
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
        attempt = Attempt(other.id, other.attempt)
        return Origin(identity, pull, attempt, names, other.conclusion, bool(other.fork))
    if job:
        return Origin(identity, job.pull, Attempt(job.run_id, job.attempt), names)
    return Origin(identity, None, Attempt(0, 0), names)


def _names_of(other: WorkflowRun | None, options: IdentityOptions, job: Job | None) -> SuiteNames:
    """The default names: after the other workflow that the reports are of, or after this job."""
    matrix = options.matrix or ""
    if other and other.name:
        return SuiteNames(other.name, other.name, matrix)
    if job and job.name:
        return SuiteNames(within_workflow(job.name, job), options.suite_name, matrix)
    return SuiteNames(None, options.suite_name)


def within_workflow(name: str, job: Job) -> str:
    """A name that no other workflow has."""
    return f"{job.workflow}/{name}" if job.workflow else name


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


def is_superseded(run: WorkflowRun, session: Session) -> bool:
    """Whether a run was cancelled, and its commit is no longer the head of an open pull request.

    GitHub calls a run cancelled also when a job timed out, so that word alone says too little.
    """
    github = github_if_any(session)
    if not (github and run.conclusion == "cancelled" and _is_of_a_pull_request(run)):
        return False
    try:
        return pull_request_of(run, github) is None
    except ServiceError:  # `tests` will say why
        return False

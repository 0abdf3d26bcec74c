"""Says whose test results these are: this job's, a fetched run's, or a laptop's."""

from dataclasses import dataclass, replace

from benchyard.errors import InputError, ServiceError
from benchyard.flows.benchmarks.evidence import base_of
from benchyard.flows.identity import IdentityOptions, new_run
from benchyard.flows.session import Session
from benchyard.git.repository import full_id
from benchyard.model.cases import TestRun
from benchyard.model.config import Config
from benchyard.model.fetched import WorkflowRun
from benchyard.model.measurement import Results
from benchyard.model.run import Hardware, Ref, Run
from benchyard.services.github.checks import ChecksApi
from benchyard.services.github.job import PullRequest, ref_named


@dataclass(frozen=True)
class Origin:
    """`order` is the workflow run and attempt, by which a newer comment outranks an older one."""

    run: TestRun
    like: Run
    pull: PullRequest | None
    order: tuple[int, int]

    def base(self, name: str | None, config: Config, session: Session) -> str | None:
        repository, job = session.repository, session.job
        if name:
            if found := full_id(name) or repository.find(name):
                return found
            raise InputError(f"base {name} is no commit here; give its full id")
        if self.pull and not (job and job.pull):
            return self.pull.base
        return base_of(self.like, config, session)


def origin_of(
    run: TestRun, fetched: WorkflowRun | None, options: IdentityOptions, session: Session
) -> Origin:
    job = session.job
    pull, order = job.pull if job else None, (job.run_id, job.attempt) if job else (0, 0)
    other = fetched if fetched and fetched.commit else job.started_by if job else None
    if other and job and other.id == job.run_id:
        other = None  # this very run, whose commit and pull request the job knows best
    if other:
        options = replace(
            options, commit=options.commit or other.commit, suite=options.suite or other.name
        )
        order = other.id, other.attempt
    if fetched:
        options = replace(options, run_id=options.run_id or f"{fetched.id}-{fetched.attempt}")
    salt = (vars(run.counts), [(case.key, case.seconds) for case in run.notable[-300:]])
    like = new_run(Results(), Hardware(), options, session, salt=salt)
    if other:
        pull, ref = _pull_of(other, session), _ref_of(other, session)
        ref = (
            Ref("pull", str(pull.number))
            if pull
            else like.ref
            if options.branch and ref.kind != "pull"
            else ref
        )
        like = replace(like, ref=ref, url=other.url or like.url)
    named = replace(
        run,
        id=like.id,
        suite=like.suite,
        commit=like.commit,
        commit_time=like.commit_time,
        ref=like.ref,
        url=like.url,
    )
    return Origin(named, like, pull, order)


def _ref_of(run: WorkflowRun, session: Session) -> Ref:
    """A fork's branch makes no history, even if it is called main."""
    if run.fork or (run.event or "").startswith("pull_request"):
        return Ref("pull", "")
    return ref_named(run.branch or "", session.default_branch)


def _pull_of(run: WorkflowRun, session: Session) -> PullRequest | None:
    job = session.job
    if not (job and job.api_url and session.token and run.branch and run.commit):
        return None
    if not (run.event or "").startswith("pull_request"):
        return None
    try:
        return ChecksApi(job, session.token).pull_at(
            run.fork or job.repository, run.branch, run.commit
        )
    except ServiceError as error:
        session.log.warning(f"{error}. The job needs `pull-requests: write` to comment.")
        return None

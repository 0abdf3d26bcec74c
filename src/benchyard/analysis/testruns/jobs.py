"""Says which of a workflow run's jobs ended badly for a reason that no report shows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from benchyard.model.cases import FAILED, TestRun
from benchyard.model.fetched import HELD_BACK, JobEnd
from benchyard.model.measurement import Problem

_FAILED = "failure"
_ENDINGS = {
    _FAILED: "failed",
    "timed_out": "timed out",
    "cancelled": "was cancelled or timed out",
    "startup_failure": "could not start",
    "stale": "was lost",
    HELD_BACK: "was skipped after another job had failed",
}
_MATRIX_VALUES = re.compile(r"\(.*?(\)|$)|[\d.]+")


@dataclass
class Unexplained:
    problems: list[Problem] = field(default_factory=list)
    """Of the jobs that have reports to give."""
    unseen: list[str] = field(default_factory=list)
    """What happened to the others, which may have no tests at all."""


def family_of(name: str) -> str:
    """What the jobs of one matrix have in common in their names."""
    return " ".join(_MATRIX_VALUES.sub(" ", name).split())


def ending_of(conclusion: str | None) -> str | None:
    """What happened to a job or a run, if it was nothing good."""
    return _ENDINGS.get(conclusion or "")


def reporters(jobs: Sequence[JobEnd]) -> list[JobEnd]:
    """The jobs that uploaded a report, or that did so unless a sibling of theirs did."""
    families: dict[str, set[str]] = {}
    for job in jobs:
        for slot in job.slots:
            families.setdefault(slot, set()).add(job.steps or family_of(job.name))
    return [job for job in jobs if any(len(families[slot]) == 1 for slot in job.slots)]


def unexplained(
    jobs: Sequence[JobEnd], run: TestRun | None = None, history: Sequence[TestRun] = ()
) -> Unexplained:
    """Finds the jobs whose bad end no failed test of the run explains."""
    reporting = reporters(jobs)
    reported_before = {name for earlier in history for name in earlier.reporters}
    families = set(map(family_of, (*reported_before, *(job.name for job in reporting))))
    steps = {job.steps for job in reporting if job.steps}

    def has_tests(job: JobEnd) -> bool:
        return family_of(job.name) in families or job.steps in steps or job.tests_and_uploads

    owners = Counter(slot for job in jobs for slot in job.slots)
    usual = next((earlier for earlier in reversed(history) if earlier.outcome == "ok"), None)
    loss = _loss(run, len(owners), usual) if run and usual else None
    unclaimed = {case.source for case in run.having(FAILED)} if run else set()
    found = Unexplained()
    for job in sorted(jobs, key=lambda job: (not has_tests(job), len(job.slots))):
        ending = ending_of(job.conclusion)
        if not ending:
            continue
        own = unclaimed.intersection(job.slots)
        if job.conclusion == _FAILED and own and not _may_have_none(job, jobs):
            unclaimed.remove(min(own))  # it explains one job, of those that may have uploaded it
        elif has_tests(job):
            has_uploaded = any(owners[slot] == 1 for slot in job.slots)
            found.problems.append(_problem(job, ending, has_uploaded=has_uploaded))
        elif job.conclusion == HELD_BACK:
            continue
        elif loss:
            found.problems.append(Problem("error", job.name, f"this job {ending}, and {loss}"))
        else:
            found.unseen.append(f"its job {job.name} {ending}")
    return found


def _may_have_none(job: JobEnd, jobs: Sequence[JobEnd]) -> bool:
    """Whether more of its matrix's jobs fit its artifacts than there are artifacts."""
    siblings = (other for other in jobs if family_of(other.name) == family_of(job.name))
    return sum(other.slots == job.slots for other in siblings) > len(job.slots)


def _loss(run: TestRun, uploads: int, usual: TestRun) -> str | None:
    """Says what a run lacks of an earlier one's reports, if it lacks any."""
    if uploads < usual.uploads:
        return f"the run has {uploads} of its usual {usual.uploads} artifacts"
    if run.counts.files < usual.counts.files and run.counts.tests < usual.counts.tests:
        return f"the run has {run.counts.files} of its usual {usual.counts.files} reports"
    return None


def _problem(job: JobEnd, ending: str, *, has_uploaded: bool) -> Problem:
    if not job.slots:
        rest = "and uploaded no report"
    elif job.conclusion != _FAILED:
        rest = "so not all of its tests may have run"
    elif has_uploaded:
        rest = "though no test in its reports did"
    else:
        rest = "and no report shows why"
    return Problem("error", job.name, f"this job {ending}, {rest}. See its log.")


def with_jobs(
    run: TestRun, jobs: Sequence[JobEnd], conclusion: str | None, history: Sequence[TestRun]
) -> tuple[TestRun, list[str]]:
    """Adds to a test run what became of its jobs. Also returns what went wrong out of its sight.

    `conclusion` is that of the whole workflow run.
    """
    found = unexplained(jobs, run, history)
    named = {problem.subject for problem in run.problems}
    run = _with_problems(run, [each for each in found.problems if each.subject not in named])
    unseen = found.unseen
    if (ending := ending_of(conclusion)) and not (run.problems or unseen or run.counts.failed):
        unseen.append(f"it {ending}, for a reason that no report shows")
    usual = history[-1].reporters if history else ()
    for job in jobs:
        if job.conclusion == "success" and not job.slots and job.name in usual:
            unseen.append(f"its job {job.name} passed, and uploaded no report as it did before")
    return run, unseen


def with_reporters(run: TestRun, jobs: Sequence[JobEnd]) -> TestRun:
    """Notes in a fetched run which jobs reported, for later runs to be held against."""
    return replace(
        run,
        reporters=tuple(job.name for job in reporters(jobs)),
        uploads=len({slot for job in jobs for slot in job.slots}),
    )


def with_step(run: TestRun, outcome: str | None) -> TestRun:
    """Adds a problem if the step that ran the tests ended badly, and no failed test explains it."""
    if outcome in (None, "success") or (outcome == _FAILED and run.counts.failed):
        return run
    why = f"its outcome is '{outcome}', and no failed test explains that. See its log."
    problem = Problem("error", "the step that ran the tests", why)
    return _with_problems(run, [problem])


def _with_problems(run: TestRun, problems: Sequence[Problem]) -> TestRun:
    is_partial = problems and run.outcome == "ok"
    outcome = "partial" if is_partial else run.outcome
    return replace(run, outcome=outcome, problems=(*run.problems, *problems))

"""Works out which job uploaded an artifact whose name does not say, and how each job ended."""

import re
from collections.abc import Sequence

from benchyard.analysis.testruns.artifacts import JobRun, Rules, Wanted
from benchyard.analysis.testruns.jobs import ending_of, family_of
from benchyard.model.fetched import HELD_BACK, JobEnd
from benchyard.model.run import digest

_WORD = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)*")
_COMMON_WORDS = {"test", "tests", "report", "reports", "result", "results", "junit", "xml"}
_TESTING = re.compile(r"\b((py|c|g|vi|nex|unit)?tests?|jest|rspec|tox)\b")
_STEPS_OF_ANY_JOB = 2  # GitHub's own, which set it up and complete it
_SKIPPED = "skipped"


def job_ends(
    jobs: Sequence[JobRun], wanted: Sequence[Wanted], attempt: int, rules: Rules
) -> list[JobEnd]:
    """How each job ended in its last run up to `attempt`, and what it may have uploaded.

    GitHub lets several jobs have one name, and each of them counts.
    """
    in_order = sorted(jobs, key=lambda job: job.attempt)
    last_attempts = {job.name: job.attempt for job in in_order if job.attempt <= attempt}
    newest = [job for job in in_order if job.attempt == last_attempts.get(job.name)]
    slots: dict[int, list[str]] = {job.id: [] for job in newest}
    ran = [job for job in newest if job.conclusion != _SKIPPED]
    for each in wanted:
        if each.is_newest:
            for job in _uploaders(each, ran):
                slots[job.id].append(each.slot)

    last = [job for job in newest if job.conclusion]
    first_failure = min((job.ended for job in last if ending_of(job.conclusion)), default=None)
    ends = []
    for job in last:
        conclusion = job.conclusion or ""
        # A job that a filter of paths leaves out is skipped at the start.
        if conclusion == _SKIPPED and first_failure is not None and job.ended >= first_failure:
            conclusion = HELD_BACK
        if slots[job.id] or rules.config_of(job.name) is not None:
            own = list(dict.fromkeys(slots[job.id]))
            ends.append(JobEnd(job.name, conclusion, own, _mark_of(job), _tests_and_uploads(job)))
    return ends


def _mark_of(job: JobRun) -> str:
    """A digest of a job's steps, or nothing if GitHub lists none of the job's own."""
    return digest(*map(family_of, job.steps)) if len(job.steps) > _STEPS_OF_ANY_JOB else ""


def _tests_and_uploads(job: JobRun) -> bool:
    names = [name.lower() for name in job.steps]
    return any("upload" in name for name in names) and any(map(_TESTING.search, names))


def _uploaders(upload: Wanted, jobs: Sequence[JobRun]) -> list[JobRun]:
    """The jobs that fit an artifact best: by their time, and then by the words of their names."""
    if named := [job for job in jobs if job.name == upload.slot]:
        return named
    created = upload.artifact.created
    at_work = [job for job in jobs if job.started <= created <= (job.ended or created)]
    words = _words_of(upload.slot)

    def fit(job: JobRun) -> tuple[int, int]:
        shared = words & _words_of(job.name)
        return len(shared - _COMMON_WORDS), len(shared)

    candidates = at_work or jobs
    best = max(map(fit, candidates), default=None)
    return [job for job in candidates if fit(job) == best]


def _words_of(name: str) -> set[str]:
    return set(_WORD.findall(name.lower()))

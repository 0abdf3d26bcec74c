"""Asks git where a run stands: its base, the runs before that, and its branch's line of commits.

Benchmark runs and test runs find their base and their history in the same way.
"""

from collections.abc import Iterable, Sequence

from benchyard.analysis.ancestry import busiest_line
from benchyard.analysis.order import along, by_time
from benchyard.analysis.verdict.baseline import WINDOW
from benchyard.errors import InputError
from benchyard.flows.identity import Identity
from benchyard.flows.session import Session
from benchyard.git.repository import EVERYTHING, Commit, Repository, full_id
from benchyard.model.config import Config
from benchyard.model.run import StoredRun
from benchyard.render.words import plural
from benchyard.services.github.job import PullRequest

_FIRST_DEPTH = 2000  # commits to look through before a shallow clone fetches all of history
_SHORTEST_ID = 4  # digits, as in git


def named_base(name: str, runs: Iterable[StoredRun], repository: Repository) -> str:
    """The commit that a user named: one of the checkout, of the stored `runs` or of the remote."""
    if commit := full_id(name) or repository.resolve(name):
        return commit
    stored = set()
    if len(name) >= _SHORTEST_ID:
        stored = {run.commit for run in runs if run.commit.startswith(name.lower())}
    if len(stored) > 1:
        raise InputError(f"base {name} begins several stored commits; give more digits")
    if stored:
        return stored.pop()
    if commit := repository.find(name):
        return commit
    raise InputError(f"base {name} is no commit here or in the store; give its full id")


def base_of(head: Identity, config: Config, session: Session) -> str | None:
    """The commit whose code the head would have, had it changed nothing."""
    repository = session.repository
    job = session.job
    if job and job.queued and job.queued.base:  # the parent may be the same pull request's
        return job.queued.base
    commit = repository.commit(head.commit) if head.commit else None
    if job and job.pull:
        return _base_in_its_job(commit, job.pull, job.commit, repository)
    if commit is None:
        return None
    if head.ref.kind == "branch" and not config.makes_history(head.ref):
        branch = session.default_branch
        if branch and (fork := _fork_point(commit.id, branch, repository)):
            return fork
    is_from_this_checkout = head.job is None and not job
    if head.dirty or (is_from_this_checkout and repository.is_dirty()):
        return commit.id
    return commit.parents[0] if commit.parents else None


def base_of_pull_request(
    measured: str | None, pull: PullRequest, repository: Repository
) -> str | None:
    """The base of a run that another workflow made for a pull request.

    That run is not trusted, so its commit counts only if it merges the pull request's head.
    """
    commit = repository.commit(measured) if measured else None
    return _merged_into(commit, pull) or pull.base


def _base_in_its_job(
    commit: Commit | None, pull: PullRequest, job_commit: str | None, repository: Repository
) -> str | None:
    if commit is None:
        return pull.base
    if parent := _merged_into(commit, pull, job_commit):
        return parent
    # The job checked out the pull request's own branch.
    tip = repository.find(f"origin/{pull.base_branch}") if pull.base_branch else None
    tip = tip or pull.base
    fork = repository.merge_base(commit.id, tip) if tip else None
    return fork or pull.base


def _merged_into(
    commit: Commit | None, pull: PullRequest, job_commit: str | None = None
) -> str | None:
    """The first parent of GitHub's merge commit, or None if this is another commit.

    That parent is the true base, while the one in the event goes stale.
    """
    if commit is None or len(commit.parents) != 2 or commit.id == pull.head:
        return None
    into, merged = commit.parents
    return into if merged == pull.head or commit.id == job_commit else None


def _fork_point(commit: str, branch: str, repository: Repository) -> str | None:
    """The commit at which a branch was left, by the local branch or the remote's."""
    tips = dict.fromkeys((repository.find(branch), repository.resolve(f"origin/{branch}")))
    return _later([repository.merge_base(commit, tip) for tip in tips if tip], repository)


def tip_of(branch: str | None, repository: Repository) -> str | None:
    """The newest commit of a branch, or of the default one, here or on the remote."""
    name = branch or repository.default_branch()
    tip = _later([repository.resolve(each) for each in _spellings(name)], repository)
    if tip or branch:
        return tip
    return repository.resolve("HEAD")


def _spellings(branch: str | None) -> tuple[str, ...]:
    return (branch, f"origin/{branch}") if branch else ()


def _later(commits: Sequence[str | None], repository: Repository) -> str | None:
    """Chooses between the local and the remote commit, since either may lag behind the other."""
    known = list(dict.fromkeys(commit for commit in commits if commit))
    if len(known) < 2:
        return known[0] if known else None
    local, remote = known
    return remote if repository.merge_base(local, remote) == local else local


def branch_line(branch: str | None, runs: Sequence[StoredRun], repository: Repository) -> list[str]:
    """A branch's line of commits, newest first. It is empty outside a checkout.

    The checkout may know several tips, so this is the line that has the most of these runs.
    """
    if not repository.top:
        return []
    named = set(map(repository.resolve, _spellings(branch or repository.default_branch())))
    tips = {*named, repository.find(branch) if branch else repository.resolve("HEAD")}
    if repository.is_shallow and not branch:
        newest = max(runs, key=lambda run: run.commit_time)
        tips.add(repository.find(newest.commit))
    measured = {run.commit for run in runs}
    lines = [
        line_of(first_parents, runs, repository, branch)
        for tip in sorted(filter(None, tips))
        if (first_parents := repository.first_parents(tip, EVERYTHING))
    ]

    def merit(line: list[str]) -> tuple[int, bool, int]:
        return len(measured.intersection(line)), line[0] in named, len(line)

    return max(lines, key=merit, default=[])


def line_of(
    first_parents: list[str],
    runs: Sequence[StoredRun],
    repository: Repository,
    branch: str | None = None,
    depth: int = EVERYTHING,
) -> list[str]:
    """The first parents, except where a merge's other side has more of the branch's own runs."""
    own = {run.commit for run in runs if run.ref.kind == "default" or run.ref.name == branch}
    if not first_parents or own.issubset(first_parents):
        return first_parents
    return busiest_line(first_parents, repository.parents(first_parents[0], depth), own)


def left_out(runs: Sequence[StoredRun], line: Sequence[str], repository: Repository) -> str | None:
    """Says how many runs of one suite and machine have no place on a line, and why."""
    on_the_line = set(line)
    strays = [run for run in runs if run.commit not in on_the_line]
    if not strays or len(strays) == len(runs):  # with none on it, all are in order of time
        return None
    ancestors = repository.parents(line[0], EVERYTHING)
    merged = [run for run in strays if run.commit in ancestors]
    foreign = [run for run in strays if run.commit not in ancestors]
    reasons = []
    if merged:
        reasons.append(f"{len(merged):,} measured a side branch that was merged later")
    if foreign:
        reasons.append(
            f"{len(foreign):,} measured a commit that the branch lacks in this clone, such as "
            f"{max(foreign, key=by_time).commit[:12]} (never merged, rewritten, or not yet fetched)"
        )
    return (
        f"Left out {len(strays):,} of {plural(len(runs), 'run')} of suite {runs[0].suite} on "
        f"{runs[0].machine}: {'; '.join(reasons)}."
    )


def runs_up_to(
    base: str | None, runs: Sequence[StoredRun], repository: Repository
) -> list[StoredRun]:
    """The runs of `base` and of its ancestors, oldest first. With no base, all of them."""
    if base is None or not runs:
        return sorted(runs, key=by_time)
    of_the_base = [run for run in runs if run.commit == base]
    is_foreign = repository.top and not repository.is_shallow and not repository.resolve(base)
    if of_the_base and is_foreign:  # the store is another repository's
        return _earlier_by_time(of_the_base[0], runs)
    line = repository.first_parents(base, _FIRST_DEPTH)
    if line is None:
        if of_the_base:
            return _earlier_by_time(of_the_base[0], runs)
        raise InputError(
            f"base {base[:12]} has no stored run, and no repository here knows its ancestors. "
            "Run in a clone, or name a measured commit as the base."
        )

    found = along(runs, line_of(line, runs, repository, depth=_FIRST_DEPTH))
    if len(line) == _FIRST_DEPTH and len(found) < min(WINDOW, len(runs)):
        oldest = repository.commit(line[-1])
        if oldest and any(run.commit_time <= oldest.time for run in runs):
            whole = repository.first_parents(base, EVERYTHING) or line
            found = along(runs, line_of(whole, runs, repository))
    return found


def _earlier_by_time(base: StoredRun, runs: Sequence[StoredRun]) -> list[StoredRun]:
    """The runs of the base's commit, and older ones of its branch or the default one."""
    earlier = (
        run
        for run in runs
        if (run.commit_time < base.commit_time or run.commit == base.commit)
        and (run.ref.kind == "default" or run.ref == base.ref)
    )
    return sorted(earlier, key=by_time)

"""Start a workflow for each planned run, up to each machine's capacity."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from benchyard.analysis.changes.dispatching import RUN_NAME, Decision, Started, decide
from benchyard.errors import OK, SERVICE_FAILED, InputError, ServiceError, Unanswered
from benchyard.flows.changes.work_items import read_items
from benchyard.flows.github import github_of, repository_option
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.options import at_least, boolean, duration, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.render import markdown, terminal
from benchyard.services.github.api import Forbidden, Refused
from benchyard.services.github.workflow_runs import ListedRun, WorkflowApi
from benchyard.services.retrying import growing_pauses

OUTPUTS = {
    "dispatched": "How many runs were started, or would be in a dry run.",
    "deferred": "How many wait for a later round.",
    "skipped": "How many are under way, done or given up.",
}
_USUAL_CAPACITY = 4
_COLUMNS = ("action", "commit", "machine", "run", "reason")
_IN_THE_RUN_NAME = ("commit", "sample", "suite", "machine")
_FIRST_PAUSE = 0.75  # seconds between two looks at GitHub's list of runs
_LONGEST_PAUSE = 10


def _capacities(text: str) -> dict[str, int]:
    """Parses capacities by machine. The empty name stands for any other machine."""
    found = {"": _USUAL_CAPACITY}
    for part in filter(str.strip, text.replace(",", "\n").split("\n")):
        name, _, count = part.rpartition("=")
        if not count.strip().isdecimal():
            raise ValueError("write a number, or entries such as h100=1, split by lines or commas")
        found[name.strip()] = int(count)
    return found


@dataclass(frozen=True, kw_only=True)
class Options:
    repository: str | None = repository_option()
    plan: str | None = optional(
        str,
        "The work items from `plan`. By default standard input.",
        metavar="FILE",
        positional=True,
    )
    workflow: str = option(
        str, "benchyard-worker.yml", "The workflow file to start.", metavar="FILE"
    )
    ref: str | None = optional(
        str, "The branch whose copy of that file runs. By default the repository's default branch."
    )
    suite: str = option(str, DEFAULT_SUITE, "The suite that was planned.")
    branch: str | None = optional(str, "The branch that was planned, if not the default one.")
    capacity: dict[str, int] | None = optional(
        _capacities,
        f"The most runs queued or running on a machine, by default {_USUAL_CAPACITY}. "
        "A number, or entries such as `h100=1`.",
        metavar="N",
    )
    attempts: int = option(
        at_least(1), "3", "Give up on a commit after this many failed runs.", metavar="N"
    )
    wait: float = option(
        duration,
        "1m",
        "The most time to wait until GitHub lists a started run.",
        metavar="TIME",
    )
    dry_run: bool = option(boolean, "false", "Only say what would be started.")


@dataclass(frozen=True)
class Dispatched(Outcome):
    decisions: list[Decision]
    is_dry: bool
    has_failed: bool = False

    @property
    def exit_code(self) -> int:
        return SERVICE_FAILED if self.has_failed else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        for each in self.decisions:
            more = {"sample": each.sample, "action": each.action, "reason": each.reason}
            yield {**each.item.as_json(), **more, "dry_run": self.is_dry}

    @property
    def _rows(self) -> list[tuple[str, ...]]:
        return [
            (d.action, d.item.commit[:12], d.item.machine, str(d.sample), d.reason)
            for d in self.decisions
        ]

    @property
    def counts(self) -> Counter[str]:
        """How many decisions have each action."""
        return Counter(each.action for each in self.decisions)

    @property
    def _total(self) -> str:
        count = self.counts
        verb = "would be dispatched" if self.is_dry else "dispatched"
        return f"{count['dispatch']} {verb}, {count['defer']} deferred, {count['skip']} skipped"

    def text(self) -> str:
        rows = terminal.table(_COLUMNS, self._rows) if self.decisions else ""
        return f"{rows}\n\n{self._total}".lstrip("\n")

    def summary(self) -> str:
        return f"### {self._total}\n\n{markdown.table(_COLUMNS, self._rows)}"


def execute(options: Options, session: Session) -> Dispatched:
    if session.is_action and not options.plan:
        raise InputError("give the input `plan`, which is the `plan-file` output of plan")
    items = read_items(options.plan or "-")
    job, token = github_of(options.repository, session)
    api = WorkflowApi(job, options.workflow, token)
    limits = options.capacity or _capacities("")
    capacity = {item.machine: limits.get(item.machine, limits[""]) for item in items}
    try:
        runs = api.runs()
        started = [_started(run) for run in runs.values() if run.event == "workflow_dispatch"]
        decisions = list(decide(items, options.suite, started, capacity, options.attempts))
        done = Dispatched(decisions, options.dry_run)
        if not options.dry_run and any(each.action == "dispatch" for each in decisions):
            ref = options.ref or job.default_branch or api.default_branch()
            done = _start(api, decisions, ref, max(runs, default=0), options, session)
    except Refused as error:
        raise InputError(
            f"{error}. Copy examples/backfill's worker file, inputs and all."
        ) from None
    except Forbidden as error:
        raise InputError(
            f"{error}. Check that .github/workflows/{options.workflow} is on the default branch, "
            "and that the job has\n  permissions:\n    actions: write"
        ) from None
    session.set_output("dispatched", str(done.counts["dispatch"]))
    session.set_output("deferred", str(done.counts["defer"]))
    session.set_output("skipped", str(done.counts["skip"]))
    return done


def _started(run: ListedRun) -> Started:
    if not run.is_over:
        return Started(run.title, None)
    return Started(run.title, run.conclusion or "failure")


def _start(
    api: WorkflowApi,
    decisions: list[Decision],
    ref: str,
    newest_run: int,
    options: Options,
    session: Session,
) -> Dispatched:
    """Starts the runs, and waits until GitHub lists them, so that the next dispatcher sees them.

    A start is never repeated. After one has failed, the rest are deferred.
    """
    done = []
    sent = set()
    failure = None
    for each in decisions:
        if each.action == "dispatch" and not failure:
            try:
                api.start(ref, _inputs(each, options.suite, options.branch or ref))
            except Unanswered as error:
                if _unlisted(api, {each.title}, newest_run, options.wait):
                    failure = str(error)
            except (Forbidden, Refused):
                raise
            except ServiceError as error:
                failure = str(error)
            if not failure:
                sent.add(each.title)
        if each.action == "dispatch" and failure:
            done.append(replace(each, action="defer", reason="GitHub failed; see the log"))
        else:
            done.append(each)
    if failure:
        session.log.error(f"{failure}. The next round starts whatever is still missing.")

    missing = _unlisted(api, sent, newest_run, options.wait)
    if missing:
        expressions = {name: f"${{{{ inputs.{name} }}}}" for name in _IN_THE_RUN_NAME}
        session.log.error(
            f"GitHub lists no run called {min(missing)!r}. "
            f"{options.workflow} must have\n  run-name: {RUN_NAME.format(**expressions)}"
        )
    return Dispatched(done, is_dry=False, has_failed=bool(failure or missing))


def _inputs(decision: Decision, usual_suite: str, branch: str) -> dict[str, str]:
    """The inputs of the worker's workflow for one run."""
    return {
        "commit": decision.item.commit,
        "machine": decision.item.machine,
        "sample": str(decision.sample),
        "suite": decision.item.suite or usual_suite,
        "branch": branch,
    }


def _unlisted(api: WorkflowApi, titles: set[str], newest_run: int, seconds: float) -> set[str]:
    """Waits for runs with these titles after `newest_run`. Returns those that did not appear."""
    deadline = time.monotonic() + seconds
    pauses = growing_pauses(first=_FIRST_PAUSE, longest=_LONGEST_PAUSE)
    while titles:
        titles = titles - {run.title for run in api.runs(newest_run).values()}
        if not titles or time.monotonic() >= deadline:
            break
        time.sleep(next(pauses))
    return titles

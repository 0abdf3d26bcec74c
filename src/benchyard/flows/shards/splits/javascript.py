"""Splits jest and vitest by files. A file that a test has ended is run again without that test."""

import os
import re
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from benchyard.analysis.shards.balancing import group_of, key_of
from benchyard.flows.shards.endings import ShardOver, fault_of, how_it_died
from benchyard.flows.shards.splits.calls import Call, passing_filter
from benchyard.flows.shards.splits.cases import has_failure
from benchyard.flows.shards.splits.javascript_results import Results
from benchyard.flows.shards.splits.rounds import Round, run_in_rounds
from benchyard.flows.shards.splits.tries import doubt_about_exit
from benchyard.flows.shards.worker import Worker
from benchyard.formats.testruns.paths import portable
from benchyard.model.cases import Case
from benchyard.runner.process import Ended
from benchyard.runner.shards.javascript_notes import (
    FileRun,
    JavaScriptWatcher,
    Listing,
    Titles,
    install,
    titles_of,
)

_BETWEEN_TITLES = " (?:> )?"  # in a full name; vitest 5 has the arrow


def run_jest(worker: Worker) -> None:
    call = Call(worker, "jest")
    scripts = install(worker.scratch)
    sequencer = f"--testSequencer={scripts / 'jest_sequencer.cjs'}"
    listing = _list_files(call, scripts, [sequencer, "--listTests"])
    reporters = ["--reporters=default", f"--reporters={scripts / 'jest_reporter.cjs'}"]
    _run(worker, call, scripts, [sequencer, *reporters], listing)


def run_vitest(worker: Worker) -> None:
    call = Call(worker, "vitest")
    scripts = install(worker.scratch)
    arguments = ["--reporter=default", f"--reporter={scripts / 'vitest_reporter.cjs'}"]
    _run(worker, call, scripts, arguments, _list_files(call, scripts, arguments))


def _list_files(call: Call, scripts: Path, arguments: list[str]) -> Listing:
    watcher = JavaScriptWatcher(None, scripts, {"lists": True})
    call.ask(call.with_more(arguments), "its files")
    watcher.runs()
    if len(watcher.listings) > 1:
        why = "its command starts the runner several times; give each run a task of its own"
        raise ShardOver("not run", why)
    return watcher.listings[0] if watcher.listings else Listing([], False)


def _run(worker: Worker, call: Call, scripts: Path, arguments: list[str], listing: Listing) -> None:
    top = worker.top.resolve()
    named = {portable(path, str(top)): path for path in listing.paths}
    if len(named) < len(set(listing.paths)):
        raise ShardOver("not run", f"some test files lie outside {top}; shard from a folder above")
    files = {key_of(name, ""): named[name] for name in passing_filter(worker, sorted(named))}
    weights = {key_of(name, ""): span for name, span in worker.shard.task.spans.items()}
    ties = dict.fromkeys(files, ("coverage",)) if listing.has_threshold else {}
    if ties and worker.shard.task.count > 1:
        worker.warnings.append(
            "one shard ran all files, as no part could reach the coverage threshold. To split "
            "them, check it after merging; see docs/sharding.md."
        )

    def length(unit: str) -> tuple[int, int]:
        return weights.get(unit, 0), os.path.getsize(files[unit])

    # The longest go first, as in the runners' own order, so that no worker is left alone with one.
    share = worker.take_share(sorted(files, key=length, reverse=True), ties, weights)
    runner = _Files(worker, call, scripts, arguments, files)
    run_in_rounds(worker, runner, share, may_end_early=call.may_end_early)


class _Files:
    keeps_order = True

    def __init__(
        self, worker: Worker, call: Call, scripts: Path, arguments: list[str], paths: dict[str, str]
    ) -> None:
        self._worker = worker
        self._call = call
        self._scripts = scripts
        self._arguments = arguments
        self._paths = paths
        self._units = {path: unit for unit, path in paths.items()}
        self._is_vitest = worker.split == "vitest"
        self._are_names_chosen = False
        self.begin_try()

    def begin_try(self) -> None:
        names = {path: group_of(unit) for unit, path in self._paths.items()}
        self._results = Results(names, self._worker.scratch)
        self._behind: dict[str, set[Titles]] = {}
        """For each file that has lost its process, the tests that it is to leave out."""
        self._unexplained = ""
        """How vitest lost a process, until a test has been found that does that."""

    def run(self, units: list[str]) -> Round:
        worker = self._worker
        alone = [unit for unit in units if unit in self._behind][:1]
        now = alone or units
        settings: dict[str, object] = {"files": [self._paths[unit] for unit in now]}
        arguments = self._arguments
        if alone:
            settings["follows_tests"] = True
            if self._behind[now[0]]:
                settings["names"] = _all_but(self._behind[now[0]])
            if "names" in settings and not self._is_vitest:
                arguments = [*arguments, f"--testNamePattern={settings['names']}"]
        watcher = JavaScriptWatcher(worker.shard.task.test_timeout, self._scripts, settings)
        ended = self._call.run(self._call.with_more(arguments), watcher)

        runs = watcher.runs()
        if "names" not in settings:
            self._are_names_chosen = watcher.are_names_chosen
        lost = _lost_among(runs, watcher, is_out_of_time=worker.is_out_of_time)
        unended = {run.path for run in runs if not run.is_whole}
        whole = [run for run in runs if run.is_whole]
        done = Round()
        done.cases, done.fault = self._results.new_in(whole)
        self._note_times(whole)
        over = {self._units[run.path] for run in whole if run.path not in unended}
        if worker.is_out_of_time:
            partial_cases, _ = self._results.new_in([run for run in runs if not run.is_whole])
            done.cases += partial_cases
            done.fault = worker.out_of_time([group_of(self._units[path]) for path in unended])
            done.left = [unit for unit in units if unit not in over]
            return done

        for run in lost:
            is_followed = bool(alone) or not self._is_vitest
            if not self._settle(run, done, watcher, ended, is_followed=is_followed):
                over.add(self._units[run.path])
        done.is_cut = bool(lost)
        done.left = [unit for unit in units if unit not in over and (lost or unit not in now)]
        if not lost:
            done.left_out = set(now) - over
            done.fault = done.fault or self._fault_of(ended, watcher, done.cases)
            done.doubt = doubt_about_exit(worker)
            if watcher.bails and has_failure(done.cases):
                done.doubt = "--bail may have kept other tests from running"
        if self._unexplained and self._behind.keys().isdisjoint(done.left):
            done.fault = ShardOver("crashed", f"{self._unexplained}, but not when run again")
        return done

    def _settle(
        self,
        run: FileRun,
        done: Round,
        watcher: JavaScriptWatcher,
        ended: Ended,
        *,
        is_followed: bool,
    ) -> bool:
        """Adds what is known of a file that lost its process. Returns whether to run it again."""
        unit = self._units[run.path]
        file = group_of(unit)
        why = watcher.hung.get(run.path) or _death_of(run, ended)
        behind = self._behind.setdefault(unit, set())
        if not is_followed:
            self._unexplained = f"{file} lost its process ({why})"
            return True
        self._unexplained = ""
        test = run.running
        # jest also tells the start of a test that it was told to leave out.
        if test and self._results.has_told(run, test):
            test = None
        partial_cases, _ = self._results.new_in([run])
        done.cases += partial_cases
        if not test:
            done.fault = ShardOver("crashed", f"{file} lost its process outside any test: {why}")
            return False
        seconds = time.monotonic() - run.heard
        done.cases.append(self._results.blame(run, test, why, self._worker.last_output, seconds))
        behind |= {*map(titles_of, run.results), test}
        if self._are_names_chosen:
            done.fault = ShardOver("crashed", f"the rest of {file} never ran, as -t is in use")
        return not self._are_names_chosen

    def _fault_of(
        self, ended: Ended, watcher: JavaScriptWatcher, cases: list[Case]
    ) -> ShardOver | None:
        """What went wrong outside all files."""
        if watcher.errors and ended.problem:
            return ShardOver("failed", f"the run failed outside any test: {watcher.errors[0]}")
        return fault_of(ended, has_failed_test=has_failure(cases))

    def _note_times(self, runs: Sequence[FileRun]) -> None:
        spans = self._worker.spans
        for run in runs:
            if run.end and self._worker.tries == 1:
                file = group_of(self._units[run.path])
                spans[file] = spans.get(file, 0.0) + run.end["seconds"]

    def to_retry(self, units: Sequence[str], failed: Collection[str]) -> Collection[str]:
        return {key_of(group_of(key), "") for key in failed}


def _lost_among(
    runs: list[FileRun], watcher: JavaScriptWatcher, *, is_out_of_time: bool
) -> list[FileRun]:
    """The files that hung or lost their process. Others that were running then are innocent."""
    if is_out_of_time:
        return []
    # With --bail, a run that is otherwise well leaves files unended.
    has_died = not watcher.hung and watcher.errors != []
    unended = (run for run in runs if not run.is_whole)
    return [run for run in unended if run.end or run.path in watcher.hung or has_died]


def _death_of(run: FileRun, ended: Ended) -> str:
    said = (run.end or {}).get("failureMessage") or ""
    if signal := re.search(r"signal=(SIG\w+)", said):
        return f"its worker was killed by {signal[1]}"
    return "it ended its worker's process" if run.end or ended.code == 1 else how_it_died(ended)


def _all_but(tests: Collection[Titles]) -> str:
    """A pattern of JavaScript's for the full name of any other test."""

    def literal(title: str) -> str:
        return re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", title)

    names = (_BETWEEN_TITLES.join(map(literal, filter(None, titles))) for titles in sorted(tests))
    return f"^(?! ?(?:{'|'.join(names)})$)"

"""Splits `go test` by packages, and a package that is too long for that by its tests.

A shard builds only the packages that it runs, and the long ones, whose tests it has to list. It
runs its part of one by skipping the others' tests, so none is lost that the list did not show.
"""

import json
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from benchyard.analysis.shards.balancing import group_of, key_of
from benchyard.analysis.shards.packages import package_weights, to_split
from benchyard.flows.shards.endings import ShardOver, fault_of
from benchyard.flows.shards.splits.calls import AS_GIVEN, Call, passing_filter, quoted, words_in
from benchyard.flows.shards.splits.cases import cases_in, has_failure, with_reason
from benchyard.flows.shards.splits.rounds import Round, run_in_rounds
from benchyard.flows.shards.splits.tries import doubt_about_exit
from benchyard.flows.shards.worker import Worker
from benchyard.model.cases import FAILED, Case
from benchyard.runner.shards import go_command
from benchyard.runner.shards.go_command import GoCommand
from benchyard.runner.shards.go_events import GoEvents, PackageRun

_NAMED_FILES = "command-line-arguments"  # the package of `go test a_test.go`
_FLAGS_OF_LIST = ("C", "mod", "modfile", "overlay", "tags", "race", "asan", "msan")
_FLAGS_OF_RUNS = ("run", "skip", "json", "v")
_KINDS_OF_TESTS = ("Test", "Example", "Fuzz")
_LONGEST_PATTERN = 30_000  # characters, which a command line on Windows still holds
_LEAST_START = 0.001  # seconds


def run(worker: Worker) -> None:
    task = worker.shard.task
    call = Call(worker, "go")
    line = rf"""printf '%s\0' "$("$1" env GOFLAGS)" {AS_GIVEN}"""
    goflags, *words = words_in(call.ask(line, "its command"))
    command = go_command.parse(words, goflags.split())
    folders = _list_packages(call, command)
    # The longest go first, so that the others can run beside them.
    packages = sorted(passing_filter(worker, folders), key=lambda name: -task.spans.get(name, 0))
    long_ones = to_split(packages, task) if task.keep_together == "group" else []
    tests = _list_tests(call, command, long_ones)
    keys = [key_of(package, name) for package in packages for name in tests.get(package, [""])]
    starts = {package: task.starts.get(package, 0) for package in tests}
    share = worker.take_share(keys, weights=package_weights(task, tests), starts=starts)
    runner = _Go(worker, call, command, folders, tests)
    run_in_rounds(worker, runner, share, may_end_early=call.may_end_early)


def _list_packages(call: Call, command: GoCommand) -> dict[str, str]:
    """The folder of each package, by its import path. This builds nothing."""
    flags = [*command.only(_FLAGS_OF_LIST), "-e", "-f", "{{.ImportPath}} {{.Dir}}"]
    answer = call.ask(
        shlex.join([command.program, "list", *flags, *command.packages]), "its packages"
    )
    pairs = (line.partition(" ") for line in answer.decode(errors="surrogateescape").splitlines())
    return {package: folder for package, _, folder in pairs}


def _list_tests(call: Call, command: GoCommand, packages: list[str]) -> dict[str, list[str]]:
    """The top-level tests of these packages. One that does not build is left out, to run whole."""
    if not packages:
        return {}
    chosen = command.value("run") or "."
    flags = [*command.all_but(_FLAGS_OF_RUNS), "-json", f"-list={'.' if '/' in chosen else chosen}"]
    words = [command.program, "test", *flags, *_arguments(command, packages)]
    listed: dict[str, list[str]] = {}
    passed = set()
    for line in call.ask(f"{shlex.join(words)} || true", "its tests").splitlines():
        event = json.loads(line) if line.startswith(b'{"') else {}
        name = event.get("Output", "").strip()
        if event.get("Action") == "pass":
            passed.add(event.get("Package"))
        elif name.startswith(_KINDS_OF_TESTS) and name.isidentifier() and "Package" in event:
            listed.setdefault(event["Package"], []).append(name)
    return {
        package: list(dict.fromkeys(names))
        for package, names in listed.items()
        if package in passed and len("|".join(names)) <= _LONGEST_PATTERN
    }


def _arguments(command: GoCommand, packages: Collection[str]) -> list[str]:
    """What follows the go tool's own flags, to run these packages."""
    named = command.packages if _NAMED_FILES in packages else packages
    return [*named, *command.for_binaries]


def _with_the_panic_explained(cases: list[Case]) -> list[Case]:
    """Gives a subtest the panic that Go prints under its top-level test."""
    if not cases:
        return cases
    *earlier, (_, top, _, _, _, panic) = cases
    explained = []
    for group, name, status, seconds, attempts, why in earlier:
        if status == FAILED and name.startswith(f"{top}/") and not (why and any(why)):
            why = panic
        explained.append((group, name, status, seconds, attempts, why))
    return [*explained, cases[-1]]


class _Go:
    keeps_order = False

    def __init__(
        self,
        worker: Worker,
        call: Call,
        command: GoCommand,
        folders: Mapping[str, str],
        tests: Mapping[str, Sequence[str]],
    ) -> None:
        self._worker = worker
        self._call = call
        self._command = command
        self._folders = folders
        self._tests = tests
        self._finished: dict[str, set[str]] = {}
        """The tests of each package that have a result in this try."""

    def begin_try(self) -> None:
        self._finished = {}

    def run(self, units: list[str]) -> Round:
        worker = self._worker
        report = worker.scratch / "events.jsonl"
        with report.open("w", encoding="utf-8") as copy:
            events = GoEvents(worker.shard.task.test_timeout, self._folders, copy)
            ended = self._call.run(shlex.join(self._words(units)), events)
        all_cases, fault = cases_in(report)
        by_package: dict[str, list[Case]] = {}
        for case in all_cases:
            by_package.setdefault(case[0], []).append(case)

        done = Round()
        is_stopped = ended.code is None
        over = set()
        for name, package in events.packages.items():
            cases, is_cut = self._results_of(name, package, by_package.get(name, []), events)
            done.cases += cases
            done.is_cut = done.is_cut or is_cut
            if package.ended and not is_cut:
                over.add(name)
                self._note_times(name, package)
            has_died = package.has_failed and not (package.is_whole or is_cut)
            if has_died and package.first_test_began:
                done.fault = ShardOver("crashed", f"{name} crashed outside any test")
        left = [unit for unit in units if group_of(unit) not in over and not self._is_done(unit)]

        if worker.is_out_of_time:
            running = [test.replace(" ", "::", 1) for test in events.running(0)]
            return Round(done.cases, left, fault=worker.out_of_time(running))
        if not is_stopped:  # or else the report is cut off, as we know
            done.fault = done.fault or fault
        if done.is_cut:
            done.left = left
            return done
        done.fault = done.fault or fault_of(ended, has_failed_test=has_failure(done.cases))
        done.left_out = left
        done.doubt = doubt_about_exit(worker)
        if self._command.value("failfast") in ("", "true") and has_failure(done.cases):
            done.doubt = "-failfast may have kept other tests from running"
        return done

    def _is_done(self, unit: str) -> bool:
        package, _, name = unit.partition("::")
        return name in self._finished.get(package, ())

    def _results_of(
        self, name: str, package: PackageRun, cases: list[Case], events: GoEvents
    ) -> tuple[list[Case], bool]:
        """A package's results, and whether a test ended its binary.

        Tests that only happened to be running then are left out, to be run again.
        """
        if package.is_whole:
            return cases, False
        culprits = {
            test: why for test in package.running if (why := events.hung.get(f"{name} {test}"))
        }
        if package.ended and not (culprits or package.is_explained):
            culprits = dict.fromkeys(package.active, "it ended its package's process")
        finished = package.finished | {test.partition("/")[0] for test in culprits}
        self._finished.setdefault(name, set()).update(finished)
        kept = []
        for case in cases:
            _, test, status, _, _, _ = case
            if test in culprits:
                kept.append(with_reason(case, culprits[test]))
            elif test.partition("/")[0] in finished:
                is_bystander = status == FAILED and test in package.running
                if not is_bystander or any(each.startswith(f"{test}/") for each in culprits):
                    kept.append(case)
        if package.is_explained:
            kept = _with_the_panic_explained(kept)
        return kept, bool(culprits) or (package.is_explained and bool(package.ended))

    def _note_times(self, name: str, package: PackageRun) -> None:
        worker = self._worker
        if worker.tries > 1 or not package.ended:
            return
        first = package.first_test_began or package.ended
        worker.spans[name] = worker.spans.get(name, 0.0) + package.ended - first
        worker.starts.setdefault(name, max(package.waited + first - package.began, _LEAST_START))

    def _words(self, units: list[str]) -> list[str]:
        command = self._command
        packages = list(dict.fromkeys(map(group_of, units)))
        due = set(units)
        skips = {}
        for package in packages:
            others = [
                name for name in self._tests.get(package, ()) if key_of(package, name) not in due
            ]
            if skipped := sorted({*others, *self._finished.get(package, ())}):
                skips[package] = f"^({'|'.join(skipped)})$"
        # With -v, a test's own output can garble the events.
        replaced = ("v", "skip", "exec") if skips else ("v",)
        flags = [*command.all_but(replaced), "-json"]
        if command.value("count") is None:  # a cached result has no times
            flags.append("-count=1")
        if skips:
            flags.append(f"-exec=bash '{self._launcher(skips).as_posix()}'")
        return [command.program, "test", *flags, *_arguments(command, packages)]

    def _launcher(self, skips: Mapping[str, str]) -> Path:
        """Writes a script for `-exec`, which gives each package's binary a `-skip` of its own."""
        own_skip = self._command.value("skip")
        lines = [f"skip={shlex.quote(own_skip or '')}"]
        for package, pattern in skips.items():
            both = f"{own_skip}|{pattern}" if own_skip else pattern
            folder = quoted(Path(self._folders[package]))
            lines.append(f"if [ . -ef {folder} ]; then skip={shlex.quote(both)}; fi")
        # GOFLAGS may give a -skip too, which would win over ours.
        lines.append('for word; do shift; [[ $word == -test.skip=* ]] || set -- "$@" "$word"; done')
        lines.append(f'exec {self._command.value("exec") or ""} "$1" "-test.skip=$skip" "${{@:2}}"')
        path = self._worker.scratch / "launcher.sh"
        path.write_bytes("\n".join((*lines, "")).encode(errors="surrogateescape"))
        return path

    def to_retry(self, units: Sequence[str], failed: Collection[str]) -> Collection[str]:
        """All of a failed test's package, whose TestMain may check what the others left."""
        packages = set(map(group_of, failed))
        return [unit for unit in units if group_of(unit) in packages]

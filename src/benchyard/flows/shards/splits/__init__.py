"""The ways of running one shard's part of a task. Each raises `Ends` unless that part passed."""

import json
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from benchyard.analysis.shards import balancing
from benchyard.analysis.shards.balancing import key_of, listing_of
from benchyard.flows.shards.worker import Ends, Tests, Worker, crash_of
from benchyard.render.words import plural
from benchyard.runner import shards
from benchyard.runner.shards.scripts import heeds_variables, is_simple, names_pytest, split_of

_NO_REPORT = (
    "it left no report, so only its exit code counts; name one in `reports`, or write it to "
    "$BENCHYARD_REPORTS"
)
_NOTHING_COLLECTED = 5  # pytest's exit code


def _judge(worker: Worker, exit_message: str, failed: Collection[str], *, can_retry: bool) -> bool:
    """Whether it passed. False asks for another try."""
    if not failed and exit_message:
        raise Ends("failed", exit_message)
    if failed and not (can_retry and worker.tries <= worker.shard.task.retries):
        raise Ends("failed", "")  # the reports say why
    return not failed


def _not_run(keys: Collection[str]) -> Ends:
    return Ends("failed", f"{plural(len(keys), 'test')} did not run, such as {min(keys)}")


def _with_google_test(
    worker: Worker, arguments: list[str], *, by_variables: bool
) -> tuple[str, Tests]:
    shard = worker.shard
    status, running = worker.scratch / "status", worker.scratch / "running"
    variables = {
        "GTEST_OUTPUT": f"xml:{worker.reports}{os.sep}",
        "TEST_PREMATURE_EXIT_FILE": str(running),
        **({"GTEST_FILTER": shard.task.filter} if shard.task.filter else {}),
    }
    if by_variables:
        variables["GTEST_SHARD_INDEX"] = str(shard.index)
        variables["GTEST_TOTAL_SHARDS"] = str(shard.task.count)
        variables["GTEST_SHARD_STATUS_FILE"] = str(status)
    message = worker.run(arguments, variables)
    if running.exists():
        raise Ends("crashed", "it exited in the middle of its tests")
    tests = worker.read()
    if by_variables and not (status.exists() or heeds_variables(shard.task.command)):
        worker.ignored_split = True
        worker.listing = listing_of(tests.all) if tests.all else None
    elif by_variables and tests.reports:
        worker.listing = "by variables"
    return message, tests


def by_variables(worker: Worker) -> None:
    worker.begin_try()
    message, tests = _with_google_test(worker, [], by_variables=True)
    _require_reports(worker, message, tests)
    if tests.failed and worker.shard.task.retries:
        worker.warnings.append("only the splits gtest, pytest, list and each can retry a test")
    if not (tests.reports or worker.ignored_split):
        worker.warnings.append(_NO_REPORT)
    _judge(worker, message, tests.failed, can_retry=False)


def _require_reports(worker: Worker, message: str, tests: Tests) -> None:
    if worker.shard.task.reports and not tests.reports:
        raise Ends("failed", message or f"it wrote no {', '.join(worker.shard.task.reports)}")


def _listed(worker: Worker) -> list[str]:
    """Into a folder, where each binary of a script leaves a file of its own."""
    folder, task = worker.scratch / "lists", worker.shard.task
    arguments = ["--gtest_list_tests", f"--gtest_output=json:{folder}{os.sep}"]
    message = worker.run(arguments, {"GTEST_FILTER": task.filter or "*"}, echo=False)
    try:
        texts = (path.read_bytes().decode(errors="replace") for path in folder.iterdir())
        suites = [suite for text in texts for suite in json.loads(text)["testsuites"]]
        return [key_of(s["name"], test["name"]) for s in suites for test in s["testsuite"]]
    except (OSError, ValueError, KeyError, TypeError):
        raise Ends(
            "failed", f"{message or 'it gave no list'} when asked for its tests; see `split`"
        ) from None


def google_test(worker: Worker) -> None:
    """By GoogleTest's variables until there are durations, then by a filter of exact names."""
    due = set(worker.share(_listed(worker))) if worker.shard.task.weights else None
    while due is None or due:
        worker.begin_try()
        arguments = [f"--gtest_output=xml:{worker.reports}{os.sep}"]
        if due:
            flags = worker.scratch / "flags"  # one argument or variable holds only 128 KiB
            names = ":".join(key.replace("::", ".", 1) for key in sorted(due))
            flags.write_bytes(f"--gtest_filter={names}\n".encode())
            arguments.append(f"--gtest_flagfile={flags}")
        message, tests = _with_google_test(worker, arguments, by_variables=due is None)
        if not tests.reports:
            raise Ends("failed", message or "it wrote no report")
        if due and due - tests.all and not tests.failed:
            raise _not_run(due - tests.all)
        outside = {key for key in tests.failed if key.endswith("::")}  # a suite's own set-up
        if due and tests.all - outside - due:
            worker.ignored_split, worker.listing = True, listing_of(tests.all)
        if _judge(worker, message, tests.failed, can_retry=not outside):
            return
        # A script may have stopped before another binary, so only a bare one is narrowed.
        if worker.only_tests_failed and split_of(worker.script, worker.folder) == "gtest":
            due = tests.failed | tests.skipped  # --gtest_fail_fast skips the rest


def pytest(worker: Worker) -> None:
    task, library = worker.shard.task, worker.scratch / "plugin"
    library.mkdir()
    shutil.copyfile(balancing.__file__, library / "benchyard_balancing.py")
    plugin = Path(shards.__file__).with_name("pytest_plugin.py")
    shutil.copyfile(plugin, library / "benchyard_shard.py")
    additions = {
        "PYTHONPATH": (os.pathsep, str(library)),
        "PYTEST_PLUGINS": (",", "benchyard_shard"),
    }
    before = {name: worker.environment.get(name) for name in additions}
    variables = {
        name: joint.join(filter(None, (before[name], ours)))
        for name, (joint, ours) in additions.items()
    }
    # As in `PYTHONPATH=src pytest`, which would hide the plugin.
    worker.script = re.sub(r"(?<![^\s;&(])PYTHONPATH=", r'\g<0>"$BENCHYARD_PLUGIN"', worker.script)
    # Git Bash turns a list for Windows only if all of it is written its way.
    variables["BENCHYARD_PLUGIN"] = re.sub(r"^(\w):", r"/\1", library.as_posix()) + ":"
    done: set[str] = set()
    while True:
        worker.begin_try()
        folder = worker.scratch / f"try-{worker.tries}"
        folder.mkdir()
        settings = {"index": worker.shard.index, "count": task.count, "done": sorted(done)}
        settings |= {"weights": task.weights, "usual": task.usual, "environment": before}
        settings |= {"folder": str(folder), "reports": str(worker.reports), "filter": task.filter}
        (folder / "settings").write_text(json.dumps(settings))
        variables["BENCHYARD_SHARD_SETTINGS"] = str(folder / "settings")
        message, notes = worker.run([], variables), _notes(folder)
        if message and "benchyard_shard" in worker.last_output and not notes["start"]:
            raise Ends("failed", "it drops the plugin from PYTHONPATH; add to that, or set `env`")
        if len(notes["start"]) > len(notes["end"]):
            raise Ends("crashed", "pytest exited in the middle of its tests")
        tests = worker.read()
        if not message and any(not count for _, count in notes["listing"]):
            raise Ends("failed", "pytest found no tests; check its paths and the filter")
        if not notes["start"]:  # as in a container, or under tox, which hides variables
            worker.ignored_split, worker.listing = not message, listing_of(tests.all)
        elif not message:  # a script that failed may have stopped before another pytest
            worker.listing = listing_of(digest for digest, _ in notes["listing"])
        done |= {key for (key,) in notes["done"]}
        failed = {key for (key,) in notes["failed"]} - done
        left = {key for (keys,) in notes["due"] for key in keys} - done - failed
        if left and not message:
            raise _not_run({key.partition(" ")[2] for key in left})
        done = done if worker.only_tests_failed else set()
        if _judge(worker, message, failed or tests.failed, can_retry=bool(failed)):
            return


def _notes(folder: Path) -> dict[str, list[list[Any]]]:
    kinds = ("start", "end", "listing", "due", "done", "failed")
    found: dict[str, list[list[Any]]] = {kind: [] for kind in kinds}
    for path in folder.glob("*.notes"):
        for line in path.read_text().split("\n")[:-1]:
            kind, *rest = json.loads(line)
            found[kind].append(rest)
    return found


def own_items(worker: Worker, items: Collection[str]) -> list[str]:
    return [key.removeprefix("::") for key in worker.share([key_of("", item) for item in items])]


def item_list(worker: Worker) -> None:
    """A retry is of the whole list, as only the command knows which item a test belongs to."""
    items, path = own_items(worker, worker.shard.task.items), worker.scratch / "items"
    is_pytest = names_pytest(worker.script)
    worker.listing = worker.listing if is_pytest else None  # others need not count their tests
    path.write_bytes("".join(f"{item}\n" for item in items).encode())
    arguments = [] if "SHARD_LIST" in worker.shard.task.command else items
    while items:
        worker.begin_try()
        variables = {"BENCHYARD_SHARD_LIST": str(path)}
        if is_pytest:
            report = shlex.quote(f"--junitxml={worker.reports / 'pytest.xml'}")
            variables["PYTEST_ADDOPTS"] = f"{worker.environment.get('PYTEST_ADDOPTS', '')} {report}"
        message, tests = worker.run(arguments, variables), worker.read()
        if is_pytest and is_simple(worker.script) and worker.exit_code == _NOTHING_COLLECTED:
            message = ""
        _require_reports(worker, message, tests)
        if not tests.reports:
            worker.listing = None
            worker.warnings.append(f"{_NO_REPORT}. If it takes one item, set split to `each`")
        if _judge(worker, message, tests.failed, can_retry=True):
            return


def each_item(worker: Worker) -> None:
    def run(item: str) -> str:
        own = tempfile.mkdtemp(dir=worker.reports)  # or each would replace the last one's report
        ended = worker.start([item], {"BENCHYARD_REPORTS": own})
        worker.keep_declared()
        return (ended.problem and (crash_of(ended) or ended.problem.message)) or ""

    one_by_one(worker, own_items(worker, worker.shard.task.items), run)


def one_by_one(worker: Worker, items: list[str], run: Callable[[str], str]) -> None:
    """Each item is a test of its own, which is how its duration reaches the next plan."""
    while items:
        worker.begin_try()
        rows = []
        try:
            for item in items:
                worker.log.info(f"Running {item}")
                started = time.monotonic()
                message = run(item)
                row = {"name": item, "status": "failed" if message else "passed"}
                rows.append(
                    {**row, "message": message, "duration": (time.monotonic() - started) * 1000}
                )
        finally:
            report = {"results": {"tool": {"name": "benchyard"}, "tests": rows}}
            (worker.reports / "items.json").write_text(json.dumps(report))
        tests = worker.read()
        failed = [str(row["name"]) for row in rows if row["message"]]
        if _judge(worker, "", tests.failed, can_retry=bool(failed)):
            return
        items = failed

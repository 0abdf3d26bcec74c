"""Takes hold of the runner's call in a user's script, to give it other arguments each time."""

import fnmatch
import shlex
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from benchyard.flows.shards.endings import ShardOver
from benchyard.flows.shards.worker import Worker
from benchyard.model.shards import Split
from benchyard.runner.process import Ended
from benchyard.runner.shards.recognising import runner_calls
from benchyard.runner.shards.watching import TestWatcher

AS_GIVEN = '"$@"'
"""In a line of bash for a `Call`, the words that the user's script has there."""


class Call:
    """The script runs whole each time, with a line of ours in the place of the runner's command."""

    def __init__(self, worker: Worker, split: Split) -> None:
        task = worker.shard.task
        calls = [call for call in runner_calls(task.command, worker.folder) if call.split == split]
        if len(calls) != 1:
            raise ShardOver(
                "not run",
                f"the split {split} needs a script that calls {split} once, by name, and this one "
                f"does so {len(calls)} times; see docs/sharding.md",
            )
        (call,) = calls
        self._worker = worker
        self._stand_in = worker.scratch / "call.sh"
        self._variables = {"BENCHYARD_CALL": self._stand_in.as_posix()}
        self._dashes = ["--"] if call.needs_dashes else []
        self._has_dashes = call.has_dashes
        self.may_end_early = not call.is_last
        # Descriptor 9 takes the runner's output past any pipe or file that the script has for it.
        before, after = task.command[: call.start], task.command[call.start :]
        worker.script = f'exec 9>&1; {before}bash "$BENCHYARD_CALL" {after}'
        if task.reports:
            worker.warnings.append(f"{split} tells its own results, so `reports` is not read")
        worker.reads_own_reports_only()

    def with_more(self, arguments: Sequence[str]) -> str:
        """The user's command with these arguments after its flags."""
        if self._has_dashes:
            words = self.words
            end = max(place for place, word in enumerate(words) if word == "--")
            return shlex.join([*words[:end], *arguments, *words[end:]])
        return f"{AS_GIVEN} {shlex.join([*self._dashes, *arguments])}"

    def ask(self, line: str, what: str) -> bytes:
        """Runs a line that lists something, and returns what it prints."""
        answer = self._worker.scratch / "answer"
        done = self._worker.scratch / "answered"
        done.unlink(missing_ok=True)
        self._write(f"{{ {line}; }} > {quoted(answer)} || exit\n: > {quoted(done)}")
        failure = self._worker.list_tests([], self._variables)
        if not done.exists():
            if answer.exists():  # some runners print their errors there
                self._worker.log.info(answer.read_bytes().decode(errors="replace"))
            raise ShardOver("failed", f"{failure or 'it gave no answer'} when asked for {what}")
        return answer.read_bytes()

    @cached_property
    def words(self) -> list[str]:
        """The user's command, as the shell has expanded it."""
        return words_in(self.ask(rf"printf '%s\0' {AS_GIVEN}", "its command"))

    def run(self, line: str, watcher: TestWatcher) -> Ended:
        """Runs a line that runs tests."""
        self._write(f"exec {line} >&9 2>&9 9>&-")
        return self._worker.watch([], self._variables, watcher)

    def _write(self, text: str) -> None:
        self._stand_in.write_bytes(f"{text}\n".encode(errors="surrogateescape"))


def quoted(path: Path) -> str:
    return shlex.quote(path.as_posix())


def words_in(data: bytes) -> list[str]:
    """The words that `printf '%s\\0'` has printed."""
    return data.decode(errors="surrogateescape").split("\0")[:-1]


def passing_filter(worker: Worker, names: Iterable[str]) -> list[str]:
    """The names that the task's `filter` matches, if it has one."""
    pattern = worker.shard.task.filter or "*"
    return [name for name in names if fnmatch.fnmatchcase(name, pattern)]

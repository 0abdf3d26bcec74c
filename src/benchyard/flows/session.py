"""What a command is given besides its options, and what it gives back."""

import gc
import os
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from benchyard.errors import BAD_NEWS, CANCELLED, OK, SERVICE_FAILED, BenchyardError
from benchyard.flows.progress import Bars
from benchyard.git.remote import Server
from benchyard.git.repository import Repository
from benchyard.log import Log
from benchyard.services.github.job import Job, current_job
from benchyard.store import Store, open_backend
from benchyard.store.watched import WatchedBackend

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Outcome:
    """A command's answer, in each form that someone may want it."""

    IS_JSON_FOR_PROGRAMS: ClassVar[bool] = False
    """Whether a pipe or a file gets JSON even without `--json`, as scripts rely on that."""

    @property
    def exit_code(self) -> int:
        return OK

    def json_lines(self) -> Iterable[dict[str, Any]]:
        return ()

    def text(self) -> str | None:
        """The answer for people, or None if the JSON serves them too."""
        return None

    def texts(self) -> Iterable[str] | None:
        """The text in pieces. A command whose text may be long overrides this instead."""
        text = self.text()
        if text is None:
            return None
        return [text] if text else []

    def summary(self) -> str:
        """Markdown for the job summary."""
        return ""


def exit_code_of(*, is_red: bool, service_failed: bool) -> int:
    """The exit code of an answer that was given. Bad news outranks a service that failed."""
    if is_red:
        return BAD_NEWS
    return SERVICE_FAILED if service_failed else OK


@dataclass
class Session:
    """One call of a command: its log, its token, its job and what must be closed at its end."""

    log: Log = field(default_factory=Log)
    token: str | None = field(default=None, repr=False)
    is_action: bool = False
    set_output: Callable[[str, str], None] = lambda name, value: None
    """Called as soon as a value is known, so that it is there after a later failure too."""
    cleanup: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def job(self) -> Job | None:
        return current_job(os.environ)

    @cached_property
    def repository(self) -> Repository:
        job = self.job
        server = Server(job.server_url, job.repository, self.token) if job else None
        return self.cleanup.enter_context(closing(Repository(Path.cwd(), server)))

    @cached_property
    def bars(self) -> Bars:
        return self.cleanup.enter_context(closing(Bars(self.log)))

    @property
    def default_branch(self) -> str | None:
        return self.job.default_branch if self.job else self.repository.default_branch()

    def open_store(self, address: str) -> Store:
        """Opens a store, which stays open until the session ends."""
        backend = open_backend(address, self.repository)
        self.cleanup.callback(backend.close)
        if self.bars.are_shown:
            backend = WatchedBackend(backend, self.bars.task)
        return Store(backend)

    def place_for(self, name: str) -> Path:
        """Where a file of ours goes by default. An action keeps out of the work tree."""
        temporary = os.environ.get("RUNNER_TEMP")
        # A container's own temporary folder has a path that later steps cannot open.
        if self.is_action and temporary and "BENCHYARD_CONTAINER" not in os.environ:
            return Path(tempfile.mkdtemp(prefix="benchyard-", dir=temporary), name)
        return Path(name).absolute() if self.is_action else Path(name)

    def output_file(self, given: str | None, usual_name: str) -> Path | None:
        """The file that was asked for. An action has one in any case, for its later steps."""
        if given:
            return Path(given)
        return self.place_for(usual_name) if self.is_action else None

    def run(self, command: Callable[[], int]) -> int:
        """Runs a command and returns its exit code. Errors and cancellation become a message."""
        try:
            with _signals_interrupt(), _rare_collections(), self.cleanup:
                return command()
        except BenchyardError as error:
            self.log.error(str(error))
            return error.exit_code
        except KeyboardInterrupt:
            self.log.error("cancelled")
            return CANCELLED
        except OSError as error:  # a full disk, mostly
            self.log.error(f"{error}. Check the path, its permissions and free space.")
            return SERVICE_FAILED


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Makes the garbage collector run seldom: commands make millions of objects, and few cycles."""
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def _signals_interrupt() -> Iterator[None]:
    """Turns each signal that asks us to stop into `KeyboardInterrupt`, so that clean-up runs."""
    before = {}
    for name in _STOP_SIGNALS:
        number = getattr(signal, name, None)
        if number is None:  # not on this system
            continue
        # One that is ignored, as SIGHUP is under nohup, stays ignored.
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
            before[number] = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

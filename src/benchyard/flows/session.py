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
from typing import Any

from benchyard.errors import CANCELLED, OK, SERVICE_FAILED, BenchyardError
from benchyard.git.remote import Server
from benchyard.git.repository import Repository
from benchyard.log import Log
from benchyard.services.github.job import Job, current_job
from benchyard.store import Store, open_store


class Outcome:
    """A command's answer, in each form that someone may want it."""

    @property
    def exit_code(self) -> int:
        return OK

    def json_lines(self) -> Iterable[dict[str, Any]]:
        return ()

    def text(self) -> str | None:
        """For people. None if the JSON serves them too."""
        return None

    def texts(self) -> Iterable[str] | None:
        """The same in pieces, for a command whose text may be long."""
        return None if (text := self.text()) is None else [text] * bool(text)

    def summary(self) -> str:
        """Markdown for the job summary."""
        return ""


@dataclass
class Session:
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

    @property
    def default_branch(self) -> str | None:
        return self.job.default_branch if self.job else self.repository.default_branch()

    def open_store(self, address: str) -> Store:
        """It stays open until the session ends."""
        store = open_store(address, self.repository)
        self.cleanup.callback(store.backend.close)
        return store

    def place_for(self, name: str) -> Path:
        """Where a file of ours goes by default. An action keeps out of the work tree."""
        temporary = os.environ.get("RUNNER_TEMP")
        # A container's own temporary folder has a path that later steps cannot open.
        if self.is_action and temporary and "BENCHYARD_CONTAINER" not in os.environ:
            return Path(tempfile.mkdtemp(prefix="benchyard-", dir=temporary), name)
        return Path(name).absolute() if self.is_action else Path(name)

    def run(self, command: Callable[[], int]) -> int:
        """The command's exit code. Errors and cancellation become a message and a code."""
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
    """Commands make millions of small objects, and hardly a cycle."""
    before = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def _signals_interrupt() -> Iterator[None]:
    """Every polite way to stop us unwinds the stack, so that clean-up runs."""
    numbers = [getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
    before = {
        number: signal.signal(number, signal.default_int_handler)
        for number in numbers
        if number and (number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

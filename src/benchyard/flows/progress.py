"""Shows how far long work has come, on a terminal and nowhere else."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from benchyard.log import Log

if TYPE_CHECKING:
    from rich.progress import Progress


class Bars:
    """A bar on standard error for each task that is under way. None stays when its task ends."""

    def __init__(self, log: Log) -> None:
        self.are_shown = log.has_a_terminal
        self._display: Progress | None = None
        self._lock = threading.RLock()

    @contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Shows a bar, and gives the function that is told how many more steps are done."""
        if not self.are_shown:
            yield lambda steps: None
            return
        with self._lock:
            display = self._display = self._display or _started()
            task = display.add_task(title, total=total, count="")
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            count = f"{done:,} of {total:,}" if total else f"{done:,}"
            display.update(task, completed=done, count=count)

        try:
            yield advance
        finally:
            with self._lock:
                if len(display.tasks) == 1 and display is self._display:
                    self.close()
                display.remove_task(task)

    def close(self) -> None:
        """Clears the terminal of all bars, also of those whose work was left unfinished."""
        with self._lock:
            if self._display:
                self._display.stop()
                self._display = None


def _started() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), "{task.fields[count]}", TimeElapsedColumn())
    # Lines of the log appear above the bars. Standard output must stay where it was sent.
    console = Console(stderr=True, soft_wrap=True)
    display = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    display.start()
    return display

"""Runs all the shards of a plan on this machine's cores."""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchyard.flows.shards.results import Arrived
from benchyard.flows.shards.running import Setting, run_shard
from benchyard.log import Log
from benchyard.model.shards import Plan, Shard
from benchyard.render import shards as render
from benchyard.runner.machine import usable_cores


def run_locally(
    plan: Plan, folder: Path, setting: Setting, jobs: int | None, log: Log
) -> list[Arrived]:
    """Runs `jobs` shards of tests at once, and then those of benchmarks one by one."""
    stop = threading.Event()
    running: list[str] = []
    arrived: list[Arrived] = []

    def run(shard: Shard) -> tuple[Shard, Arrived]:
        running.append(shard.title)
        result = run_shard(plan, shard, folder / shard.id, replace(setting, stop=stop))
        running.remove(shard.title)
        return shard, Arrived(result, folder / shard.id)

    def run_all(shards: list[Shard], workers: int) -> None:
        with ThreadPoolExecutor(workers) as pool, _showing(running):
            try:
                for job in as_completed([pool.submit(run, shard) for shard in shards]):
                    shard, done = job.result()
                    arrived.append(done)
                    progress = f"[{len(arrived)}/{len(plan.shards)}]"
                    log.info(f"{progress} {render.line(shard, done.result)}")
            except BaseException:
                stop.set()
                pool.shutdown(cancel_futures=True)
                raise

    testing = [shard for shard in plan.shards if shard.task.split != "benchmarks"]
    measuring = [shard for shard in plan.shards if shard.task.split == "benchmarks"]
    run_all(testing, workers=jobs or usable_cores())
    run_all(measuring, workers=1)  # benchmarks have the machine to themselves
    return arrived


@contextmanager
def _showing(running: list[str]) -> Iterator[None]:
    """Shows, on a terminal, a line that says which shards are running."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")

    def current() -> Spinner:
        spinner.update(text=Text(f"Running {', '.join(running)}"))
        return spinner

    with Live(get_renderable=current, console=Console(stderr=True), transient=True):
        yield

"""Run benchmarks on a GPU that is held, checked and watched, and write a run file."""

from dataclasses import dataclass

from benchyard.flows.benchmarks import running
from benchyard.flows.benchmarks.options import GpuOptions
from benchyard.flows.benchmarks.outcome import Judged
from benchyard.flows.benchmarks.programs import choose_bench
from benchyard.flows.benchmarks.running import Measured, RunOptions, run_on
from benchyard.flows.options import group
from benchyard.flows.session import Session

OUTPUTS = running.OUTPUTS


@dataclass(frozen=True, kw_only=True)
class Options:
    running: RunOptions = group(RunOptions)
    devices: GpuOptions = group(GpuOptions)


def execute(options: Options, session: Session) -> Measured | Judged:
    return run_on(choose_bench(options.devices, session, is_gpu=True), options.running, session)

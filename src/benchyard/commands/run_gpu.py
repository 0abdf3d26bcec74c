"""Run benchmarks on a GPU that is held, checked and watched, and write a run file."""

from dataclasses import dataclass

from benchyard.commands import run
from benchyard.flows.benchmarks.options import GpuOptions, gpu_bench
from benchyard.flows.benchmarks.publishing import Judged
from benchyard.flows.session import Session

OUTPUTS = run.OUTPUTS


@dataclass(frozen=True, kw_only=True)
class Options(GpuOptions, run.RunOptions):
    pass


def execute(options: Options, session: Session) -> run.Measured | Judged:
    return run.run_on(gpu_bench(options, session), options, session)

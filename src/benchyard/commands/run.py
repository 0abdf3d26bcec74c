"""Run benchmarks and write a run file; with --against, base and head in turns."""

from dataclasses import dataclass

from benchyard.flows.benchmarks import running
from benchyard.flows.benchmarks.options import GpuOptions
from benchyard.flows.benchmarks.outcome import Judged
from benchyard.flows.benchmarks.programs import choose_bench
from benchyard.flows.benchmarks.running import Measured, RunOptions, run_on
from benchyard.flows.options import boolean, group, option
from benchyard.flows.session import Session

OUTPUTS = running.OUTPUTS


@dataclass(frozen=True, kw_only=True)
class Options:
    running: RunOptions = group(RunOptions)
    devices: GpuOptions = group(GpuOptions, in_the_action=())  # the action run-gpu has them
    gpu: bool = option(
        boolean, "false", "Choose, hold and watch a GPU for the benchmarks.", only="cli"
    )


def execute(options: Options, session: Session) -> Measured | Judged:
    bench = choose_bench(options.devices, session, is_gpu=options.gpu)
    return run_on(bench, options.running, session)

"""The options that say which GPU to use, and how."""

import re
from dataclasses import dataclass, fields

from benchyard.errors import InputError
from benchyard.flows import options as kinds
from benchyard.flows.options import option, optional
from benchyard.flows.session import Session
from benchyard.runner.bench import Bench

_ALL = 1 << 10


def _count(text: str) -> int:
    if text.lower() == "all":
        return _ALL
    try:
        return kinds.at_least(1)(text)
    except ValueError:
        raise ValueError("write a number of GPUs, or all") from None


@dataclass(frozen=True, kw_only=True)
class GpuOptions:
    device: str = option(
        str,
        "any",
        "Take the first free GPU of these: indices, UUIDs or parts of a name, split by commas.",
    )
    spread: int = option(
        _count,
        "1",
        "Spread the executables over up to this many free GPUs of one model, or `all`.",
        metavar="N",
    )
    wait: float = option(
        kinds.duration,
        "10m",
        "The most time to wait, in all, for the GPU to be free and cool.",
        metavar="TIME",
    )
    max_temperature: int | None = optional(
        kinds.at_least(1),
        "Start only at or below this many °C. By default 60, or as cool as the card gets.",
        metavar="CELSIUS",
    )
    retries: int = option(
        kinds.at_least(0),
        "2",
        "How often to run again an executable whose GPU was throttled or shared.",
        metavar="N",
    )
    ignore_processes: re.Pattern[str] | None = optional(
        kinds.regex,
        "Processes whose name has a match may stay on the GPU.",
        metavar="REGEX",
    )
    lock_clocks: int | None = optional(
        kinds.at_least(1),
        "Lock the GPU's clock at this many MHz while measuring. It needs root or sudo.",
        metavar="MHZ",
    )


def gpu_bench(options: GpuOptions, session: Session) -> Bench:
    from benchyard.runner.gpu.bench import GpuBench
    from benchyard.runner.gpu.station import Rules

    return GpuBench(
        options.device,
        Rules(options.wait, options.retries, options.max_temperature, options.ignore_processes),
        session.log,
        most=options.spread,
        mhz=options.lock_clocks,
        job=session.job.url if session.job else None,
    )


def refuse_gpu_options(options: GpuOptions) -> None:
    for each in fields(GpuOptions):
        if getattr(options, each.name) != each.default:
            raise InputError(f"--{each.name.replace('_', '-')} is about a GPU; add --gpu")

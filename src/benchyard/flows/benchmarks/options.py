"""The groups of options that the commands for benchmarks share."""

import re
from dataclasses import dataclass

from benchyard import formats
from benchyard.analysis.verdict.paired import FEWEST_ROUNDS
from benchyard.flows.options import (
    at_least,
    boolean,
    duration,
    lines,
    names,
    one_of,
    option,
    optional,
    regex,
    size,
    when,
    words,
)
from benchyard.model.measurement import Better
from benchyard.runner.harnesses.dialects import DIALECTS
from benchyard.runner.turns import USUAL_ROUNDS, USUAL_SECONDS

RUN_FILE = "benchyard-run.jsonl"
RESULTS_HELP = (
    "Result files, folders or globs, split by lines or commas: a harness's output or run files."
)
_DIRECTIONS: tuple[Better, ...] = ("lower", "higher")
_ALL_GPUS = 1 << 10  # more than any machine has


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How result files are read."""

    format: str | None = optional(
        one_of(*formats.NAMES),
        "A format's name in docs/formats.md. By default it is recognised from the content.",
    )
    better: Better | None = optional(
        one_of(*_DIRECTIONS),
        "`lower` or `higher`, for every number read. By default the unit says.",
    )
    unit: str | None = optional(
        str, "The unit of numbers whose file gives none, such as `ms` or `GB/s`.", metavar="UNIT"
    )
    value_columns: tuple[str, ...] = option(
        lines,
        "",
        "The columns of a table that hold results, split by lines or commas. "
        "By default their titles say.",
        metavar="TITLES",
    )
    name_columns: tuple[str, ...] = option(
        lines,
        "",
        "The columns of a table that together name a benchmark, split by lines or commas.",
        metavar="TITLES",
    )
    allow_empty: bool = option(boolean, "false", "Finding no file or no benchmark is no error.")
    max_file_size: int = option(size, "256MiB", "The largest result file to read.", metavar="SIZE")


def _named_commands(text: str) -> tuple[tuple[str, str], ...]:
    """Parses lines of NAME=COMMAND."""
    found: dict[str, str] = {}
    for line in lines(text):
        name, _, command = (part.strip() for part in line.partition("="))
        # In `app --level=9`, what stands before the sign is a command that lacks its name.
        if not (name and command) or re.search(r"\s-", name):
            raise ValueError("write NAME=COMMAND, one to a line, such as start-up=./app --version")
        if name in found:
            raise ValueError(f"two commands are called {name}; give each a name of its own")
        found[name] = command
    return tuple(found.items())


@dataclass(frozen=True, kw_only=True)
class MeasureOptions:
    """What is built and run, and where its results go."""

    directory: str | None = optional(
        str,
        "A folder of Google Benchmark, NVBench or primbench executables to run.",
        metavar="DIR",
        positional=True,
    )
    command: str | None = optional(
        str, "A bash script that runs the benchmarks, instead of `directory`.", metavar="CMD"
    )
    results: tuple[str, ...] = option(
        lines,
        "",
        "The result files: names or globs, split by lines or commas. "
        "Without it, what `command` prints is read.",
        metavar="GLOB",
    )
    time: tuple[tuple[str, str], ...] = option(
        _named_commands,
        "",
        "Plain commands, each as `NAME=COMMAND` on a line of its own. Each gives `time`, "
        "`cpu_time` and `peak_memory`.",
        metavar="NAME=COMMAND",
        repeats=True,
    )
    size: tuple[str, ...] = option(
        lines,
        "",
        "Files whose `size` is measured: names, folders or globs, split by lines or commas.",
        metavar="GLOB",
    )
    build: str | None = optional(
        str, "A bash script that builds the benchmarks in a fresh checkout.", metavar="CMD"
    )
    pattern: re.Pattern[str] = option(
        regex,
        "^benchmark",
        "Run the executables in `directory` whose name starts with a match of this regex.",
        metavar="REGEX",
    )
    discover: bool = option(
        boolean,
        "false",
        "Instead of going by `pattern`, run every executable in or below `directory` that links "
        "Google Benchmark, NVBench or primbench.",
    )
    harness: str | None = optional(
        one_of(*DIALECTS),
        f"The executables' library: {', '.join(f'`{name}`' for name in DIALECTS)}. "
        "By default it is recognised from their content.",
        metavar="NAME",
    )
    filter: str | None = optional(
        str, "Run only the executables' benchmarks that match this regex.", metavar="REGEX"
    )
    repetitions: int | None = optional(
        at_least(1),
        "How often the executables run each benchmark, and how often each command of `time` runs.",
        metavar="N",
    )
    arguments: tuple[str, ...] = option(
        words, "", "More arguments for the executables, quoted as in a shell.", metavar="ARGS"
    )
    timeout: float | None = optional(
        duration,
        "A time limit for each executable or command, such as `10m`.",
        metavar="TIME",
    )
    against: str | None = optional(
        str,
        "Build this commit and the head in separate work trees, run them in turns, and judge. "
        "`auto` is the base of a pull request or branch, and nothing on the default branch.",
        metavar="REF",
    )
    overlay: tuple[str, ...] = option(
        lines,
        "",
        "Files or folders to copy from this checkout into the other commit's, "
        "so that it can run a benchmark that it lacks.",
        metavar="PATH",
    )
    budget: float | None = optional(
        duration,
        "The most time for running base and head in turns, such as `5m`; builds do not count. "
        f"By default {USUAL_SECONDS:g} seconds, or as long as {USUAL_ROUNDS} rounds take.",
        metavar="TIME",
    )
    rounds: int | None = optional(
        at_least(FEWEST_ROUNDS),
        "Run this many rounds of everything, instead of stopping when a benchmark is decided.",
        metavar="N",
    )
    pass_env: tuple[str, ...] = option(
        names,
        "",
        "GitHub and AWS credentials are hidden from the benchmarks; name any that they need.",
        metavar="NAMES",
    )
    raw_dir: str | None = optional(
        str,
        "Keep the harness's own files here, as `<executable>_<version>_<machine>.json`, "
        "with the output of `rocminfo`, `deviceQuery` and `nvidia-smi`, where they are installed.",
        metavar="DIR",
    )
    raw_version: str | None = optional(
        str, "The version in the file names of `raw-dir`. By default the commit.", metavar="TEXT"
    )
    output: str | None = optional(
        str,
        f"Where to write the run file. By default `{RUN_FILE}`, which an action puts in a "
        "temporary folder.",
        metavar="FILE",
    )

    @property
    def has_programs(self) -> bool:
        """Whether there is anything to measure, and not only files to read."""
        return bool(self.command or self.directory or self.time or self.size)


@dataclass(frozen=True, kw_only=True)
class ExamineOptions:
    """What is done with base and head after their turns."""

    count: str = option(
        when,
        "auto",
        "Also count the instructions of base and head, under valgrind. `auto` counts what ran in "
        "turns, where valgrind is installed and the harness is known. `always` needs valgrind, and "
        "counts every benchmark. Or `never`.",
        metavar="WHEN",
    )
    explain: str = option(
        when,
        "auto",
        "`auto` profiles what regressed, names the function and line, and draws a flame graph. "
        "`always` profiles every benchmark that ran in turns. Or `never`.",
        metavar="WHEN",
    )
    count_budget: float = option(
        duration, "3m", "The most time for counting, and again for profiling.", metavar="TIME"
    )


@dataclass(frozen=True, kw_only=True)
class EvidenceOptions:
    """What a run is judged against."""

    base: str | None = optional(
        str,
        "Judge against the history up to this commit. "
        "By default the pull request's base, a branch's fork point, or else the commit's parent.",
        metavar="SHA",
    )
    rerun: tuple[str, ...] = option(
        lines,
        "",
        "Results of the same commit from another job, to settle suspects.",
        metavar="FILE",
    )


@dataclass(frozen=True, kw_only=True)
class FailOptions:
    """Which verdicts are red."""

    fail_on_regression: bool = option(
        boolean,
        "true",
        "Fail when a benchmark regressed. An action does not fail a push to the default branch "
        "for a regression against its history.",
    )
    fail_on_inconclusive: bool = option(
        boolean, "false", "Also fail when a benchmark may have regressed, or cannot be judged yet."
    )


@dataclass(frozen=True, kw_only=True)
class CommentOptions:
    """When a pull request gets a comment, and which label accepts a regression."""

    comment: str = option(
        when,
        "auto",
        "`auto` comments on a pull request when there is bad news, and from then on keeps that "
        "comment up to date. Or `always`, or `never`.",
        metavar="WHEN",
    )
    accept_label: str = option(
        str, "accept-regression", "A pull request with this label may regress.", metavar="LABEL"
    )


def _gpu_count(text: str) -> int:
    if text.lower() == "all":
        return _ALL_GPUS
    try:
        return at_least(1)(text)
    except ValueError:
        raise ValueError("write a number of GPUs, or all") from None


@dataclass(frozen=True, kw_only=True)
class GpuOptions:
    """Which GPU is used, and how."""

    device: str = option(
        str,
        "any",
        "Take the first free GPU of these: indices, UUIDs or parts of a name, split by commas.",
    )
    spread: int = option(
        _gpu_count,
        "1",
        "Spread the executables over up to this many free GPUs of one model, or `all`.",
        metavar="N",
    )
    wait: float = option(
        duration,
        "10m",
        "The most time to wait, in all, for the GPU to be free and cool.",
        metavar="TIME",
    )
    max_temperature: int | None = optional(
        at_least(1),
        "Start only at or below this many °C. By default 60, or as cool as the card gets.",
        metavar="CELSIUS",
    )
    retries: int = option(
        at_least(0),
        "2",
        "How often to run again an executable whose GPU was throttled or shared.",
        metavar="N",
    )
    ignore_processes: re.Pattern[str] | None = optional(
        regex,
        "Processes whose name has a match may stay on the GPU.",
        metavar="REGEX",
    )
    lock_clocks: int | None = optional(
        at_least(1),
        "Lock the GPU's clock at this many MHz while measuring. It needs root or sudo.",
        metavar="MHZ",
    )


def max_samples_option() -> int:
    return option(
        at_least(0),
        "256",
        "Where there are more samples, store this many evenly spaced quantiles; 0 stores all.",
        metavar="N",
    )


def _scope(text: str) -> str:
    if text.lower() in ("all", "suspects"):
        return text.lower()
    try:
        return "all" if boolean(text) else "none"
    except ValueError:
        raise ValueError("write true, suspects or false") from None


def settle_option() -> str:
    """Declares `settle`, whose value is `all`, `suspects` or `none`."""
    return option(
        _scope,
        "true",
        "Unless it has only `results`, a pull request runs base and head in turns for all that "
        "history has not cleared. `suspects` does so only for what looks slower or has too little "
        "history, and `false` never.",
        metavar="WHAT",
    )

"""A task's options, given once as flags or inputs, or several times in a table."""

import fnmatch
import glob
import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, get_args

from benchyard.errors import InputError
from benchyard.flows.options import (
    at_least,
    declared,
    lines,
    one_of,
    option,
    optional,
    regex,
)
from benchyard.flows.options import duration as parse_duration
from benchyard.formats.config import read_toml
from benchyard.formats.text import decode
from benchyard.model.shards import USUAL_RESTARTS, Split, Task, Together
from benchyard.runner.shards.scripts import takes_arguments, takes_one_item

_SPLITS: tuple[Split, ...] = tuple(each for each in get_args(Split) if each != "benchmarks")
_RUNNERS = {"darwin": "macos-latest", "win32": "windows-latest"}
_LARGEST_LIST = 256 << 20  # bytes of a file of items


def variables(text: str) -> tuple[tuple[str, str], ...]:
    """Parses lines of NAME=VALUE."""
    pairs = []
    for line in lines(text):
        name, sign, value = line.partition("=")
        if not (name.isidentifier() and sign):
            raise ValueError("write NAME=VALUE, one to a line")
        pairs.append((name, value))
    return tuple(pairs)


def _labels(text: str) -> tuple[str, ...]:
    """Parses a runner's labels, from a list or the JSON of `runs-on`. A group is `group=NAME`."""
    if text.startswith("{"):
        found = json.loads(text)
        group = [f"group={found['group']}"] if found.get("group") else []
        return (*group, *_labels(json.dumps(found.get("labels", []))))
    return tuple(filter(None, (part.strip(" \t\r\"'[]") for part in re.split(r"[,\n]", text))))


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    command: str | None = optional(
        str, "A bash script that runs the tests. The CLI takes it after `--` too.", metavar="CMD"
    )
    shards: int | None = optional(
        at_least(1), "How many shards; by default 4. With `duration`, the most.", metavar="N"
    )
    duration: float | None = optional(
        parse_duration, "As many shards as it takes for each to last this long.", metavar="TIME"
    )
    split: Split = option(
        one_of(*_SPLITS),
        "auto",
        "A runner: `gtest`, `pytest`, `ctest`, `go`, `jest`, `vitest` or `nextest`. Or `variables` "
        "(GoogleTest's, for any command), `list` (a shard's `items` are the command's arguments) "
        "or `each` (it runs once for each).",
        metavar="HOW",
    )
    keep_together: Together = option(
        one_of(*get_args(Together)),
        "group",
        "Which tests stay on one shard, in their order: each `file`, each `class`, or only a "
        "`group` that they declare, such as xdist's.",
        metavar="WHICH",
    )
    items: tuple[str, ...] = option(
        lines, "", "Names, globs, or `@FILE` for a list of them; one to a line.", metavar="X"
    )
    benchmarks: str | None = optional(
        str, "Instead of `command`, a folder of benchmark executables to split.", metavar="DIR"
    )
    pattern: re.Pattern[str] = option(
        regex,
        "^benchmark",
        "With `benchmarks`: the executables whose name starts with a match.",
        metavar="REGEX",
    )
    filter: str | None = optional(
        str,
        "GoogleTest's filter, pytest's `-k`, a regex on benchmarks, or a glob on what is split.",
    )
    env: tuple[tuple[str, str], ...] = option(
        variables,
        "",
        "NAME=VALUE, one to a line. They are stored in the plan, so no secrets.",
        metavar="NAME=VALUE",
        repeats=True,
    )
    directory: str = option(str, ".", "The command's folder, within the files.", metavar="DIR")
    priority: int = option(
        at_least(0),
        "100",
        "A lower number starts first, and other plans give way to it; see `priority-wait`.",
        metavar="N",
    )
    dimensions: tuple[str, ...] = option(
        _labels,
        "",
        "The runner's labels. By default the hosted runner with this machine's OS.",
        metavar="LABELS",
        repeats=True,
    )
    reports: tuple[str, ...] = option(
        lines,
        "",
        "The reports that the command writes, unless they go to `$BENCHYARD_REPORTS`.",
        metavar="GLOB",
    )
    bring_back: tuple[str, ...] = option(
        lines,
        "",
        "Other files to bring back from each shard, such as coverage. What the command writes to "
        "`$BENCHYARD_FILES` comes back anyway.",
        metavar="GLOB",
    )
    timeout: float = option(parse_duration, "80m", "The time limit of a shard.", metavar="TIME")
    silence: float | None = optional(
        parse_duration,
        "After this long without output, fail the running test or else stop the shard.",
        metavar="TIME",
    )
    test_timeout: float | None = optional(
        parse_duration, "Fail a test that runs this long, and go on with the rest.", metavar="TIME"
    )
    restarts: int = option(
        at_least(0),
        str(USUAL_RESTARTS),
        "How often a shard starts its command anew after a test has crashed or hung.",
        metavar="N",
    )
    retries: int = option(at_least(0), "0", "How often to run the failed tests again.", metavar="N")


def tasks_in(text: str | None, shared: TaskOptions) -> dict[str, TaskOptions]:
    """Reads the tasks' options by name, from TOML or JSON or from a file of it.

    What a task leaves out comes from `shared`.
    """
    if not text:
        return {"tests": shared}
    is_table = "\n" in text or text.startswith("{") or ("=" in text and not os.path.isfile(text))
    label = "tasks" if is_table else text
    try:
        data = text.encode() if is_table else Path(text).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the tasks in {text}: {error.strerror}") from None
    table = read_toml(data, label, or_json=True)
    if not table or not all(isinstance(fields, dict) for fields in table.values()):
        raise InputError(f"{label} needs a table for each task: [unit], then command = ...")
    if len({name.lower() for name in table}) < len(table):
        raise InputError(f"{label}: two tasks' names differ only in letter case")
    return {name: _overlaid(shared, fields, name, label) for name, fields in table.items()}


def _as_text(value: Any) -> str:
    """Turns a value of the table into the text that its flag would have."""
    if isinstance(value, dict):
        return "\n".join(f"{key}={_as_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _overlaid(shared: TaskOptions, given: dict[str, Any], name: str, label: str) -> TaskOptions:
    """The shared options with a task's own in their place. Its `env` adds to the shared one."""
    if not re.fullmatch(r"\w[\w.-]{0,59}", name, re.ASCII):
        raise InputError(f"{label}: name the task {name!r} with up to 60 letters, digits and _.-")
    specs = declared(TaskOptions, "cli")
    values: dict[str, Any] = {}
    for key, value in given.items():
        if key not in specs:
            raise InputError(f"{label}: {name} has {key}; the known keys are {', '.join(specs)}")
        try:
            values[key.replace("-", "_")] = specs[key].parse(_as_text(value).strip())
        except ValueError as error:
            raise InputError(f"{label}: {key} of {name} is {value!r}: {error}") from None
    values["env"] = (*shared.env, *values.get("env", ()))
    return replace(shared, **values)


def task_of(name: str, options: TaskOptions) -> Task:
    """Checks a task's options, and makes the task, as yet without its number of shards."""
    if bool(options.command) == bool(options.benchmarks):
        raise InputError(f"{name} needs either a command or benchmarks, as in: shard -- ./tests")
    directory = PurePosixPath(options.directory.replace("\\", "/"))
    if PureWindowsPath(directory).anchor or ".." in directory.parts:
        raise InputError(f"the directory of {name}, {directory}, must lie within its files")
    split = options.split
    items = tuple(dict.fromkeys(_items(options)))
    if options.benchmarks:
        split = "benchmarks"
        items = (options.pattern.pattern,)
    elif options.items or split in ("list", "each"):
        is_each = split == "each" or takes_one_item(options.command or "")
        split = "each" if is_each else "list"
        items = tuple(item for item in items if fnmatch.fnmatchcase(item, options.filter or "*"))
        if not items or options.split not in ("auto", "list", "each"):
            raise InputError(f"{name} needs items that pass its filter, and split `list` or `each`")
    script = options.command or options.benchmarks or ""
    gets_arguments = split in ("gtest", "each") or (split == "list" and "SHARD_LIST" not in script)
    if gets_arguments and not takes_arguments(script):
        raise InputError(f'the command of {name} has several parts; put "$@" after the tests\' one')
    return Task(
        name=name,
        command=script,
        split=split,
        items=items,
        filter=options.filter,
        env=dict(options.env),
        directory=str(directory),
        priority=options.priority,
        dimensions=options.dimensions or (_RUNNERS.get(sys.platform, "ubuntu-latest"),),
        reports=options.reports,
        timeout=options.timeout or None,
        silence=options.silence or None,
        retries=options.retries,
        test_timeout=options.test_timeout or None,
        restarts=options.restarts,
        keep_together=options.keep_together,
        bring_back=options.bring_back,
    )


def _items(options: TaskOptions) -> Iterator[str]:
    """Yields the items, with each `@FILE` and glob replaced by what it stands for."""
    for item in options.items:
        if item.startswith("@") and os.path.isfile(item[1:]):
            yield from lines(decode(Path(item[1:]).read_bytes(), _LARGEST_LIST))
        elif item.startswith("@") and "/" not in item:  # with a slash, it may be an npm package
            raise InputError(f"items: there is no file {item[1:]}")
        elif "*" in item:
            if not (found := glob.glob(item, root_dir=options.directory, recursive=True)):
                raise InputError(f"items: nothing in {options.directory} matches {item}")
            yield from sorted(name.replace(os.sep, "/") for name in found)
        else:
            yield item

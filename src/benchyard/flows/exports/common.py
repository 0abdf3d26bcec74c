"""The options and the tally that all targets share."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchyard.errors import InputError
from benchyard.files import matching, split_patterns
from benchyard.flows import options as kinds
from benchyard.flows.options import option, optional
from benchyard.flows.querying import DatabaseOptions
from benchyard.flows.stores import ConfigOptions, StoreOptions


@dataclass(frozen=True, kw_only=True)
class ExportOptions(DatabaseOptions, ConfigOptions, StoreOptions):
    url: str | None = optional(str, "The target's address, or `s3://BUCKET/PREFIX`.")
    files: tuple[str, ...] = option(
        kinds.lines,
        "",
        "ONLYOFFICE and S3: files, folders or globs, split by lines or commas.",
        metavar="PATH",
        positional=True,
    )
    suite: str | None = optional(str, "ClickHouse and LNT: only this suite.")
    machine: str | None = optional(
        str, "ClickHouse and LNT: only this machine. ONLYOFFICE: the GPU in the folder's name."
    )
    batch_size: int = option(
        kinds.at_least(1), "5000", "ClickHouse: rows to an insert.", metavar="N"
    )
    test_suite: str = option(str, "nts", "LNT: its suite.", metavar="NAME")
    order: str = option(
        kinds.one_of("count", "time"),
        "count",
        "LNT: order runs by the commit's `count` of first parents, which needs a whole clone, or "
        "by its `time`. Keep to one.",
    )
    folder_id: str | None = optional(str, "ONLYOFFICE: the folder to work in.", metavar="ID")
    time: int | None = optional(
        kinds.moment, "ONLYOFFICE: the folder's date. By default the commit's.", metavar="ISO"
    )
    version: str | None = optional(str, "ONLYOFFICE: its version. By default the commit.")
    collection: str | None = optional(
        str,
        "S3: send the files' JSON documents to `<collection>/<run id>/<attempt>`.",
        metavar="NAME",
    )
    run_id: int | None = optional(kinds.at_least(0), "S3: by default this run.", metavar="ID")
    attempt: int | None = optional(kinds.at_least(1), "S3: by default this one.", metavar="N")
    key: str | None = optional(str, "S3: send one file as it is, to this key.")
    read: bool = option(kinds.boolean, "false", "S3: print the documents there.", only="cli")

    def needs(self, *names: str) -> None:
        for name in (name for name in names if not getattr(self, name)):
            raise InputError(f"this export needs {name.replace('_', '-')}")

    def paths(self) -> list[Path]:
        self.needs("files")
        here, found = Path.cwd(), []
        for pattern in split_patterns(self.files, here):
            if not (paths := matching(pattern, here)):
                raise InputError(f"{pattern}: no such file in {here}")
            found += paths
        return list(dict.fromkeys(found))


@dataclass
class ExportProgress:
    """Of runs or files. What is `due` and not `sent` was not sent."""

    noun: str = "run"
    due: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    present: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """What the target has no place for, by reason."""


def secret(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise InputError(f"set {name} in the environment; in a workflow, under the step's `env`")
    return value

"""Sends raw results and system information to a dated folder of ONLYOFFICE."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from benchyard.errors import InputError, ServiceError
from benchyard.flows.exports.common import ExportProgress, files_named, required, secret
from benchyard.flows.options import moment, optional
from benchyard.flows.session import Session
from benchyard.git.repository import Repository
from benchyard.services.onlyoffice import OnlyOffice, title_of


@dataclass(frozen=True, kw_only=True)
class OnlyOfficeOptions:
    folder_id: str | None = optional(str, "ONLYOFFICE: the folder to work in.", metavar="ID")
    time: int | None = optional(
        moment, "ONLYOFFICE: the folder's date. By default the commit's.", metavar="ISO"
    )
    version: str | None = optional(str, "ONLYOFFICE: its version. By default the commit.")


def send(
    url: str,
    options: OnlyOfficeOptions,
    files: Sequence[str],
    machine: str | None,
    progress: ExportProgress,
    session: Session,
) -> None:
    parent = required(options.folder_id, "folder-id")
    machine = required(machine, "machine")
    server = OnlyOffice(url, secret("ONLYOFFICE_TOKEN"))
    paths = files_named(files)
    if len({title_of(path.name).lower() for path in paths}) < len(paths):
        raise InputError("two of these files have the same name, and one would replace the other")
    title = _folder_title(options, machine, session.repository)

    progress.noun = "file"
    progress.due = [path.name for path in paths]
    folder = server.folder(parent, title)
    session.log.info(f"The folder is {title}, with id {folder}")
    failure = None
    for path in paths:
        try:
            server.upload(folder, title_of(path.name), path.read_bytes())
            progress.sent.append(path.name)
        except ServiceError as error:  # the others may still pass
            failure = error
    if failure:
        raise failure


def _folder_title(options: OnlyOfficeOptions, machine: str, repository: Repository) -> str:
    """Names the folder by the commit's date and not today's, so that a second export finds it."""
    head = repository.resolve("HEAD")
    commit = repository.commit(head) if head else None
    if commit:
        when = options.time or commit.time
        version = options.version or commit.id[:12]
    else:
        when = required(options.time, "time")
        version = required(options.version, "version")
    date = time.strftime("%Y%m%d_%H%M%S", time.gmtime(when))
    return title_of(f"{date}_{version}_{machine}")

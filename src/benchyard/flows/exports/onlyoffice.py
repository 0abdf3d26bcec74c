"""Raw results and system information into a dated folder of ONLYOFFICE."""

import time

from benchyard.errors import InputError, ServiceError
from benchyard.flows.exports.common import ExportOptions, ExportProgress, secret
from benchyard.flows.session import Session
from benchyard.services.onlyoffice import OnlyOffice, title_of


def send(options: ExportOptions, tally: ExportProgress, session: Session) -> None:
    options.needs("folder_id", "machine")
    server, paths = OnlyOffice(options.url or "", secret("ONLYOFFICE_TOKEN")), options.paths()
    if len({title_of(path.name).lower() for path in paths}) < len(paths):
        raise InputError("two of these files have the same name, and one would replace the other")
    # The commit's date and not today's, so that a second export finds the same folder.
    head = session.repository.resolve("HEAD")
    commit = session.repository.commit(head) if head else None
    if not commit:
        options.needs("time", "version")
    when = options.time or (commit.time if commit else 0)
    date = time.strftime("%Y%m%d_%H%M%S", time.gmtime(when))
    title = title_of(f"{date}_{options.version or (head or '')[:12]}_{options.machine}")

    tally.noun, tally.due = "file", [path.name for path in paths]
    folder, failure = server.folder(options.folder_id or "", title), None
    session.log.info(f"The folder is {title}, with id {folder}")
    for path in paths:
        try:
            server.upload(folder, title_of(path.name), path.read_bytes())
            tally.sent.append(path.name)
        except ServiceError as error:  # the others may still pass
            failure = error
    if failure:
        raise failure

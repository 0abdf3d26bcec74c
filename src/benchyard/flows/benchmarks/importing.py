"""Finds the runs in other tools' histories."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from benchyard.errors import InputError
from benchyard.files import label_of, matching
from benchyard.flows.identity import DEFAULT_SUITE
from benchyard.flows.session import Session
from benchyard.formats import action_history, asv, lnt
from benchyard.formats.reader import FormatError, Source, at, number, text_at
from benchyard.formats.text import check_size, decode
from benchyard.git.remote import find_remote
from benchyard.git.repository import full_id
from benchyard.model.measurement import Results
from benchyard.model.run import Ref, digest, from_iso
from benchyard.model.sameness import MARK_LENGTH, spare_id
from benchyard.services.lnt import machine_at
from benchyard.store.git_branch import GitBackend

_HOSTED = "linux-x64"  # github-action-benchmark keeps no machine, and most of its users have this
_COMMIT_FIELDS = ("git_sha", "git_commit", "commit", "llvm_project_revision", "run_order")
_NOT_RESULTS = ("machine.json", "benchmarks.json", "index.html")
_LATEST_MILLISECOND = 2e14  # a later date is not in asv's unit, and could not be shown
_TIME_LENGTH = len("2026-01-02 03:04:05")


@dataclass(frozen=True)
class PastRun:
    """A run in another tool's history."""

    label: str
    id: str
    suite: str
    machine: str
    commit: str | None
    commit_time: int | None
    results: Callable[[], Results]
    """Called only if the run is wanted."""
    ref: Ref = Ref()
    variant: str | None = None
    """asv's environment, which is a suite of its own where there are several."""


@dataclass(frozen=True)
class Histories:
    """Reads the histories of github-action-benchmark, asv and LNT."""

    session: Session
    max_bytes: int
    commit_field: str | None = None
    _first_marks: dict[object, str] = field(default_factory=dict)
    """A digest of the first upload that was seen of each suite, commit and date."""

    def at(self, source: str) -> Iterator[PastRun]:
        """Yields the runs at an LNT server's URL, in files, or in a file of a git branch."""
        if source.lower().startswith(("http://", "https://")):
            yield from self._server(source)
        elif not source.startswith("git:") and (paths := matching(source, Path.cwd())):
            for path in paths:
                if len(paths) == 1 or path.name not in _NOT_RESULTS:
                    yield from self._file(path, label_of(path, Path.cwd()))
        else:
            yield from self._text(self._in_branch(source), source)

    def _file(self, path: Path, label: str) -> Iterator[PastRun]:
        try:
            check_size(path.stat().st_size, self.max_bytes)
            data = path.read_bytes()
        except (OSError, FormatError) as error:
            raise InputError(f"{label}: cannot read it: {error}") from None
        return self._text(data, label)

    def _in_branch(self, source: str) -> bytes:
        """Reads the file that `[git:][URL#]BRANCH[:PATH]` names.

        The remote's branch comes before the checkout's own.
        """
        repository = self.session.repository
        url, _, rest = source.removeprefix("git:").rpartition("#")
        branch, _, path = rest.removeprefix("origin/").partition(":")
        missing = InputError(f"{rest}: there is no such file, folder or branch")
        may_be_a_branch = (
            source.startswith("git:")
            or path
            or repository.resolve(branch)
            or repository.resolve(f"origin/{branch}")
            or branch == "gh-pages"
        )
        if not may_be_a_branch:
            raise missing
        places = [url or None]  # None stands for the usual remote
        if not url and repository.top:
            places.append(str(repository.top))
        for place in places:
            if remote := find_remote(repository.top, repository.server, place):
                with closing(GitBackend(remote, branch)) as files:
                    if files.exists():
                        return self._history_in(files, branch, path)
        raise missing

    def _history_in(self, files: GitBackend, branch: str, path: str) -> bytes:
        """Reads the file at `path`, or the one data.js under it."""
        found = [key for key in files.keys(path) if key == path or f"/{key}".endswith("/data.js")]
        if len(found) != 1:
            where = f" at {path}" if path else ""
            choice = f"name one of {', '.join(found)}" if found else "name the file"
            raise InputError(
                f"{branch} has {len(found)} histories{where}; "
                f"{choice}, as in git:{branch}:dev/bench/data.js"
            )
        return b"".join(stream.read(self.max_bytes + 1) for _, stream in files.get(found))

    def _text(self, data: bytes, label: str) -> Iterator[PastRun]:
        try:
            source = Source(decode(data, self.max_bytes))
            uploads = action_history.uploads(source)
            if uploads is None:
                yield from self._reports(source, label)
        except FormatError as error:
            raise InputError(f"{label}: {error}") from None
        for upload in uploads or ():
            yield PastRun(
                f"a run of {upload.suite}",
                self._id_of(upload),
                upload.suite,
                _HOSTED,
                upload.commit,
                upload.commit_time,
                upload.results,
                Ref("pull", upload.pull) if upload.pull else Ref(),
            )

    def _id_of(self, upload: action_history.Upload) -> str:
        """An upload's date, and a mark as well if other results of its commit have that date."""
        if not upload.date:
            return digest(upload.row)
        mark = digest(upload.row.get("benches"), length=MARK_LENGTH)
        first = self._first_marks.setdefault((upload.suite, upload.commit, upload.date), mark)
        return str(upload.date) if mark == first else spare_id(str(upload.date), mark)

    def _reports(self, source: Source, label: str) -> Iterator[PastRun]:
        documents = [d for d in source.json.values if asv.is_result(d) or lnt.is_report(d)]
        if source.json.fault or not documents:
            raise FormatError(
                f"{source.json.fault or 'it is no history'}. Tried: github-action-benchmark's "
                "data.js or JSON file, asv's results, an LNT report. For one run's results, use "
                "`benchyard record`."
            )
        for document in documents:
            if asv.is_result(document):
                yield _asv_run(document, label)
            else:
                yield self._lnt_report(document, label)

    def _lnt_report(self, document: Any, label: str) -> PastRun:
        """Makes a run from a report in either version of LNT's format."""
        info = at(document, "Run", "Info")
        fields = info if isinstance(info, dict) else document.get("run") or {}
        fields = {"start_time": at(document, "Run", "Start Time"), **fields}
        machine = text_at(document, "machine", "name") or text_at(document, "Machine", "Name")
        suite = text_at(fields, "tag") or DEFAULT_SUITE
        results = partial(lnt.results_of, document)
        return self._lnt_run(label, digest(document), suite, machine or _HOSTED, fields, results)

    def _server(self, url: str) -> Iterator[PastRun]:
        server, wanted = machine_at(url)
        machine, runs = server.runs(wanted, may_be_id=True)

        def results(run: dict[str, Any]) -> Results:
            return lnt.results_of(server.report(run))

        for run in runs:
            name = f"lnt-{run.get('id')}"
            label = f"LNT's run {run.get('id')}"
            yield self._lnt_run(label, name, server.name, machine, run, partial(results, run))

    def _lnt_run(
        self,
        label: str,
        name: str,
        suite: str,
        machine: str,
        fields: dict[str, Any],
        results: Callable[[], Results],
    ) -> PastRun:
        """Makes a run from LNT's fields.

        LNT orders runs by a number, and has the commit only if its user added it.
        """
        keys = (self.commit_field,) if self.commit_field else _COMMIT_FIELDS
        texts = (text for key in keys if (text := text_at(fields, key)))
        commit = next((text for text in texts if full_id(text) or not text.isdecimal()), None)
        try:
            started = from_iso((text_at(fields, "start_time") or "")[:_TIME_LENGTH])
        except (ValueError, OverflowError):
            started = None
        known = self.session.repository.resolve(commit) if commit else None
        found = self.session.repository.commit(known) if known else None
        when = found.time if found else started
        return PastRun(label, name, suite, machine, commit, when, results)


def _asv_run(document: Any, label: str) -> PastRun:
    milliseconds = number(document.get("date"), "its date")
    commit_time = None
    if milliseconds and 0 < milliseconds < _LATEST_MILLISECOND:
        commit_time = int(milliseconds / 1000)
    return PastRun(
        label=label,
        id=digest(document.get("env_name"), document["results"]),
        suite=DEFAULT_SUITE,
        machine=text_at(document, "params", "machine") or _HOSTED,
        commit=text_at(document, "commit_hash"),
        commit_time=commit_time,
        results=partial(asv.results_of, document),
        variant=text_at(document, "env_name"),
    )

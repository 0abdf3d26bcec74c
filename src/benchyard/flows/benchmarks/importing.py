"""Finds the runs in other tools' histories."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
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
from benchyard.services.lnt import machine_at
from benchyard.store.git_branch import GitBackend

_HOSTED = "linux-x64"  # github-action-benchmark keeps no machine, and most of its users have this
_COMMIT_FIELDS = ("git_sha", "git_commit", "commit", "llvm_project_revision", "run_order")
_NOT_RESULTS = ("machine.json", "benchmarks.json", "index.html")


@dataclass(frozen=True)
class PastRun:
    """`results` is called only if the run is wanted."""

    label: str
    id: str
    suite: str
    machine: str
    commit: str | None
    commit_time: int | None
    results: Callable[[], Results]
    ref: Ref = Ref()
    variant: str | None = None
    """asv's environment, which is a suite of its own where there are several."""


@dataclass(frozen=True)
class Histories:
    session: Session
    max_bytes: int
    commit_field: str | None = None

    def at(self, source: str) -> Iterator[PastRun]:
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
        """`[git:][URL#]BRANCH[:PATH]`. The remote's branch comes before the checkout's own."""
        repository = self.session.repository
        url, _, rest = source.removeprefix("git:").rpartition("#")
        branch, _, path = rest.removeprefix("origin/").partition(":")
        could_be = (
            source.startswith("git:")
            or path
            or repository.resolve(branch)
            or repository.resolve(f"origin/{branch}")
            or branch == "gh-pages"
        )
        places = [url] if url else [None, *([str(repository.top)] if repository.top else [])]
        for place in places if could_be else ():
            if not (remote := find_remote(repository.top, repository.server, place)):
                continue
            with closing(GitBackend(remote, branch)) as files:
                if not files.exists():
                    continue
                found = [k for k in files.keys(path) if k == path or f"/{k}".endswith("/data.js")]
                if len(found) != 1:
                    choice = f"name one of {', '.join(found)}" if found else "name the file"
                    raise InputError(
                        f"{branch} has {len(found)} histories{path and f' at {path}'}; "
                        f"{choice}, as in git:{branch}:dev/bench/data.js"
                    )
                return b"".join(s.read(self.max_bytes + 1) for _, s in files.get(found))
        raise InputError(f"{rest}: there is no such file, folder or branch")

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
                str(upload.date or digest(upload.row)),
                upload.suite,
                _HOSTED,
                upload.commit,
                upload.commit_time,
                upload.results,
                Ref("pull", upload.pull) if upload.pull else Ref(),
            )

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
                date = number(document.get("date"), "its date")
                yield PastRun(
                    label,
                    digest(document.get("env_name"), document["results"]),
                    DEFAULT_SUITE,
                    text_at(document, "params", "machine") or _HOSTED,
                    text_at(document, "commit_hash"),
                    int(date / 1000) if date and 0 < date < 2e14 else None,
                    partial(asv.results_of, document),
                    variant=text_at(document, "env_name"),
                )
                continue
            info = at(document, "Run", "Info")
            fields = info if isinstance(info, dict) else document.get("run") or {}
            fields = {"start_time": at(document, "Run", "Start Time"), **fields}
            machine = text_at(document, "machine", "name") or text_at(document, "Machine", "Name")
            suite = text_at(fields, "tag") or DEFAULT_SUITE
            results = partial(lnt.results_of, document)
            yield self._lnt_run(label, digest(document), suite, machine or _HOSTED, fields, results)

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
        """LNT orders runs by a number, and has the commit only if its user added it."""
        keys = (self.commit_field,) if self.commit_field else _COMMIT_FIELDS
        texts = (text for key in keys if (text := text_at(fields, key)))
        commit = next((text for text in texts if full_id(text) or not text.isdecimal()), None)
        try:
            started = from_iso((text_at(fields, "start_time") or "")[:19])
        except (ValueError, OverflowError):
            started = None
        known = commit and self.session.repository.resolve(commit)
        found = self.session.repository.commit(known) if known else None
        return PastRun(
            label, name, suite, machine, commit, found.time if found else started, results
        )

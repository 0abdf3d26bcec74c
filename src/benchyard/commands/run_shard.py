"""Run one shard of a plan in a fresh folder, and keep its log, reports and exit status."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchyard.errors import BAD_NEWS, OK, InputError
from benchyard.flows import options as kinds
from benchyard.flows.archives import ArchiveOptions
from benchyard.flows.options import option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.shards.results import read_plan, zipped
from benchyard.flows.shards.running import Setting, run_shard
from benchyard.flows.shards.tasks import variables
from benchyard.log import inert
from benchyard.model.shards import RESULT_FILE, Shard, ShardResult
from benchyard.render import shards as render
from benchyard.runner.shards.bundle import unpack
from benchyard.runner.shards.cache import Cache
from benchyard.store.shards import ShardStore

OUTPUTS = {
    "result-dir": "The folder to upload as an artifact, also after a failure.",
    "artifact-name": "The name for that artifact.",
    "status": "`passed`, `failed`, `crashed`, `timed out`, `cancelled` or `not run`.",
}


@dataclass(frozen=True, kw_only=True)
class Options(ArchiveOptions):
    plan: str = option(str, "benchyard-plan", "The folder with the plan.", metavar="DIR")
    shard: str | None = optional(str, "Which shard: the matrix's `shard`.", positional=True)
    bundles: str | None = optional(
        str, "The store of the files, if this runner has another path to it.", metavar="STORE"
    )
    cache: str | None = optional(
        str,
        "A folder that keeps the files between jobs. A self-hosted runner has one in its tool "
        "cache by default.",
        metavar="DIR",
    )
    cache_size: int = option(kinds.size, "10GiB", "Its cap; 0 keeps nothing.", metavar="SIZE")
    pass_env: tuple[str, ...] = option(
        kinds.names,
        "",
        "GitHub and AWS credentials are hidden from the tests; name any that they need.",
        metavar="NAMES",
    )
    secret_env: str | None = optional(
        str, "NAME=VALUE, one to a line, for tests that need secrets.", only="action"
    )
    output: str | None = optional(
        str, "Put the result below this folder. By default `benchyard-shards`.", metavar="DIR"
    )


@dataclass(frozen=True)
class Ran(Outcome):
    shard: Shard
    result: ShardResult

    @property
    def exit_code(self) -> int:
        return OK if self.result.status == "passed" else BAD_NEWS

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield render.as_json(self.shard, self.result)

    def text(self) -> str:
        return inert(render.line(self.shard, self.result))


def execute(options: Options, session: Session) -> Ran:
    plan, beside = read_plan(options.plan)
    shards = {shard.id: shard for shard in plan.shards}
    if not (shard := shards.get(options.shard or "")):
        raise InputError(f"name one of the plan's shards: {', '.join(list(shards)[:20])}")
    store = ShardStore(session.open_store(options.bundles or plan.bundles or str(beside)).backend)
    try:
        secrets = dict(variables(options.secret_env or ""))
    except ValueError as error:  # which must not quote the input
        raise InputError(f"input `secret-env`: {error}") from None
    for value in secrets.values():
        session.log.hide(value)
    job = session.job
    parent = Path(options.output or session.place_for("benchyard-shards")).absolute()
    attempt = job.attempt if job else 1
    while (out := parent / f"{plan.id[:12]}-{shard.id}-runattempt{attempt}").exists():
        attempt += 1
    session.set_output("result-dir", str(out))
    session.set_output("artifact-name", f"benchyard-shard-{out.name}")

    def fill(folder: Path) -> None:
        place = _cache_folder(options) if plan.bundles else None
        cache = place and Cache(place, options.cache_size, store.blobs)
        try:
            unpack(plan.bundle or "", folder, cache.fetch if cache else store.blobs, options.limits)
        finally:
            if cache:
                cache.trim()
        kept = f", {cache.hits:,} parts from the cache" if cache else ""
        session.log.info(f"Unpacked bundle {plan.bundle}{kept}")

    try:
        setting = Setting(
            fill, attempt, job.url if job else None, options.pass_env, session.log, secrets=secrets
        )
        result = run_shard(plan, shard, out, setting)
    finally:
        if plan.is_remote and (out / RESULT_FILE).exists():
            with zipped({shard.id: out}) as archive:
                store.add_result(plan, f"{shard.id}-{attempt}", archive)
    session.set_output("status", result.status)
    if result.message:
        session.log.error(render.line(shard, result))
    return Ran(shard, result)


def _cache_folder(options: Options) -> Path | None:
    tools = os.environ.get("RUNNER_TOOL_CACHE")
    if options.cache or not tools or os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        return Path(options.cache) if options.cache else None
    return Path(tools, "benchyard-bundles")

"""Run one shard of a plan in a fresh folder, and keep its log, reports and exit status."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from benchyard.errors import BAD_NEWS, OK, InputError
from benchyard.flows.archives import ArchiveOptions
from benchyard.flows.options import group, names, option, optional, size
from benchyard.flows.session import Outcome, Session
from benchyard.flows.shards.results import open_shard_store, read_plan, zipped
from benchyard.flows.shards.running import Setting, run_shard
from benchyard.flows.shards.tasks import variables
from benchyard.log import inert
from benchyard.model.shards import RESULT_FILE, Shard, ShardResult
from benchyard.render import shards as render
from benchyard.runner.shards.bundle import unpack
from benchyard.runner.shards.cache import Cache

OUTPUTS = {
    "result-dir": "The folder to upload as an artifact, also after a failure.",
    "artifact-name": "The name for that artifact.",
    "status": "`passed`, `failed`, `crashed`, `timed out`, `cancelled` or `not run`.",
}
_SHARDS_SUGGESTED = 20


@dataclass(frozen=True, kw_only=True)
class Options:
    archives: ArchiveOptions = group(ArchiveOptions)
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
    cache_size: int = option(
        size, "10GiB", "The most that `cache` may hold; 0 keeps nothing.", metavar="SIZE"
    )
    pass_env: tuple[str, ...] = option(
        names,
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
        return BAD_NEWS if self.result.fails_its_job else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield render.as_json(self.shard, self.result)

    def text(self) -> str:
        return inert(render.line(self.shard, self.result))


def execute(options: Options, session: Session) -> Ran:
    plan, beside = read_plan(options.plan)
    shards = {shard.id: shard for shard in plan.shards}
    shard = shards.get(options.shard or "")
    if not shard:
        some = ", ".join(list(shards)[:_SHARDS_SUGGESTED])
        raise InputError(f"name one of the plan's shards: {some}")
    store = open_shard_store(options.bundles or plan.bundles or str(beside), session)
    secrets = _secrets(options.secret_env, session)
    job = session.job
    parent = Path(options.output or session.place_for("benchyard-shards")).absolute()
    for attempt in count(job.attempt if job else 1):  # on a laptop, each call is a new attempt
        out = parent / f"{plan.id[:12]}-{shard.id}-runattempt{attempt}"
        if not out.exists():
            break
    session.set_output("result-dir", str(out))
    session.set_output("artifact-name", f"benchyard-shard-{out.name}")

    def fill(folder: Path) -> None:
        place = _cache_folder(options.cache) if plan.bundles else None
        cache = Cache(place, options.cache_size, store.blobs) if place else None
        fetch = cache.fetch if cache else store.blobs
        try:
            unpack(plan.bundle or "", folder, fetch, options.archives.limits)
        finally:
            if cache:
                cache.trim()
        kept = f", {cache.hits:,} parts from the cache" if cache else ""
        session.log.info(f"Unpacked bundle {plan.bundle}{kept}")

    setting = Setting(
        unpack=fill,
        attempt=attempt,
        url=job.url if job else None,
        pass_env=options.pass_env,
        echo=session.log,
        secrets=secrets,
    )
    try:
        result = run_shard(plan, shard, out, setting)
    finally:
        if plan.is_remote and (out / RESULT_FILE).exists():
            with zipped({shard.id: out}) as archive:
                store.add_result(plan, f"{shard.id}-{attempt}", archive)
    session.set_output("status", result.status)
    if result.message:
        session.log.error(render.line(shard, result))
    return Ran(shard, result)


def _secrets(text: str | None, session: Session) -> dict[str, str]:
    """Parses `secret-env`, and masks its values in the log."""
    try:
        secrets = dict(variables(text or ""))
    except ValueError as error:  # which must not quote the input
        raise InputError(f"input `secret-env`: {error}") from None
    for value in secrets.values():
        session.log.hide(value)
    return secrets


def _cache_folder(given: str | None) -> Path | None:
    """The folder that was named or, on a runner that lasts, one in its tool cache."""
    if given:
        return Path(given)
    tools = os.environ.get("RUNNER_TOOL_CACHE")
    if not tools or os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        return None
    return Path(tools, "benchyard-bundles")

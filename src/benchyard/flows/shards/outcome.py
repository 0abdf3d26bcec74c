"""A sharded run as the answer of `collect`, and of `shard` when it collects too."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchyard.analysis.shards.accounting import Account
from benchyard.analysis.shards.profiles import Profile
from benchyard.errors import BAD_NEWS, OK, WRONG_INPUT
from benchyard.flows.session import Outcome
from benchyard.flows.testruns.outcome import Tested
from benchyard.render import markdown
from benchyard.render import shards as render
from benchyard.render import testruns as render_tests


@dataclass(frozen=True)
class Collected(Outcome):
    found: Account
    tested: Tested | None
    reused: dict[str, str]
    """Where each task that was not run again had passed, by its name."""
    run_file: Path | None
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    """By the shard's id, if they were asked for."""

    @property
    def is_red(self) -> bool:
        """Whatever went wrong with a shard is among the problems or failures of its tests."""
        return self.tested is not None and self.tested.decision.is_red

    @property
    def exit_code(self) -> int:
        if self.tested and self.tested.is_refused:
            return WRONG_INPUT
        if self.is_red:
            return BAD_NEWS
        return self.tested.code if self.tested else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        plan = self.found.plan
        yield {
            "plan": plan.id,
            "bundle": plan.bundle,
            "verdict": "failed" if self.is_red else "passed",
            "shards": [render.as_json(e.shard, e.result) for e in self.found.entries],
            "reused": self.reused,
            "profile": {shard: each._asdict() for shard, each in self.profiles.items()} or None,
            "problems": list(map(str, self.found.problems)),
            "warnings": list(self.found.warnings),
            "tests": next(self.tested.json_lines()) if self.tested else None,
            "run_file": str(self.run_file) if self.run_file else None,
        }

    def text(self) -> str:
        profile = render.profile_table(self.found, self.profiles)
        parts = (render.table(self.found), profile, self.tested.text() if self.tested else "")
        headline = render.headline(self.found, self.reused, is_red=self.is_red)
        return "\n\n".join(filter(None, (*parts, headline)))

    def summary(self) -> str:
        text = render.summary(self.found, self.reused, is_red=self.is_red)
        text += render.profile_summary(self.found, self.profiles)
        if self.tested:
            room = markdown.SUMMARY_LIMIT - len(text.encode())
            text += "\n" + render_tests.report(self.tested.found, self.tested.decision, room)
        return text

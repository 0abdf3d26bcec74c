"""Find, on this machine, the commit between GOOD and BAD that made a benchmark worse."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from benchyard.analysis.verdict.findings import Finding
from benchyard.errors import BAD_NEWS, OK, InputError
from benchyard.flows.benchmarks.bisecting import Search
from benchyard.flows.benchmarks.options import GpuOptions, MeasureOptions, ReadOptions
from benchyard.flows.benchmarks.programs import Programs, choose_bench
from benchyard.flows.options import boolean, group, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.flows.stores import SettingsOptions, load_settings
from benchyard.git.repository import EVERYTHING, Repository
from benchyard.log import inert
from benchyard.render import words
from benchyard.runner.turns import Budget

# A step that is further than this share from the whole change leaves other commits to blame.
_ABOUT_ALL = 0.3


@dataclass(frozen=True, kw_only=True)
class Options:
    reading: ReadOptions = group(ReadOptions)
    measuring: MeasureOptions = group(
        MeasureOptions,
        without=("against", "output", "raw-dir", "raw-version"),
        changes={
            "directory": {"help": "A folder of benchmark executables to run.", "positional": False}
        },
    )
    settings: SettingsOptions = group(SettingsOptions)
    devices: GpuOptions = group(GpuOptions)
    good: str | None = optional(str, "A commit from before the change.", positional=True)
    bad: str | None = optional(str, "A commit from after it.", positional=True)
    name: str = option(
        str, "*", "Of the benchmarks that match, follow the one that lost most.", metavar="PATTERN"
    )
    gpu: bool = option(boolean, "false", "Choose, hold and watch a GPU for the benchmarks.")


@dataclass(frozen=True)
class Bisected(Outcome):
    finding: Finding | None
    suspects: list[str] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)
    measured: int = 0
    step: float | None = None
    """The share of the whole change that came with the suspects."""
    is_inconclusive: bool = False

    @property
    def exit_code(self) -> int:
        return BAD_NEWS if self.finding else OK

    def json_lines(self) -> Iterator[dict[str, Any]]:
        yield {
            "culprit": self.suspects[0] if len(self.suspects) == 1 else None,
            "suspects": self.suspects,
            "measured": self.measured,
            "share": self.step,
            "inconclusive": self.is_inconclusive,
            "name": self.finding.name if self.finding else None,
            "metric": self.finding.metric if self.finding else None,
            "change": self.finding.change if self.finding else None,
        }

    def text(self) -> str:
        if self.is_inconclusive:
            return "Inconclusive: BAD may be worse than GOOD. Give a larger --budget."
        if not self.finding:
            return "No benchmark is surely worse at BAD than at GOOD. A larger --budget sees more."
        start = f"{words.title(self.finding)} regressed ({words.change(self.finding)}) with"
        if len(self.suspects) > 1:
            start += " one of these, which cannot be told apart"
        lines = [f"{start}:"]
        for commit, subject in zip(self.suspects, self.subjects, strict=True):
            lines.append(f"  {commit} {subject}")
        if self.step is not None and abs(self.step - 1) > _ABOUT_ALL:
            lines.append(
                f"That step is {self.step:.0%} of the change from GOOD to BAD, so other commits "
                "moved it too. Bisect before it and after it."
            )
        return inert("\n".join(lines))


def execute(options: Options, session: Session) -> Bisected:
    bench = choose_bench(options.devices, session, is_gpu=options.gpu)
    config = load_settings(options.settings, session)
    commits = _commits(options.good, options.bad, session.repository)
    measuring = options.measuring
    pairing = Programs(measuring, options.reading, bench, session).pairing()
    with closing(Search(commits, pairing, config)) as search:
        finding = search.worst(options.name, Budget(measuring.budget, measuring.rounds))
        if not finding:
            return Bisected(None, measured=search.measured, is_inconclusive=search.is_inconclusive)
        narrowed = search.narrow(finding)
    found = map(session.repository.commit, narrowed.suspects)
    subjects = [commit.subject if commit else "" for commit in found]
    return Bisected(finding, narrowed.suspects, subjects, search.measured, narrowed.share)


def _commits(good_name: str | None, bad_name: str | None, repository: Repository) -> list[str]:
    """Lists GOOD, and BAD's first parents since then, oldest first."""
    if not (good_name and bad_name):
        raise InputError("name two commits: benchyard bisect GOOD BAD --command ...")
    if not repository.top:
        raise InputError(f"bisect needs a git checkout, and {repository.folder} is not in one")
    good = repository.find(good_name)
    bad = repository.find(bad_name)
    if not (good and bad):
        raise InputError(f"there is no branch, tag or commit {bad_name if good else good_name}")
    line = repository.first_parents(bad, EVERYTHING) or []
    if good not in line[1:]:
        raise InputError(
            f"{good_name} is not among the first parents of {bad_name}. GOOD comes first, "
            "and must be an earlier commit of the same branch."
        )
    return line[line.index(good) :: -1]

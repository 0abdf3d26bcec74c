"""Find, on this machine, the commit between GOOD and BAD that made a benchmark worse."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from statistics import median
from typing import Any

from benchyard.analysis.changes.locating import Location, locate
from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.paired import PairedRounds, judge_rounds
from benchyard.errors import BAD_NEWS, OK, InputError
from benchyard.flows.benchmarks.measuring import MeasureOptions, Measurer
from benchyard.flows.benchmarks.options import GpuOptions, gpu_bench, refuse_gpu_options
from benchyard.flows.benchmarks.publishing import ThresholdOptions, load_config
from benchyard.flows.identity import IdentityOptions
from benchyard.flows.options import boolean, option, optional
from benchyard.flows.session import Outcome, Session
from benchyard.git.repository import EVERYTHING
from benchyard.log import inert
from benchyard.model.config import Config, matches
from benchyard.render import words
from benchyard.runner.bench import Bench
from benchyard.runner.trees.worktree import work_tree
from benchyard.runner.turns import Budget, Turns
from benchyard.runner.workspace import Workspace

_ROUNDS = 6  # for one look at a commit
_MOST_LOOKS = 8
_ABOUT_ALL = 0.3


@dataclass(frozen=True, kw_only=True)
class Options(GpuOptions, ThresholdOptions, MeasureOptions):
    LEFT_OUT = (
        "against",
        "output",
        "raw_dir",
        "raw_version",
        *(each.name for each in fields(IdentityOptions)),
    )

    good: str | None = optional(str, "A commit from before the change.", positional=True)
    bad: str | None = optional(str, "A commit from after it.", positional=True)
    directory: str | None = optional(
        str, "A folder of benchmark executables to run.", metavar="DIR"
    )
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
            **{
                key: self.finding and getattr(self.finding, key)
                for key in ("name", "metric", "change")
            },
        }

    def text(self) -> str:
        if self.is_inconclusive:
            return "Inconclusive: BAD may be worse than GOOD. Give a larger --budget."
        if not self.finding:
            return "No benchmark is surely worse at BAD than at GOOD. A larger --budget sees more."
        start = f"{words.title(self.finding)} regressed ({words.change(self.finding)}) with"
        start += ":" if len(self.suspects) == 1 else " one of these, which cannot be told apart:"
        listed = (
            f"  {commit} {subject}"
            for commit, subject in zip(self.suspects, self.subjects, strict=True)
        )
        more = []
        if self.step is not None and abs(self.step - 1) > _ABOUT_ALL:
            more.append(
                f"That step is {self.step:.0%} of the change from GOOD to BAD, so other commits "
                "moved it too. Bisect before it and after it."
            )
        return inert("\n".join((start, *listed, *more)))


def execute(options: Options, session: Session) -> Bisected:
    if not options.gpu:
        refuse_gpu_options(options)
    config, commits = load_config(options, session), _commits(options, session)
    bench = gpu_bench(options, session) if options.gpu else Bench()
    with ExitStack() as stack:
        search = _Search(options, config, bench, commits, session, stack)
        if not (finding := search.worst()):
            return Bisected(None, measured=2, is_inconclusive=search.is_inconclusive)
        location, step = search.narrow(finding)
    suspects = commits[location.good + 1 : location.bad + 1]
    found = (session.repository.commit(commit) for commit in suspects)
    return Bisected(
        finding, suspects, [each.subject if each else "" for each in found], search.measured, step
    )


def _commits(options: Options, session: Session) -> list[str]:
    """GOOD, then BAD's first parents since, oldest first."""
    repository = session.repository
    if not (options.good and options.bad):
        raise InputError("name two commits: benchyard bisect GOOD BAD --command ...")
    if not repository.top:
        raise InputError(f"bisect needs a git checkout, and {repository.folder} is not in one")
    good, bad = repository.find(options.good), repository.find(options.bad)
    if not (good and bad):
        raise InputError(
            f"there is no branch, tag or commit {options.bad if good else options.good}"
        )
    line = repository.first_parents(bad, EVERYTHING) or []
    if good not in line[1:]:
        raise InputError(
            f"{options.good} is not among the first parents of {options.bad}. GOOD comes first, "
            "and must be an earlier commit of the same branch."
        )
    return line[line.index(good) :: -1]


class _Search:
    """Each commit runs in turns with GOOD, so that the machine's drift cannot mislead."""

    def __init__(
        self,
        options: Options,
        config: Config,
        bench: Bench,
        commits: list[str],
        session: Session,
        stack: ExitStack,
    ) -> None:
        self._options, self._config, self._bench, self._commits = options, config, bench, commits
        self._session = session
        self._pairing = Measurer(options, bench, session).pairing()
        self._trees: dict[int, tuple[Workspace | None, ExitStack]] = {}
        self._stack, self.measured, self.is_inconclusive = stack, 2, False

    def _built(self, place: int) -> Workspace | None:
        """Besides GOOD, only the last two are kept, as builds can be large."""
        if place not in self._trees:
            for old in list(self._trees)[1:-1]:
                self._trees.pop(old)[1].close()
            commit, own = self._commits[place], self._stack.enter_context(ExitStack())
            self._session.log.info(f"Building {commit[:12]}")
            pairing, repository = self._pairing, self._session.repository
            tree = own.enter_context(
                work_tree(pairing.workspace, repository, commit, pairing.extras)
            )
            workspace = tree.workspace
            is_broken = self._options.build and workspace.build(self._options.build, echo=False)
            self._trees[place] = None if is_broken else workspace, own
        return self._trees[place][0]

    def _findings(self, place: int, plan: Budget) -> list[Finding]:
        """None if either commit does not build or run."""
        base, head = self._built(0), self._built(place)
        if not (base and head):
            return []
        turns = Turns(PairedRounds(self._config), plan, self._bench)
        workspaces = {"base": base, "head": head}
        turns.build(self._pairing.harness, None, workspaces)
        turns.take(workspaces)
        return list(judge_rounds(turns.head.measurements, turns.rounds, self._config).values())

    def worst(self) -> Finding | None:
        options = self._options
        found = self._findings(len(self._commits) - 1, Budget(options.budget, options.rounds))
        if not found:
            raise InputError(
                "GOOD and BAD have no benchmark in common, or one does not build or run. Each "
                "starts from a fresh checkout; see --build, and --overlay for what GOOD lacks."
            )
        if not (named := [item for item in found if matches(options.name, item.name)]):
            raise InputError(
                f"--name {options.name} matches no whole name, such as {found[0].name}"
            )
        for item in (item for item in named if item.verdict == "inconclusive"):
            self.is_inconclusive = True
            self._session.log.warning(f"{words.title(item)} ({words.change(item)}): {item.reason}")
        return max(
            (f for f in named if f.verdict == "regressed"), key=lambda f: f.size, default=None
        )

    def narrow(self, worst: Finding) -> tuple[Location, float]:
        whole = _gap(worst)
        # The error of a median of paired differences, as a share of the whole change.
        noise = 1.8 * math.sqrt(2 / _ROUNDS) * (worst.noise or 0) / max(worst.size, 1e-9)
        scores: dict[int, list[float]] = {0: [], len(self._commits) - 1: []}
        broken: set[int] = set()
        self._session.log.info(f"Following {words.title(worst)} ({words.change(worst)})")

        def can_use(place: int) -> bool:
            return place not in broken and len(scores.get(place, ())) < _MOST_LOOKS

        most = 6 * len(self._commits).bit_length() + 10  # a gradual change has no commit to find
        while probes := (location := locate(scores, noise)).probes(can_use):
            if sum(map(len, scores.values())) >= most:
                break
            place, plan = probes[0], Budget(rounds=_ROUNDS, only={worst.name})
            self.measured += place not in scores
            same = [
                f
                for f in self._findings(place, plan)
                if (f.name, f.metric) == (worst.name, worst.metric)
            ]
            if same and same[0].rounds:
                scores.setdefault(place, []).append(_gap(same[0]) / whole)
            else:
                broken.add(place)
            news = "it does not build or run" if place in broken else words.change(same[0])
            left = words.plural(location.bad - location.good, "commit")
            self._session.log.info(f"{self._commits[place][:12]}, of {left}: {news}")
        return location, median(scores[location.bad] or [1.0]) - median(
            scores[location.good] or [0.0]
        )


def _gap(item: Finding) -> float:
    base, head = item.base or 0.0, item.head or 0.0
    return head - base if item.change is None else item.change

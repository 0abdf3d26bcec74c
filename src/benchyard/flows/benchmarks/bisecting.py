"""Searches a line of commits, on this machine, for the one that made a benchmark worse."""

import math
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from benchyard.analysis.changes.locating import locate
from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.paired import PairedRounds, judge_rounds
from benchyard.errors import InputError
from benchyard.flows.benchmarks.pairing import Pairing
from benchyard.model.config import Config
from benchyard.model.patterns import matches
from benchyard.render import words
from benchyard.runner.trees.worktree import work_tree
from benchyard.runner.turns import Budget, Turns
from benchyard.runner.workspace import Workspace

_ROUNDS = 6  # in one look at a commit
_MOST_LOOKS = 8  # at one commit
# A gradual change has no commit to find, so the search ends after this many looks in all.
_LOOKS_PER_HALVING = 6
_SPARE_LOOKS = 10
# The error of a median is about 1.25 times that of a mean. The rest is a margin, by judgement.
_MEDIAN_ERROR = 1.8
_LEAST_SIZE = 1e-9  # keeps a division from failing


@dataclass(frozen=True)
class Narrowed:
    suspects: list[str]
    share: float
    """The share of the whole change that came with the suspects."""


@dataclass(frozen=True)
class _Build:
    workspace: Workspace | None
    """None if the commit does not build."""
    cleanup: ExitStack


class Search:
    """Runs each commit in turns with the first, GOOD, so that the machine's drift cannot mislead.

    A commit is known by its place in `commits`, which are oldest first.
    """

    def __init__(self, commits: list[str], pairing: Pairing, config: Config) -> None:
        self._commits = commits
        self._pairing = pairing
        self._config = config
        self._log = pairing.session.log
        self._builds: dict[int, _Build] = {}
        self._cleanup = ExitStack()
        self.measured = 2
        """How many commits were measured, GOOD and BAD included."""
        self.is_inconclusive = False

    def close(self) -> None:
        self._cleanup.close()

    def worst(self, pattern: str, budget: Budget) -> Finding | None:
        """Of the benchmarks that match, finds the one that lost most from GOOD to BAD."""
        found = self._findings(len(self._commits) - 1, budget)
        if not found:
            raise InputError(
                "GOOD and BAD have no benchmark in common, or one does not build or run. Each "
                "starts from a fresh checkout; see --build, and --overlay for what GOOD lacks."
            )
        named = [item for item in found if matches(pattern, item.name)]
        if not named:
            raise InputError(f"--name {pattern} matches no whole name, such as {found[0].name}")
        for item in named:
            if item.verdict == "inconclusive":
                self.is_inconclusive = True
                self._log.warning(f"{words.title(item)} ({words.change(item)}): {item.reason}")
        regressed = (item for item in named if item.verdict == "regressed")
        return max(regressed, key=lambda item: item.size, default=None)

    def narrow(self, worst: Finding) -> Narrowed:
        """Measures commits until those that can have caused this regression are fewest."""
        self._log.info(f"Following {words.title(worst)} ({words.change(worst)})")
        # A look scores a commit from 0, as GOOD, to 1, as BAD. `noise` is a score's error.
        scores: dict[int, list[float]] = {0: [], len(self._commits) - 1: []}
        error = _MEDIAN_ERROR * math.sqrt(2 / _ROUNDS) * (worst.noise or 0)
        noise = error / max(worst.size, _LEAST_SIZE)
        most_looks = _LOOKS_PER_HALVING * len(self._commits).bit_length() + _SPARE_LOOKS
        broken: set[int] = set()

        def can_use(place: int) -> bool:
            return place not in broken and len(scores.get(place, ())) < _MOST_LOOKS

        while True:
            location = locate(scores, noise)
            probes = location.probes(can_use)
            if not probes or sum(map(len, scores.values())) >= most_looks:
                break
            place = probes[0]
            if place not in scores:
                self.measured += 1
            if found := self._look(place, worst):
                scores.setdefault(place, []).append(_gap(found) / _gap(worst))
                news = words.change(found)
            else:
                broken.add(place)
                news = "it does not build or run"
            left = words.plural(location.bad - location.good, "commit")
            self._log.info(f"{self._commits[place][:12]}, of {left}: {news}")
        before = median(scores[location.good] or [0.0])
        after = median(scores[location.bad] or [1.0])
        return Narrowed(self._commits[location.good + 1 : location.bad + 1], after - before)

    def _look(self, place: int, worst: Finding) -> Finding | None:
        """Measures one benchmark at a commit. Returns None if that gave no rounds."""
        for item in self._findings(place, Budget(rounds=_ROUNDS, only={worst.name})):
            if (item.name, item.metric) == (worst.name, worst.metric):
                return item if item.rounds else None
        return None

    def _findings(self, place: int, budget: Budget) -> list[Finding]:
        """Judges a commit against GOOD. It is empty if either does not build or run."""
        base = self._built(0)
        head = self._built(place)
        if not (base and head):
            return []
        turns = Turns(PairedRounds(self._config), budget, self._pairing.bench)
        workspaces = {"base": base, "head": head}
        turns.build(self._pairing.harness, None, workspaces)
        turns.take(workspaces)
        return list(judge_rounds(turns.head.measurements, turns.rounds, self._config).values())

    def _built(self, place: int) -> Workspace | None:
        """Builds a commit. Besides GOOD's, only the last two builds stay, as they can be large."""
        if place in self._builds:
            return self._builds[place].workspace
        for old in list(self._builds)[1:-1]:
            self._builds.pop(old).cleanup.close()
        pairing = self._pairing
        commit = self._commits[place]
        self._log.info(f"Building {commit[:12]}")
        cleanup = self._cleanup.enter_context(ExitStack())
        tree = cleanup.enter_context(
            work_tree(pairing.workspace, pairing.session.repository, commit, pairing.extras)
        )
        is_broken = pairing.build and tree.workspace.build(pairing.build, echo=False)
        self._builds[place] = _Build(None if is_broken else tree.workspace, cleanup)
        return self._builds[place].workspace


def _gap(item: Finding) -> float:
    """The relative change or, from a base of zero, the absolute one."""
    if item.change is not None:
        return item.change
    return (item.head or 0.0) - (item.base or 0.0)

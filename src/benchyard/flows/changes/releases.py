"""Finds a repository's releases, and their places on a branch."""

from collections.abc import Sequence

from benchyard.analysis.changes.releases import Release, newest_first, release_names
from benchyard.git.repository import Repository

_MOST_OFF_THE_LINE = 10  # of the highest versions; each costs a walk of its history
_DEEPEST_FORK = 2000  # commits back from a tag, within which it must have left the branch


class Releases:
    """The tags of a repository, on a branch's `commits`, which come oldest first."""

    def __init__(self, commits: Sequence[str], repository: Repository) -> None:
        self._places = {commit: place for place, commit in enumerate(commits)}
        self._repository = repository

    def placed(self, name: str, commit: str) -> Release | None:
        """A commit with its place; None if it shares no recent history with the branch."""
        if commit in self._places:
            return Release(name, commit, self._places[commit])
        ancestors = self._repository.parents(commit, _DEEPEST_FORK)
        forks = [self._places[each] for each in ancestors if each in self._places]
        return Release(name, commit, max(forks), is_on_the_line=False) if forks else None

    def all(self) -> list[Release]:
        """The releases that have a place, newest first."""
        tags = self._repository.tags
        found = (
            self.placed(name, tags[name])
            for rank, name in enumerate(release_names(tags))
            if tags[name] in self._places or rank < _MOST_OFF_THE_LINE
        )
        return newest_first(filter(None, found))

    def tip(self, branch: str) -> Release:
        """The branch's newest commit, under the name of its release if it is one."""
        commit = next(reversed(self._places))
        tags = self._repository.tags
        names = [name for name in release_names(tags) if tags[name] == commit]
        return Release(names[0] if names else branch, commit, self._places[commit])

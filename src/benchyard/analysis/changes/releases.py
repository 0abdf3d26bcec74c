"""Tells which tags are releases, and which of them is the newest."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# Such as `1.2`, `v1.2.3`, `release-1.2` or `widgets/v1.2.3+build.5`, but not `v1.2.0-rc1`.
_VERSION = re.compile(r"(?P<prefix>.*?)(?P<numbers>\d+(?:[._]\d+)+|(?<=^v)\d+)(?:\.post\d+|\+.*)?")
_PLAIN_PREFIXES = ("", "v", "V")
_PRERELEASE = re.compile(
    r"\d\.\d|(?<![a-z])(alpha|beta|rc|pre|dev|nightly|snapshot)(?![a-z])", re.I
)


@dataclass(frozen=True)
class Release:
    """A tag or another commit, and where it lies on a branch."""

    name: str
    commit: str
    place: int
    """The number of its commit on the branch's line, or of the one at which it left the line."""
    is_on_the_line: bool = True


def _version(name: str) -> tuple[int, ...]:
    found = _VERSION.fullmatch(name)
    return tuple(map(int, re.split(r"[._]", found["numbers"]))) if found else ()


def release_names(tags: Iterable[str]) -> list[str]:
    """The tags that name a release, the highest version first.

    Those with a prefix, as the parts of a monorepo have, count only if there is no plain one.
    A tag such as `v1` counts only if there is no fuller one, since it moves with each release.
    """
    found = filter(None, map(_VERSION.fullmatch, tags))
    final = [match for match in found if not _PRERELEASE.search(match["prefix"])]
    plain = [match for match in final if match["prefix"] in _PLAIN_PREFIXES]
    names = [match.string for match in plain or final]
    full = [name for name in names if len(_version(name)) > 1]
    return sorted(full or names, key=lambda name: (_version(name), name), reverse=True)


def newest_first(releases: Iterable[Release]) -> list[Release]:
    return sorted(releases, key=lambda each: (each.place, _version(each.name)), reverse=True)


def is_between(base: Release, head: Release, places: Sequence[int]) -> bool:
    """Whether there are runs up to `base`, and more up to `head`. `places` are theirs, in order."""
    return 0 < bisect_right(places, base.place) < bisect_right(places, head.place)

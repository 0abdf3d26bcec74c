"""Takes the checkout's own path out of a report's paths, since history is keyed on names."""

import re

_ABSOLUTE = re.compile(r"(?:[A-Za-z]:)?/")
# GitHub's runners check out into <work folder>/<repository>/<repository>.
_RUNNER = re.compile(r".*?/(?:work|_work|__w|a)/([^/]+)/\1/|/github/workspace/")
# Places for checkouts whose own names would be taken for a project's folders.
_PLACE = re.compile(r"/(?:usr/(?:local/)?|go/|root/|(?:home|Users)/[^/]+/)?src/[^/]+/|/var/lib/")
_USUAL_FOLDER = re.compile(
    r"(?<=/)(?:packages|apps|libs?|src|tests?|__tests__|specs?|e2e|integration)/"
)


def in_repository(path: str, checkout: str) -> str | None:
    """The path from the repository's root, where that root is known."""
    path = _with_slashes(path)
    if not _ABSOLUTE.match(path):
        return path.removeprefix("./")
    if runner := _RUNNER.match(path):
        return path[runner.end() :]
    root = _with_slashes(checkout).rstrip("/")
    if root and path.startswith(f"{root}/"):
        return path.removeprefix(f"{root}/")
    return None


def portable(path: str, checkout: str) -> str:
    """A file's path as it is on any machine.

    Under an unknown root it starts at the first folder that projects usually have, such as `src`,
    and is otherwise the file's name. The folder that a report's files share would not do, as it
    changes with the shard and with each new test file.
    """
    if known := in_repository(path, checkout):
        return known
    path = _with_slashes(path)
    place = _PLACE.match(path)
    if usual := _USUAL_FOLDER.search(path, place.end() if place else 0):
        return path[usual.start() :]
    _, _, name = path.rpartition("/")
    return name


def _with_slashes(path: str) -> str:
    return path.replace("\\", "/").removeprefix("file://")

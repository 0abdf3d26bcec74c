"""Makes the profiles of two work trees alike: no harness, short names, the project's paths."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from posixpath import normpath

from benchyard.analysis.profiles.names import plain_name
from benchyard.model.profile import Frame, Profile, Stack

# The last frames of a harness or of the C library before the benchmark's own function.
_HARNESS = re.compile(
    r"benchmark::internal::\w+::Run|testing\.B\.runN|criterion::bencher::|\(below main\)"
)
_LIBRARY = re.compile(
    r"(std|__gnu_cxx|core|alloc|benchmark|criterion)::|_|0x|\(|operator (new|del)"
)
_ANONYMOUS = re.compile(r"<(?!module)\w+>|operator\(\)|\{+closure.*")
_DEPENDENCIES = re.compile(r".*/(?:site|dist)-packages/")


class Sources:
    """The files of the project in one work tree, whose path is `top`."""

    def __init__(self, top: str, names: Collection[str]) -> None:
        self._top = f"{top}/"
        self._names = names
        self.frame = cache(self._frame)

    def has_program(self, path: str) -> bool:
        """Whether an executable or library was built in the tree."""
        return path.startswith(self._top)

    def name_of(self, path: str) -> str | None:
        """The source that a profiler means by a path, which may be that of an installed copy."""
        path = normpath(path)
        if _DEPENDENCIES.match(path):
            module = _DEPENDENCIES.sub("", path)
            choices = [module, f"src/{module}"]
        elif path.startswith("/"):
            choices = [path.removeprefix(self._top)]
        else:  # the build has trimmed its paths
            parts = path.split("/")
            choices = ["/".join(parts[start:]) for start in range(max(len(parts) - 1, 1))]
        return next((name for name in choices if name in self._names), None)

    def _frame(self, frame: Frame) -> Frame:
        name = plain_name(frame.function)
        if source := frame.file and self.name_of(frame.file):
            return Frame(name, source, frame.line, is_own=True)
        return Frame(name, is_own=frame.is_own and not (frame.file or _LIBRARY.match(name)))


def tidied(profile: Profile, sources: Sources) -> Profile:
    """The profile with tidy stacks. A frame with no file `is_own` if its program is."""
    costs: dict[Stack, float] = defaultdict(float)
    for stack, cost in profile.costs.items():
        costs[_named(_below_the_harness([sources.frame(frame) for frame in stack]))] += cost
    return replace(profile, costs=dict(costs))


def _below_the_harness(frames: list[Frame]) -> list[Frame]:
    for depth in range(len(frames) - 1, -1, -1):
        if _HARNESS.match(frames[depth].function):
            return frames[depth + 1 :]
    return frames


def _named(frames: list[Frame]) -> Stack:
    """Names a comprehension or a lambda after the function that called it from the same file."""
    above = None
    for depth, frame in enumerate(frames):
        if not frame.is_own:
            continue
        if above and above.file == frame.file and _ANONYMOUS.fullmatch(frame.function):
            frames[depth] = frame._replace(function=above.function)
        above = frames[depth]
    return tuple(frames)

"""The error for an answer of which a part is missing."""

from collections.abc import Sequence

from benchyard.errors import BAD_NEWS, BenchyardError

_MOST_SHOWN = 10


class IncompleteError(BenchyardError):
    """A report or an artifact is missing or damaged. `problems` has a line for each."""

    exit_code = BAD_NEWS

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__(problems)
        self.problems = tuple(problems)

    def __str__(self) -> str:
        lines = list(self.problems[:_MOST_SHOWN])
        if len(self.problems) > _MOST_SHOWN:
            lines.append(f"and {len(self.problems) - _MOST_SHOWN:,} more")
        return "\n".join([*lines, "To go on with what is there, pass allow_problems=True."])

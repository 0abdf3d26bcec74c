"""What a scenario is: a function that sets a fresh task in a world, once for each number."""

from collections.abc import Callable
from dataclasses import dataclass

SCENARIOS = {}


@dataclass
class Task:
    call: list | str
    """The CLI's arguments, or the name of an action whose job is set up."""
    effects: Callable[[], list]
    """Lists what stands, and asserts that none of it is damaged."""
    wanted: list
    """What must stand in the end."""
    code: int = 0
    """The exit code of a run that goes well."""
    says: str = ""
    """What such a run prints."""
    admits: str | None = None
    """With this in its output, a run that gives `code` does not claim all of its effects."""


@dataclass
class Scenario:
    make_task: Callable[..., Task]
    commands: tuple[str, ...]


def scenario(*commands):
    """Registers a function of the world and a number. `commands` are those that it runs."""

    def register(function):
        SCENARIOS[function.__name__] = Scenario(function, commands)
        return function

    return register

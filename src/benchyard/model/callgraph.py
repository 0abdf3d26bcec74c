"""What callgrind saw: the cost of each function and of each call, between two moments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Node(NamedTuple):
    """A function in an executable or library, as some chain of callers reached it."""

    program: str
    function: str
    callers: str = ""


class Place(NamedTuple):
    """An instruction of a function. What callgrind was not asked for or cannot tell is empty."""

    node: Node
    address: int = 0
    file: str = ""
    line: int = 0


class Call(NamedTuple):
    """The calls from one place to one function. Those that were under way count 0 times."""

    place: Place
    callee: Node
    times: int
    cost: float
    """With all that the callee called in turn."""


@dataclass(frozen=True)
class Dump:
    """The costs since the dump before it. `trigger` says what made callgrind write it."""

    trigger: str
    own: Mapping[Place, float]
    calls: Sequence[Call]


@dataclass(frozen=True)
class Trace:
    """One benchmark under callgrind. Each sample ran it `iterations` times, in some dumps."""

    samples: Sequence[Sequence[Dump]]
    iterations: int = 1

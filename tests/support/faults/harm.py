"""Chooses faults by the dice, for the servers and for the process."""

import signal
from dataclasses import dataclass

from support.forking import PATIENCE
from support.github import Fault

SERVICE_FAULTS = ("drop", "5xx", "403", "429", "pages", "stall")
LOCAL_FAULTS = ("disk", "SIGINT", "SIGKILL")
_FOR_GOOD = 99
"""More failures in a row than any client tries."""
_MOST_DISK_BITS = 13
"""A full disk allows files of up to 2 to this power of bytes."""


@dataclass
class Activity:
    """What one run did: its acts of I/O, and its requests to each of the world's servers."""

    acts: int
    requests: list[int]


def service_fault(kind, requests, dice):
    """A fault of this kind, which begins at one of so many requests."""
    where = {"skips": dice.randrange(max(requests, 1)), "times": dice.choice((1, 1, 2, _FOR_GOOD))}
    if kind == "stall":
        where["times"] = 1
        return Fault("", after=dice.random() < 0.5, stalls=PATIENCE * 1.2, **where)
    if kind == "5xx":
        return Fault("", dice.choice((500, 502, 503, 504)), after=dice.random() < 0.5, **where)
    if kind == "drop":
        return Fault("", drops=True, **where)
    return Fault("", int(kind), headers={"Retry-After": "1"} if kind == "429" else {}, **where)


def harm_of(kind, world, usual, dice):
    """Sets the servers' part, and returns the fork's. `usual` is what a clean run does."""
    if kind == "disk":
        return {"disk": int(2 ** dice.uniform(0, _MOST_DISK_BITS)) - 1}
    if kind.startswith("SIG"):
        moment = {
            "at": dice.randint(1, usual.acts),
            "delay": dice.choice((0, 0, dice.uniform(0, 0.02))),
        }
        return {"signal": getattr(signal, kind), **moment}
    if kind == "pages":
        size = dice.randint(1, 2)
        for server in world.servers:
            server.page_size = size
        return {"page_size": size}
    server = dice.choices(world.servers, usual.requests)[0]
    requests = usual.requests[world.servers.index(server)]
    server.faults.append(service_fault(kind, requests, dice))
    return {"impatient": kind == "stall"}

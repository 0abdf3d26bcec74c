"""Callgrind's output, as it is written with no compression of names or positions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchyard.model.callgraph import Call, Dump, Node, Place

# What an event costs, in instructions. The misses are those of KCachegrind's estimate of cycles.
_WEIGHTS = {
    "Ir": 1,
    **dict.fromkeys(("I1mr", "D1mr", "D1mw", "Bcm", "Bim"), 10),
    **dict.fromkeys(("ILmr", "DLmr", "DLmw"), 100),
}
_TRIGGER = "desc: Trigger: "
_UNKNOWN = "???"


def read_dumps(path: Path, is_wanted: Callable[[str], bool]) -> list[Dump]:
    """Reads the whole dumps in a file. One whose trigger is not wanted comes with no costs."""
    dumps = []
    trigger = ""
    body: list[str] | None = None
    with path.open(encoding="utf-8", errors="replace") as file:
        for line in file:
            if line.startswith(_TRIGGER):
                trigger = line.removeprefix(_TRIGGER).rstrip("\n")
                body = [] if is_wanted(trigger) else None
            elif line.startswith("totals:"):
                dumps.append(_dump(trigger, iter(body or ())))
                body = None
            elif body is not None:
                body.append(line.rstrip("\n"))
    return dumps


def _node(program: str, name: str) -> Node:
    """Splits `f'2'g'h`, which is f in its second recursion, called by g, called by h."""
    function, _, callers = name.partition("'")
    return Node(program, function, callers)


def _dump(trigger: str, lines: Iterator[str]) -> Dump:
    own: dict[Place, float] = defaultdict(float)
    calls = []
    weights: Sequence[int] = (1,)
    has_addresses = False
    program = file = callee_name = ""
    callee_program = None
    node = Node("", "")
    times: int | None = None  # set between a `calls=` line and its cost
    for line in lines:
        if line[:1].isdigit():
            numbers = line.split()
            address = int(numbers.pop(0), 16) if has_addresses else 0
            place = Place(node, address, file, int(numbers[0]))
            cost = sum(w * int(n) for w, n in zip(weights, numbers[1:], strict=False))
            if times is None:
                own[place] += cost
            else:
                callee = _node(callee_program or program, callee_name)
                calls.append(Call(place, callee, times, cost))
                times = callee_program = None
            continue
        key, _, value = line.partition("=")
        if key == "ob":
            program = value
        elif key in ("fl", "fi", "fe"):
            file = "" if value == _UNKNOWN else value
        elif key == "fn":
            node = _node(program, value)
        elif key == "cob":
            callee_program = value
        elif key == "cfn":
            callee_name = value
        elif key == "calls":
            times = int(value.split()[0])
        elif line.startswith("positions:"):
            has_addresses = "instr" in line
        elif line.startswith("events:"):
            weights = [_WEIGHTS.get(event, 0) for event in line.split()[1:]]
    return Dump(trigger, own, calls)

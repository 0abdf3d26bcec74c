"""Turns callgrind's graph of calls into stacks, as a sampler would give them.

A function's own cost is exact. It is shared among the ways that lead to the function by what the
calls on each cost.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import nlargest

from benchyard.analysis.profiles.counting import (
    ALLOCATION_COST,
    is_allocator,
    is_go_runtime,
    middle_sample,
)
from benchyard.analysis.profiles.names import plain_name
from benchyard.model.callgraph import Call, Node, Place, Trace
from benchyard.model.profile import Measure, Profile, Stack

_MOST_WAYS = 4  # to a caller that are followed on. The others' share goes to those.

Ways = dict[Stack, float]
"""The stacks that lead to a function, each with its share of the function's cost."""


def profile_of(trace: Trace, measure: Measure, frames_at: Callable[[Place], Stack]) -> Profile:
    """The profile of one iteration. `frames_at` gives a place's function, and those inlined."""
    dumps = middle_sample(trace)
    calls = [call for dump in dumps for call in dump.calls if call.cost]
    own = [item for dump in dumps for item in dump.own.items()]
    ways = _ways(calls, [place.node for place, _ in own], frames_at)

    at_frames: dict[tuple[Node, Stack], float] = defaultdict(float)
    for place, cost in own:
        if not (is_allocator(place.node) or is_go_runtime(place.node)):
            at_frames[place.node, frames_at(place)] += cost
    times: dict[str, float] = defaultdict(float)
    for call in calls:
        times[plain_name(call.callee.function)] += call.times / trace.iterations
        if is_allocator(call.callee) and not is_allocator(call.place.node):
            frames = (*frames_at(call.place), *frames_at(Place(call.callee)))
            at_frames[call.place.node, frames] += ALLOCATION_COST * call.times

    costs: dict[Stack, float] = defaultdict(float)
    for (node, frames), cost in at_frames.items():
        for stack, share in ways.get(node, {}).items():
            costs[stack + frames] += cost * share / trace.iterations
    return Profile(measure, costs, times)


def _ways(
    calls: Sequence[Call], nodes: Sequence[Node], frames_at: Callable[[Place], Stack]
) -> dict[Node, Ways]:
    """The ways to each function. There are none to what only the allocator calls."""
    into: dict[Node, list[Call]] = defaultdict(list)
    callees: dict[Node, dict[Node, None]] = defaultdict(dict)
    for call in calls:
        into[call.callee].append(call)
        callees[call.place.node][call.callee] = None
    ways: dict[Node, Ways] = {}
    for node in _callers_first([*callees, *nodes], callees, into):
        # A call from a function that comes later is a recursion, and adds no way.
        incoming = [call for call in into[node] if call.place.node in ways]
        found: Ways = defaultdict(float)
        for call in incoming:
            if is_allocator(call.place.node):
                continue
            above = nlargest(_MOST_WAYS, ways[call.place.node].items(), key=lambda way: way[1])
            whole = sum(share for _, share in above)
            for stack, share in above:
                found[stack + frames_at(call.place)] += call.cost * share / whole
        total = sum(found.values())
        ways[node] = {stack: cost / total for stack, cost in found.items()} if incoming else {(): 1}
    return ways


def _callers_first(
    nodes: Sequence[Node],
    callees: Mapping[Node, Mapping[Node, None]],
    into: Mapping[Node, Sequence[Call]],
) -> list[Node]:
    """Orders the functions so that each comes after its callers, except in a recursion."""
    finished: list[Node] = []
    seen: set[Node] = set()
    for root in sorted(dict.fromkeys(nodes), key=lambda node: bool(into.get(node))):
        if root in seen:
            continue
        seen.add(root)
        path: list[tuple[Node, Iterator[Node]]] = [(root, iter(callees.get(root, ())))]
        while path:
            node, rest = path[-1]
            callee = next((each for each in rest if each not in seen), None)
            if callee is None:
                finished.append(node)
                path.pop()
            else:
                seen.add(callee)
                path.append((callee, iter(callees.get(callee, ()))))
    return finished[::-1]

"""Counts a benchmark's instructions, less those that differ between two runs of the same work.

benchmarks/counts.py measures what is left of that difference.
"""

import re
from collections.abc import Iterator, Sequence
from statistics import median_low

from benchyard.model.callgraph import Dump, Node, Trace

ALLOCATION_COST = 50
"""What a call of the allocator counts as. Its true cost depends on all that came before."""

_ALLOCATOR = re.compile(
    r"(__libc_|__GI___libc_)?(malloc|calloc|realloc|c?free|memalign|posix_memalign|aligned_alloc)"
    r"(@.*)?"
)
# Go's runtime schedules, allocates and collects by the clock. Its maps, copies and strings do not.
_GO_RUNTIME = re.compile(
    r"runtime\.(?!map|memmove|memequal|\w*hash|cmpstring|concatstring|(de|en)coderune|countrunes)"
    r"|internal/runtime/(?!maps)|internal/(chacha8rand|sync)\.|gogo|gosave_|gcWriteBarrier"
)
_THREAD = re.compile(r"start_thread|pthread_create(@.*)?")

# How far two counts of the same work can lie apart, by a function that shows the language.
_LEAST_THRESHOLDS = ((re.compile(r"(runtime|testing)\."), 0.02), (re.compile(r"_?Py[A-Z_]"), 0.01))
_LEAST_THRESHOLD = 0.005
_LEAST_INSTRUCTIONS = 16  # a compiler may move so many into or out of what is counted


def is_allocator(node: Node) -> bool:
    return bool(_ALLOCATOR.fullmatch(node.function))


def is_go_runtime(node: Node) -> bool:
    return bool(_GO_RUNTIME.match(node.function))


def cost_of(dump: Dump) -> float:
    """A dump's cost, with the allocator at a flat rate and without Go's runtime."""
    functions = {place.node for place in dump.own} | {call.callee for call in dump.calls}
    left_out = set(filter(is_go_runtime, functions))
    allocators = set(filter(is_allocator, functions))
    total = sum(cost for place, cost in dump.own.items() if place.node not in left_out)
    for call in dump.calls:
        if call.callee in allocators and call.place.node not in allocators:
            total += ALLOCATION_COST * call.times - call.cost
    return total


def middle_sample(trace: Trace) -> Sequence[Dump]:
    """The sample whose cost is the median."""
    if len(trace.samples) == 1:
        return trace.samples[0]
    costs = [sum(map(cost_of, dumps)) for dumps in trace.samples]
    return trace.samples[costs.index(median_low(costs))]


def count_of(trace: Trace) -> float:
    """The instructions of one iteration."""
    return sum(map(cost_of, middle_sample(trace))) / trace.iterations


def _functions(trace: Trace) -> Iterator[str]:
    """The functions that ran, or that called what did."""
    for dump in middle_sample(trace):
        yield from {place.node.function for place in dump.own}
        yield from {call.place.node.function for call in dump.calls if call.cost}


def uses_threads(trace: Trace) -> bool:
    """Whether a second thread ran. Go's own threads, of which one runs at a time, do not count."""
    functions = set(_functions(trace))
    is_go = any(function.startswith("runtime.") for function in functions)
    return not is_go and any(map(_THREAD.fullmatch, functions))


def least_threshold(trace: Trace) -> float:
    """The smallest rise of this count that is more than two builds of the same work can differ."""
    functions = set(_functions(trace))
    by_language = (least for mark, least in _LEAST_THRESHOLDS if any(map(mark.match, functions)))
    whole = count_of(trace) * trace.iterations
    return max(next(by_language, _LEAST_THRESHOLD), _LEAST_INSTRUCTIONS / whole)

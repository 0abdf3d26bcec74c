"""Gives each of callgrind's places its frames: its function, and those inlined there."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from benchyard.analysis.profiles.counting import middle_sample
from benchyard.analysis.profiles.tidying import Sources
from benchyard.model.callgraph import Place, Trace
from benchyard.model.profile import Frame, Stack


def places_in(traces: Iterable[Trace]) -> Iterator[Place]:
    """The places that have debug information."""
    for trace in traces:
        for dump in middle_sample(trace):
            yield from (place for place in dump.own if place.file)
            yield from (call.place for call in dump.calls if call.place.file)


class Frames:
    """`inlined` has the frames at each address of each program, as far as addr2line knows them."""

    def __init__(
        self,
        places: Collection[Place],
        inlined: Mapping[str, Mapping[int, Stack]],
        sources: Sources,
    ) -> None:
        self._inlined = inlined
        self._sources = sources
        self._own_files = {file for file in {p.file for p in places} if sources.name_of(file)}
        self._own_places: dict[tuple[str, str], list[Place]] = defaultdict(list)
        """Those of each function that are in the project's files, by address."""
        for place in sorted(places, key=lambda place: place.address):
            if place.file in self._own_files:
                self._own_places[place.node.program, place.node.function].append(place)

    def at(self, place: Place) -> Stack:
        program, function, _ = place.node
        if stack := self._inlined.get(program, {}).get(place.address):
            # Callgrind has the outermost function's name with its scope.
            return (stack[0]._replace(function=function), *stack[1:])
        own = self._own_places.get((program, function))
        if own and place.file not in self._own_files:
            # A library's code, inlined. The instructions before it prepare the call.
            place = own[max(bisect(own, place.address, key=lambda each: each.address) - 1, 0)]
        return (Frame(function, place.file, place.line, self._sources.has_program(program)),)

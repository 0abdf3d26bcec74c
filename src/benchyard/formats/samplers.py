"""What sampling profilers write: py-spy's speedscope files, and Go's pprof."""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchyard.model.profile import Frame, Profile, Stack

# The numbers of the fields in pprof's profile.proto.
_SAMPLE, _LOCATION, _FUNCTION, _STRING = 2, 4, 5, 6
_ID = 1
_SAMPLE_LOCATIONS, _SAMPLE_VALUES = 1, 2
_LOCATION_LINES = 4
_LINE_FUNCTION, _LINE_NUMBER = 1, 2
_FUNCTION_NAME, _FUNCTION_FILE = 2, 4
_WITH_A_LENGTH = 2  # a wire type. Go's profiles have one other, the varint.


def read_speedscope(path: Path) -> Profile:
    """The samples of all threads and processes."""
    document = json.loads(path.read_text(encoding="utf-8"))
    frames = [
        Frame(frame["name"], frame.get("file") or "", frame.get("line") or 0)
        for frame in document["shared"]["frames"]
    ]
    stacks = (
        tuple(frames[index] for index in sample)
        for thread in document["profiles"]
        for sample in thread["samples"]
    )
    return Profile("time", dict(Counter(stacks)))


def read_pprof(path: Path) -> Profile:
    """The samples of a CPU profile. Inlined functions are frames of their own."""
    profile = _Message(gzip.decompress(path.read_bytes()))
    strings = [data.decode(errors="replace") for data in profile.blobs[_STRING]]
    functions = {each.number(_ID): each for each in profile.messages(_FUNCTION)}

    def frame_of(line: _Message) -> Frame:
        function = functions[line.number(_LINE_FUNCTION)]
        name, file = (strings[function.number(n)] for n in (_FUNCTION_NAME, _FUNCTION_FILE))
        return Frame(name, file, line.number(_LINE_NUMBER))

    locations = {
        each.number(_ID): [frame_of(line) for line in each.messages(_LOCATION_LINES)]
        for each in profile.messages(_LOCATION)
    }
    costs: dict[Stack, float] = defaultdict(float)
    for sample in profile.messages(_SAMPLE):
        inner_first = [f for each in sample.numbers(_SAMPLE_LOCATIONS) for f in locations[each]]
        costs[tuple(reversed(inner_first))] += sample.number(_SAMPLE_VALUES)
    return Profile("time", costs)


class _Message:
    """A protocol buffer's fields, by their numbers."""

    def __init__(self, data: bytes) -> None:
        self.blobs: dict[int, list[bytes]] = defaultdict(list)
        self._numbers: dict[int, list[int]] = defaultdict(list)
        rest = iter(data)
        varints = _varints(rest)
        for key in varints:
            value = next(varints, 0)
            if key & 7 == _WITH_A_LENGTH:
                self.blobs[key >> 3].append(bytes(islice(rest, value)))
            else:
                self._numbers[key >> 3].append(value)

    def messages(self, field: int) -> list["_Message"]:
        return [_Message(data) for data in self.blobs[field]]

    def numbers(self, field: int) -> list[int]:
        """A repeated number, whether it is packed or not."""
        packed = (number for data in self.blobs[field] for number in _varints(iter(data)))
        return [*self._numbers[field], *packed]

    def number(self, field: int) -> int:
        return next(iter(self.numbers(field)), 0)


def _varints(data: Iterator[int]) -> Iterator[int]:
    """Numbers of seven bits to a byte, lowest first. The eighth bit says that more follow."""
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0

"""Finds the inlined functions at an address, which callgrind knows only as their host."""

import re
import shutil
import subprocess
from collections.abc import Collection

from benchyard.environment import child_environment
from benchyard.model.profile import Frame, Stack
from benchyard.runner.instruments.probe import Deadline

_ADDRESS = re.compile(r"^0x([0-9a-f]+)\n", re.MULTILINE)
_PLACE = re.compile(r"(?!\?\?)(.+?):(\d+)")


def frames_at(program: str, addresses: Collection[int], deadline: Deadline) -> dict[int, Stack]:
    """The frames at each address that has debug information. It is empty without binutils."""
    addr2line = shutil.which("addr2line")
    if not addr2line:
        return {}
    try:
        said = subprocess.run(
            [addr2line, "--addresses", "--functions", "--inlines", "--demangle", "--exe", program],
            input="".join(f"{address:#x}\n" for address in sorted(addresses)),
            env=child_environment(),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=deadline.left,
        ).stdout
    except subprocess.TimeoutExpired:
        return {}
    _, *parts = _ADDRESS.split(said)
    found = {}
    for address, text in zip(parts[::2], parts[1::2], strict=True):
        lines = text.splitlines()
        inner_first = [
            Frame(function, place[1], int(place[2]))
            for function, place in zip(lines[::2], map(_PLACE.match, lines[1::2]), strict=False)
            if place
        ]
        if inner_first:
            found[int(address, 16)] = tuple(reversed(inner_first))
    return found

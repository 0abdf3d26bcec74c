"""What a side's build and benchmarks were seen to use of its work tree."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Use:
    """The files that one side used. All paths are relative to the top of the tree."""

    sources: frozenset[str]
    """The files of its commit."""
    used: frozenset[str] | None
    """The sources that went into what ran. None if the file system does not tell."""
    prebuilt: frozenset[str] = frozenset()
    """What ran as an earlier step had made it, apart from dependencies."""
    copies: Mapping[str, str] = field(default_factory=dict)
    """Changed Python files in whose place it imported another version, and where that lies."""
    ran_python: bool = False
    """Whether a Python said what it imported, so that `copies` is known to be whole."""

"""The patterns by which users name benchmarks, tests, branches and artifacts."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from os.path import commonprefix


def matches(pattern: str, name: str) -> bool:
    """Whether a name fits a pattern of `*` and `?`. Brackets are plain, as in `test_sort[10]`."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def common_start(texts: Sequence[str]) -> str:
    """The characters with which all these texts begin."""
    return commonprefix(texts)  # noqa: RUF071  they are no paths

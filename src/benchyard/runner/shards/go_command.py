"""Takes a command line of `go test` apart, as the go tool does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# The flags that the go tool knows. Any other is the test binary's, and ends the list of packages.
_SWITCHES = {
    *("a", "artifacts", "asan", "benchmem", "buildvcs", "c", "cover", "failfast", "fullpath"),
    *(
        "json",
        "linkshared",
        "modcacherw",
        "msan",
        "n",
        "race",
        "short",
        "trimpath",
        "v",
        "work",
        "x",
    ),
}
_OPTIONS = {
    *("C", "asmflags", "bench", "benchtime", "blockprofile", "blockprofilerate", "buildmode"),
    *("compiler", "count", "covermode", "coverpkg", "coverprofile", "cpu", "cpuprofile", "exec"),
    *("fuzz", "fuzzminimizetime", "fuzztime", "gccgoflags", "gcflags", "installsuffix", "ldflags"),
    *("list", "memprofile", "memprofilerate", "mod", "modfile", "mutexprofile", "o", "outputdir"),
    *("mutexprofilefraction", "overlay", "p", "parallel", "pgo", "pkgdir", "run", "shuffle"),
    *("skip", "tags", "timeout", "toolexec", "trace", "vet"),
}


class Flag(NamedTuple):
    name: str
    value: str | None

    @property
    def word(self) -> str:
        return f"-{self.name}" if self.value is None else f"-{self.name}={self.value}"


@dataclass(frozen=True)
class GoCommand:
    program: str
    flags: Sequence[Flag]
    packages: Sequence[str]
    for_binaries: Sequence[str]
    defaults: Sequence[Flag]
    """The flags in GOFLAGS."""

    def value(self, name: str) -> str | None:
        """The value of a flag: empty for a switch, and None if it is not given."""
        given = [flag for flag in (*self.defaults, *self.flags) if flag.name == name]
        return given[-1].value or "" if given else None

    def only(self, names: Collection[str]) -> list[str]:
        return [flag.word for flag in self.flags if flag.name in names]

    def all_but(self, names: Collection[str]) -> list[str]:
        return [flag.word for flag in self.flags if flag.name not in names]


def parse(words: Sequence[str], goflags: Sequence[str]) -> GoCommand:
    """Parses `go test` and what follows."""
    program, _, *arguments = words
    flags, packages, for_binaries = _parts(arguments)
    defaults, _, _ = _parts(goflags)
    return GoCommand(program, flags, packages, for_binaries, defaults)


def _parts(words: Sequence[str]) -> tuple[list[Flag], list[str], list[str]]:
    flags = []
    packages: list[str] = []
    for_binaries: list[str] = []
    are_packages_over = False
    rest = iter(words)
    for word in rest:
        name, sign, value = word.lstrip("-").removeprefix("test.").partition("=")
        if word in ("-args", "--args", "--"):
            for_binaries += [word, *rest]
        elif not word.startswith("-") and not are_packages_over:
            packages.append(word)
        elif word.startswith("-") and name in _SWITCHES | _OPTIONS:
            if not sign and name in _OPTIONS:
                flags.append(Flag(name, next(rest, "")))
            else:
                flags.append(Flag(name, value if sign else None))
            are_packages_over = are_packages_over or bool(packages)
        else:
            for_binaries.append(word)
            are_packages_over = True
    return flags, packages, for_binaries

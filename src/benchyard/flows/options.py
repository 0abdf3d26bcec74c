"""Declares an option once, for the CLI flag, the action input and the docs.

A command's `Options` is a dataclass. Each field is an `option`, an `optional` or a `group` of
options that several commands share. A step is given a group or a value, never all of them.
"""

import re
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar, cast

from benchyard.environment import IS_WINDOWS
from benchyard.errors import InputError
from benchyard.model.run import from_iso

T = TypeVar("T")
Where = Literal["cli", "action"]

_LONGEST_QUOTE = 200  # characters of a wrong value that an error repeats


@dataclass(frozen=True)
class Option:
    """How one option is parsed and described."""

    parse: Callable[[str], Any]
    help: str
    default: str | None = None
    """As text, which is parsed like any input."""
    action_default: str | None = None
    """Replaces `default` in action.yml."""
    metavar: str | None = None
    positional: bool = False
    only: Where | None = None
    short: str | None = None
    repeats: bool = False
    """The flag may be given several times, as one that takes a list always may."""


@dataclass(frozen=True)
class _Group:
    options: type
    without: Collection[str]
    in_the_action: Collection[str] | None
    changes: Mapping[str, Mapping[str, Any]]


ACTION_INPUTS = {
    "github-token": Option(
        str,
        "For calls to GitHub's API, a git store, and commits that the checkout lacks.",
        action_default="${{ github.token }}",
    ),
    "working-directory": Option(str, "The folder to work in, relative to the workspace.", "."),
}
"""Every action takes these. The CLI has GITHUB_TOKEN and its working folder instead."""


def option(parse: Callable[[str], T], default: str, help: str, **more: Any) -> T:
    """Declares an option that has a default. `more` are further fields of `Option`."""
    spec = Option(parse, help, default, **more)
    return field(default=parse(default), metadata={"option": spec})


def optional(parse: Callable[[str], T], help: str, **more: Any) -> T | None:
    """Declares an option that is None unless it is given."""
    return cast(T | None, field(default=None, metadata={"option": Option(parse, help, **more)}))


def group(
    options: type[T],
    *,
    without: Collection[str] = (),
    in_the_action: Collection[str] | None = None,
    changes: Mapping[str, Mapping[str, Any]] | None = None,
) -> T:
    """Declares all the options of another dataclass, which arrive as one value of it.

    The command lacks those in `without`, so they keep their defaults. With `in_the_action`, its
    action has only those. `changes` gives an option other fields, such as its own `help`.
    """
    spec = _Group(options, without, in_the_action, changes or {})
    return field(default_factory=options, metadata={"group": spec})


def flag_of(field_name: str) -> str:
    return field_name.replace("_", "-")


def declared(options: type, where: Where) -> dict[str, Option]:
    """The options that the CLI or the action offers, by hyphenated name and in order."""
    found: dict[str, Option] = {}
    for each in fields(options):
        if "group" in each.metadata:
            added = _declared_in(each.metadata["group"], where)
        else:
            added = {flag_of(each.name): each.metadata["option"]}
        if twice := found.keys() & added.keys():
            raise TypeError(f"{options.__qualname__} declares {', '.join(twice)} twice")
        found |= added
    return {name: spec for name, spec in found.items() if spec.only in (None, where)}


def _declared_in(spec: _Group, where: Where) -> dict[str, Option]:
    found = declared(spec.options, where)
    if where == "action" and spec.in_the_action is not None:
        found = {name: each for name, each in found.items() if name in spec.in_the_action}
    return {
        name: replace(each, **spec.changes.get(name, {}))
        for name, each in found.items()
        if name not in spec.without
    }


def build(options: type[T], given: Mapping[str, str | None], where: Where) -> T:
    """Parses the given texts into options.

    An empty text counts as absent, since an action cannot tell the two apart.
    """
    return _filled(options, declared(options, where).keys(), given, where)


def _filled(
    options: type[T], offered: Collection[str], given: Mapping[str, str | None], where: Where
) -> T:
    values: dict[str, Any] = {}
    for each in fields(cast(Any, options)):
        name = flag_of(each.name)
        if inner := each.metadata.get("group"):
            own = [name for name in _declared_in(inner, where) if name in offered]
            values[each.name] = _filled(inner.options, own, given, where)
        elif name in offered and (text := (given.get(name) or "").strip()):
            try:
                values[each.name] = each.metadata["option"].parse(text)
            except ValueError as error:
                label = f"--{name}" if where == "cli" else f"input `{name}`"
                raise InputError(f"{label} is {text[:_LONGEST_QUOTE]!r}: {error}") from None
    return options(**values)


def boolean(text: str) -> bool:
    if text.lower() in ("true", "yes", "y", "on", "1"):
        return True
    if text.lower() in ("false", "no", "n", "off", "0"):
        return False
    raise ValueError("write true or false")


def lines(text: str) -> tuple[str, ...]:
    """Splits a list by lines. Commas are split later, when it is known which names exist."""
    return tuple(line.strip() for line in text.splitlines() if line.strip())


def comma_separated(values: Collection[str], known: Collection[str] = ()) -> list[str]:
    """Splits the values of a `lines` option by commas, except `known` names, and drops repeats."""
    parts = []
    for value in values:
        parts += [value] if value in known else value.split(",")
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def names(text: str) -> tuple[str, ...]:
    """Splits a list by commas and spaces."""
    return tuple(text.replace(",", " ").split())


def words(text: str) -> tuple[str, ...]:
    """Splits arguments as a shell does, except that on Windows a backslash is part of a path."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = "" if IS_WINDOWS else "\\"
    return tuple(lexer)


def at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ValueError(f"write a whole number, {least} or more")
        return int(text)

    return parse


def one_of(*choices: T, **synonyms: T) -> Callable[[str], T]:
    def parse(text: str) -> T:
        known = {**{str(choice): choice for choice in choices}, **synonyms}
        if text.lower() not in known:
            raise ValueError(f"write one of {', '.join(map(str, choices))}")
        return known[text.lower()]

    return parse


when = one_of("auto", "always", "never", true="always", yes="always", false="never", no="never")


def regex(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error})") from None


def duration(text: str) -> float:
    """Parses a time such as `1h30m` into seconds."""
    part = r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|$)(?:ec|in)?\s*"
    text = text.lower().replace(",", ".")
    if not re.fullmatch(f"(?:{part})+", text):
        raise ValueError("write a time such as 90s, 10m or 1h30m")
    units = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600}
    return sum(float(number) * units[unit] for number, unit in re.findall(part, text))


def size(text: str) -> int:
    """Parses a size such as `2GiB` into bytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmg]?)(?:i?b)?", text.lower())
    if not match:
        raise ValueError("write a size such as 512MiB or 2GiB")
    factors = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
    return int(float(match[1]) * factors[match[2]])


def moment(text: str) -> int:
    """Parses a date and time into seconds since 1970."""
    try:
        return from_iso(text)
    except (ValueError, OverflowError):
        raise ValueError("write a time such as 2026-01-02T03:04:05Z") from None

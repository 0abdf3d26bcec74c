"""Declares an option once, for the CLI flag, the action input and the docs."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar, cast

from benchyard.environment import IS_WINDOWS
from benchyard.errors import InputError
from benchyard.model.run import from_iso

T = TypeVar("T")
Where = Literal["cli", "action"]


@dataclass(frozen=True)
class Option:
    """`default` is text, parsed like any input. `action_default` replaces it in action.yml."""

    parse: Callable[[str], Any]
    help: str
    default: str | None = None
    action_default: str | None = None
    metavar: str | None = None
    positional: bool = False
    only: Where | None = None
    short: str | None = None
    repeats: bool = False
    """The flag may be given several times, as one that takes a list always may."""


ACTION_INPUTS = {
    "github-token": Option(
        str,
        "For the comment, the label, a git store and commits that the checkout lacks.",
        action_default="${{ github.token }}",
    ),
    "working-directory": Option(str, "The folder to work in, relative to the workspace.", "."),
}
"""Every action takes these. The CLI has GITHUB_TOKEN and its working folder instead."""


def option(parse: Callable[[str], T], default: str, help: str, **more: Any) -> T:
    spec = Option(parse, help, default, **more)
    return field(default=parse(default), metadata={"option": spec})


def optional(parse: Callable[[str], T], help: str, **more: Any) -> T | None:
    return cast(T | None, field(default=None, metadata={"option": Option(parse, help, **more)}))


def declared(options: type, where: Where) -> dict[str, Option]:
    """By hyphenated name."""
    left_out = getattr(options, "LEFT_OUT", ())
    left_out += getattr(options, "NOT_IN_THE_ACTION", ()) if where == "action" else ()
    specs = {
        each.name.replace("_", "-"): each.metadata["option"]
        for each in fields(options)
        if each.name not in left_out
    }
    return {name: spec for name, spec in specs.items() if spec.only in (None, where)}


def build(options: type[T], given: Mapping[str, str | None], where: Where) -> T:
    """An empty value is an absent one, as an action cannot tell the two apart."""
    values = {}
    for name, spec in declared(options, where).items():
        if raw := (given.get(name) or "").strip():
            try:
                values[name.replace("-", "_")] = spec.parse(raw)
            except ValueError as error:
                label = f"--{name}" if where == "cli" else f"input `{name}`"
                raise InputError(f"{label} is {raw[:200]!r}: {error}") from None
    return options(**values)


def boolean(text: str) -> bool:
    if text.lower() in ("true", "yes", "y", "on", "1"):
        return True
    if text.lower() in ("false", "no", "n", "off", "0"):
        return False
    raise ValueError("write true or false")


def lines(text: str) -> tuple[str, ...]:
    """Paths, one to a line. Commas are split later, when it is known what exists."""
    return tuple(line.strip() for line in text.splitlines() if line.strip())


def names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def words(text: str) -> tuple[str, ...]:
    """As a shell splits them, except that on Windows a backslash is part of a path."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", "" if IS_WINDOWS else "\\"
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
    """In seconds."""
    part = r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|$)(?:ec|in)?\s*"
    text = text.lower().replace(",", ".")
    if not re.fullmatch(f"(?:{part})+", text):
        raise ValueError("write a time such as 90s, 10m or 1h30m")
    units = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600}
    return sum(float(number) * units[unit] for number, unit in re.findall(part, text))


def size(text: str) -> int:
    """In bytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmg]?)(?:i?b)?", text.lower())
    if not match:
        raise ValueError("write a size such as 512MiB or 2GiB")
    return int(float(match[1]) * {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}[match[2]])


def moment(text: str) -> int:
    """In seconds since 1970."""
    try:
        return from_iso(text)
    except (ValueError, OverflowError):
        raise ValueError("write a time such as 2026-01-02T03:04:05Z") from None

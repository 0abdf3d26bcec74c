"""Picks flags out of a runner's command line."""

from collections.abc import Collection, Sequence


def without(words: Sequence[str], switches: Collection[str], options: Collection[str]) -> list[str]:
    """The words without these switches, and without these options and their values."""
    short = tuple(option for option in options if not option.startswith("--"))
    kept = []
    rest = iter(words)
    for word in rest:
        name, _, _ = word.partition("=")
        if word in options:
            next(rest, None)
        elif not (word in switches or name in options or word.startswith(short)):
            kept.append(word)
    return kept

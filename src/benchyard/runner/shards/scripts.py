"""What a task's bash script runs, and how it can be given more arguments."""

import re
from collections.abc import Sequence

from benchyard.runner.shell import Script

_OWN_ARGUMENTS = re.compile(r"\$\{?[@*1]")
_PREPARES = re.compile(
    r"(cd|export|source|\.|set|unset|ulimit|mkdir|cp|rm|echo|(\S+ )+install|npm ci)( |$)|\w+=\S*$"
)
_QUOTED = re.compile(r"'[^']*'|\"(?:\\.|[^\"\\])*\"|\\.", re.DOTALL)


def is_simple(script: str) -> bool:
    """Whether a script is just one program and its arguments."""
    return not re.search(r"[;&|<>()`\n#'\"]", _QUOTED.sub("_", script.strip()))


def _places_arguments(script: str) -> bool:
    """Whether it has `$@`, `$*` or `$1`. Within single quotes those are another shell's."""
    unquoted = _QUOTED.sub(lambda found: "" if found[0].startswith("'") else found[0], script)
    return bool(_OWN_ARGUMENTS.search(unquoted))


def takes_arguments(script: str) -> bool:
    return is_simple(script) or _places_arguments(script)


def with_arguments(script: str, arguments: Sequence[str]) -> Script:
    """The script with more arguments: where it places them, or else at its end."""
    is_complete = not arguments or _places_arguments(script)
    return Script(script if is_complete else f'{script.rstrip()} "$@"', arguments)


def heeds_variables(script: str) -> bool:
    """Whether it reads which shard it is."""
    return "SHARD_INDEX" in script


def names_pytest(script: str) -> bool:
    return bool(re.search(r"(?<![\w.-])py\.?test(?![\w./-])", script))


def takes_one_item(script: str) -> bool:
    """Whether it runs only its first argument, as a bare interpreter does."""
    is_bare = re.fullmatch(r"\S*?\b((ba|z)?sh|python[\d.]*|node|ruby|perl)( -[a-zA-Z]+)*", script)
    uses_only_first = re.search(r"\$\{?1", script) and not re.search(r"\$\{?[@*]", script)
    return bool(is_bare or uses_only_first)


def may_stop_before_its_end(script: str) -> bool:
    """Whether a command before the script's last may run tests, and so fail and end the script."""
    unquoted = _QUOTED.sub("_", script.replace("\\\n", " "))
    parts = (part.strip() for part in re.split(r"\n|;|&&|\|\|", unquoted))
    commands = [part for part in parts if part and not part.startswith("#")]
    earlier = [command for command in commands[:-1] if not _PREPARES.match(command)]
    if earlier and names_pytest(commands[-1]):
        return any(map(names_pytest, earlier))
    return bool(earlier)

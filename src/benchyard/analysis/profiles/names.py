"""Gives a function one short name, however a compiler or a profiler spells it."""

import re
from functools import lru_cache

_OPERATOR = re.compile(r"\boperator(\(\)|\[\]|[-+*/%^&|~!=<>,]+| new(\[\])?| delete(\[\])?)")
_HIDDEN_OPERATOR = "\0"
_GO_RECEIVER = re.compile(r"\.\(\*?([^()]*)\)")
_PYTHON_PART = re.compile(r"\.<\w+>")  # as in outer.<locals>.<lambda>
_RUST_IMPL = re.compile(r"^([^<>]+?)( as [^<>]+)?>")
_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]")
# A closure, which is named after the function that it is written in, and a compiler's endings.
_ENDING = re.compile(
    r"(::\{\{?(lambda|closure)|::\$_\d|::h[0-9a-f]{16}$|@|-range\d"
    r"|\.(func\d|gowrap\d|deferwrap\d|abi0|isra|constprop|part\.\d|cold|llvm|lto_priv)).*"
)
_QUALIFIERS = re.compile(r"( const| volatile| &+)+(?=::|\s*$)")
_GO_PATH = re.compile(r"^\S*/")


@lru_cache(maxsize=1 << 16)
def plain_name(function: str) -> str:
    """A name with its scope, but no type, template arguments or parameters."""
    if re.fullmatch(r"<\w+>|\(below main\)", function):
        return function
    operators = [found[0] for found in _OPERATOR.finditer(function)]
    name = _OPERATOR.sub(_HIDDEN_OPERATOR, function).replace("(anonymous namespace)::", "")
    name = _PYTHON_PART.sub("", _GO_RECEIVER.sub(r".\1", name))
    if name.startswith("<"):  # as in Rust's <Type<T> as Trait>::method
        name = _RUST_IMPL.sub(r"\1", _without_brackets(name[1:]))
    name = _without_brackets(name)
    name = _ENDING.sub("", _QUALIFIERS.sub("", name)).strip()
    name = _GO_PATH.sub("", name.rpartition(" ")[2])
    for operator in operators[-1:]:
        name = name.replace(_HIDDEN_OPERATOR, operator)
    return name or function


def _without_brackets(name: str) -> str:
    count = 1
    while count:
        name, count = _BRACKETS.subn("", name)
    return name


def last_part(name: str) -> str:
    """The word by which a plain name's function is defined in its source."""
    return re.split(r"::|\.", name)[-1]

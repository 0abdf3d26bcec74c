"""A quick way round the XML parser for the commonest entry: a passed case with nothing in it.

Each row of such cases is cut out, and a placeholder put in its place. The parser still decides
whether that is an element, so one within a comment or CDATA counts for nothing.
"""

import re
import uuid
from itertools import compress, count, repeat

from benchyard.model.cases import PASSED, Case

_TEXT, _TIME = r'"([^"<\x00-\x1f]+)"', r' time="([0-9]{1,8}\.?[0-9]{0,20})" ?/>\s*'
_CLASS_FIRST = re.compile(f"<testcase classname={_TEXT} name={_TEXT}{_TIME}")
_NAME_FIRST = re.compile(f"<testcase name={_TEXT} classname={_TEXT}{_TIME}")
_OTHER_REFERENCE = re.compile("&(?!(?:amp|lt|gt|quot|apos);)")


class PlainCases:
    def __init__(self) -> None:
        self.tag = f"_{uuid.uuid4().hex[:12]}"
        self.rows: dict[str, list[Case]] = {}
        """By a placeholder's attribute `n`."""
        self._numbers = map(str, count())

    def cut_out(self, text: str) -> str:
        is_class_first = "<testcase classname=" in text
        parts = (_CLASS_FIRST if is_class_first else _NAME_FIRST).split(text)
        first, second = _unescaped(parts[1::4]), _unescaped(parts[2::4])
        if len(parts) == 1 or first is None or second is None:
            return text
        groups, names = (first, second) if is_class_first else (second, first)
        times = map(float, parts[3::4])
        rows: list[Case] = list(
            zip(groups, names, repeat(PASSED), times, repeat(1), repeat(None), strict=False)
        )
        between, kept, start = parts[::4], [parts[0]], 0
        for end in dict.fromkeys((*compress(count(1), between[1:]), len(rows))):
            self.rows[number := next(self._numbers)] = rows[start:end]
            kept += (f'<{self.tag} n="{number}"/>', between[end])
            start = end
        return "".join(kept)


def _unescaped(values: list[str]) -> list[str] | None:
    """None if that takes a parser."""
    joined = "\0".join(values)
    if "&" not in joined:
        return values
    if _OTHER_REFERENCE.search(joined):
        return None
    for name, char in (("lt", "<"), ("gt", ">"), ("quot", '"'), ("apos", "'"), ("amp", "&")):
        joined = joined.replace(f"&{name};", char)
    return joined.split("\0")

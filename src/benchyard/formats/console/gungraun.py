"""What gungraun prints, and iai-callgrind and iai before it."""

import re
from collections.abc import Iterator

from benchyard.formats import gungraun
from benchyard.formats.console.cargo_log import Section, of_each, sections
from benchyard.formats.reader import Found, Source, cut_off, nameless, printed, unread
from benchyard.formats.twins import apart
from benchyard.model.measurement import Results

NAME = gungraun.NAME
HINT = gungraun.HINT

_HEADING = re.compile(r"(?P<path>\w+(?:::\w+)+)(?: (?P<id>\w+)(?::.*)?| :?(?P<description>.*))?")
_FIGURE = re.compile(
    r"(?:\| | +)(?P<label>[A-Z][\w +-]{0,30}): +(?P<value>\d{1,40}(?:\.\d{1,40})?|N/A)"
    r"(?P<rest>\|.*| +\(.*\)|)"
)
_OF_IAI = re.compile(
    r"Instructions|L[12L] (Data )?(Accesses|Hits)|RAM (Accesses|Hits)"
    r"|Estimated Cycles|Total read\+write"
)
_LAST_OF_IAI = "Estimated Cycles"
_EVIDENCE = re.compile(r"\d\|(\d|N/A)| L[12] (Data )?(Accesses|Hits): ")
_TOOL = re.compile(r"[ |=]+ (?P<tool>[A-Z-]+) =+")
_LIKE_A_RESULT = re.compile(r"\W+Instructions: {4,}\S")


def read(source: Source) -> Iterator[Results]:
    lines = source.lines(" Instructions: ", "|N/A", "======= ")
    found = sections(lines if lines and _EVIDENCE.search(source.text) else [])
    return of_each(found, lambda section: apart(_Output(section, section is found[-1]).found))


class _Output:
    """The benchmarks in what one program printed."""

    def __init__(self, section: Section, is_last: bool) -> None:
        self.found: list[Found] = []
        self._name = ""
        self._above = ""
        """The newest line that could be a name in iai, which prints only the function's."""
        self._tools: list[dict[str, float]] = [{}]
        self._is_comparing = False
        for number, line in section.lines:
            self._take(line.rstrip(), number, may_be_cut=is_last and number == section.end)
        if is_last and self._name and self.found and not any(self._tools):
            self.found.append(cut_off(self._name))
        self._finish()

    def _take(self, line: str, number: int, *, may_be_cut: bool) -> None:
        figure = _FIGURE.fullmatch(line)
        if figure and (figure["rest"].startswith("|") or _OF_IAI.fullmatch(figure["label"])):
            is_cut = may_be_cut and not figure["rest"] and figure["label"] != _LAST_OF_IAI
            if is_cut:
                self.found.append(cut_off(self._name or self._above or NAME))
            elif figure["value"] != "N/A":
                self._figure(figure["label"], printed(figure["value"]), number, line)
        elif heading := _HEADING.fullmatch(line):
            self._finish()
            self._name = " ".join(filter(None, heading.groups()))
        elif _TOOL.fullmatch(line):
            self._tools.append({})
        elif line.lstrip("|- ").startswith("Comparison with "):
            self._is_comparing = True  # what follows are the counts of another benchmark
        elif line.lstrip("|- ").startswith("## "):  # a process or a thread, and at last the total
            self._tools[-1].clear()
        elif _LIKE_A_RESULT.match(line):
            self.found.append(unread(number, line))
        elif re.fullmatch(r"\w+", line):
            self._above = line

    def _figure(self, label: str, value: float, number: int, line: str) -> None:
        if self._is_comparing:
            return
        if label in self._tools[-1]:
            self._finish()
        if not self._name and not any(self._tools):
            self._name = self._above
            if not self._name:
                self.found.append(nameless(number, line))
        self._above = ""
        self._tools[-1][label] = value

    def _finish(self) -> None:
        figures: dict[str, float] = {}
        for tool in self._tools:
            figures |= {label: value for label, value in tool.items() if label not in figures}
        if self._name:
            self.found += gungraun.measurements_of(self._name, figures.items())
        self._name = ""
        self._tools = [{}]
        self._is_comparing = False

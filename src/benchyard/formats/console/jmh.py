"""The table that JMH prints at its end, and the log above it, which has the full names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchyard.formats import jmh
from benchyard.formats.reader import Source, gathered, number, unread, with_parameters
from benchyard.model.measurement import Problem, Results

NAME = jmh.NAME
HINT = jmh.HINT

_OF_A_BUILD_TOOL = re.compile(r"\s*\[(info|INFO|java)\] ?")
_HEADER = re.compile(r"\s*Benchmark\s+(?P<parameters>(?:\(\S+\)\s+)*)Mode\s.*\bUnits\s*")
_MODE = re.compile(r"\s(?P<mode>thrpt|avgt|sample|ss)\s+(?=[\d≈?N-])")
_DECIMAL = r"-?\d{1,40}[.,]\d{1,20}|NaN"
_FIGURES = re.compile(
    rf"(?:\d+\s+){{0,3}}(?:(?P<score>{_DECIMAL})|\S{{1,3}} (?P<about>0|10\S+))"
    rf"(?:\s+(?:[^\d\s]\S{{0,5}}\s*)?(?:{_DECIMAL}))?\s+(?P<unit>[^\d\s]\S*(?: \S+)?)\s*"
)
_WHOLE_UNIT = re.compile(r"ops/(ns|us|ms|s|sec|min|hr|day)|\S+/op|ns|us|ms|s|MB/sec|counts|#")
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_MODES = {"Throughput": "thrpt", "Average": "avgt", "Sampling": "sample", "Single": "ss"}
_ANNOUNCED = re.compile(
    r"\s*# (?P<key>Threads|Benchmark mode|Benchmark|Parameters): (?P<text>\S.*)"
)
_FAILURES = (
    "<failure>",
    "<failure: ",
    "<forked VM failed",
    "<binary link had failed",
    "<failed to invoke the VM",
    "<host VM has been interrupted",
)


@dataclass
class _Trial:
    """A benchmark as the log announces it."""

    benchmark: str
    mode: str
    threads: str
    parameters: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return with_parameters(self.benchmark, self.parameters)


def read(source: Source) -> Iterator[Results]:
    lines = source.lines("Units", "# Benchmark: ", "/op", "ops/")
    log = _Log(len(lines))
    for count, line in enumerate(lines, 1):
        prefix = _OF_A_BUILD_TOOL.match(line)
        log.take(line[prefix.end() :] if prefix else line, count)
    if log.trials and not log.has_table and not log.problems:
        message = "the output ends before the table of results"
        log.problems.append(Problem("cut-off", log.trials[-1].name, message))
    if log.scores or log.trials or (log.header and log.problems):
        yield from jmh.results_of(log.scores)
        yield gathered(log.problems)


class _Log:
    """Collects scores and failures, line by line."""

    def __init__(self, last: int) -> None:
        self._last = last
        """The number of the last line, which may be cut off."""
        self.scores: list[jmh.Score] = []
        self.problems: list[Problem] = []
        self.trials: list[_Trial] = []
        """Those of the newest run."""
        self.has_table = False
        """Whether the newest run has come to its table."""
        self.header = ""
        self._stated: dict[str, str] = {}
        self._by_method: dict[tuple[str, str], list[_Trial]] = {}

    def take(self, line: str, count: int) -> None:
        if announced := _ANNOUNCED.match(line):
            self._announce(announced["key"], announced["text"].strip())
        elif self.trials and any(failure in line for failure in _FAILURES):
            self.problems.append(Problem("error", self.trials[-1].name, "it failed"))
        elif "Units" in line and _HEADER.fullmatch(line):
            self.header = line
            self.has_table = True
        elif modes := list(_MODE.finditer(line)):
            self._row(line, modes[-1], count)

    def _announce(self, key: str, text: str) -> None:
        if self.has_table:  # another run begins
            self.has_table = False
            self.trials = []
            self._by_method = {}
        self._stated[key] = text.split()[0].rstrip(",")
        if key == "Benchmark" and "Benchmark mode" in self._stated:
            mode = _MODES.get(self._stated["Benchmark mode"], "")
            self.trials.append(_Trial(text, mode, self._stated.get("Threads", "1")))
            known = self._by_method.setdefault((_method_of(text), mode), [])
            if not any(trial.benchmark == text for trial in known):
                known.append(self.trials[-1])
        elif key == "Parameters" and self.trials:
            _, *parts = re.split(r"(?:^\(|, )(\w+) = ", text.removesuffix(")"))
            self.trials[-1].parameters = dict(zip(parts[::2], parts[1::2], strict=True))

    def _row(self, line: str, mode: re.Match[str], count: int) -> None:
        figures = _FIGURES.fullmatch(line, mode.end())
        label, *_ = line[: mode.start()].split() or [""]
        parameters = self._parameters(line, label, mode.start())
        is_secondary = ":" in label
        is_whole = figures and (
            (is_secondary and count < self._last) or _WHOLE_UNIT.fullmatch(figures["unit"])
        )
        if not (figures and is_whole and label) or parameters is None:
            if self.header or is_whole:
                self.problems.append(unread(count, line))
            return
        short, colon, key = label.partition(":")
        known = self._by_method.get((_method_of(short), mode["mode"]), [])
        trial = next((each for each in known if _is_short_for(short, each.benchmark)), None)
        benchmark = trial.benchmark if trial else short
        if figures["about"] and not is_secondary:
            self.problems.append(jmh.too_small(with_parameters(benchmark, parameters)))
            return
        origin = jmh.origin_of(mode["mode"], trial.threads if trial else 1)
        value = _value(figures)
        self.scores.append(
            jmh.Score(f"{benchmark}{colon}{key}", parameters, origin, value, figures["unit"])
        )

    def _parameters(self, line: str, label: str, end: int) -> dict[str, str] | None:
        """The row's parameters, or None if they do not fit the header."""
        titles = list(re.finditer(r"\((\S+)\)", self.header))
        start = line.find(label) + len(label)
        text = line[start:end].strip()
        cells = text.split()
        if len(cells) != len(titles):  # a value has spaces; each ends where its title does
            cells = re.split(r"\s{2,}|\t", text)
        if len(cells) != len(titles) and titles:
            ends = [title.end() for title in titles]
            cells = [line[a:b].strip() for a, b in zip([start, *ends], ends, strict=False)]
            if line[ends[-1] : end].strip() or ends[-1] > end + 1:
                return None
        if len(cells) != len(titles):
            return None
        return {title[1]: cell for title, cell in zip(titles, cells, strict=True) if cell != "N/A"}


def _method_of(benchmark: str) -> str:
    """`Class.method`, which is never shortened."""
    return ".".join(benchmark.split(".")[-2:])


def _is_short_for(short: str, full: str) -> bool:
    """Whether `e.text.Parse.run` stands for this name. Packages are left out or cut to a letter."""
    pairs = zip(reversed(short.split(".")), reversed(full.split(".")), strict=False)
    return all(part in (whole, whole[:1]) for part, whole in pairs)


def _value(figures: re.Match[str]) -> float | None:
    """The score. JMH never groups digits, and writes a tiny score as `≈ 10⁻⁴`."""
    if figures["score"]:
        return number(figures["score"].replace(",", "."), "a score")
    power = figures["about"].removeprefix("10").translate(_SUPERSCRIPTS)
    return 10.0 ** int(power) if re.fullmatch(r"-[0-9]{1,2}", power) else 0.0

"""BenchmarkDotNet's table of results, which its Markdown and CSV share, under the JSON's names."""

import re
from collections.abc import Iterator, Mapping, Sequence

from benchyard.formats.benchmarkdotnet import with_job
from benchyard.formats.decimals import Decimals
from benchyard.formats.reader import Found, measured, spelled_time
from benchyard.formats.vocabulary import word_list
from benchyard.model.measurement import Problem

Record = Mapping[str, str]

# In the order in which a job lists them.
SETTINGS = word_list(
    "AnalyzeLaunchVariance EvaluateOverhead MaxAbsoluteError MaxRelativeError MinInvokeCount "
    "MinIterationTime OutlierMode Affinity EnvironmentVariables Jit LargeAddressAware Platform "
    "PowerPlanMode Runtime AllowVeryLargeObjects Concurrent CpuGroups Force HeapAffinitizeMask "
    "HeapCount NoAffinitize RetainVm Server Arguments BuildConfiguration Clock EngineFactory "
    "NuGetReferences Toolchain IsMutator ConsumeTasksSynchronously InvocationCount IterationCount "
    "IterationTime JitTieringMode LaunchCount MaxIterationCount MaxWarmupIterationCount "
    "MemoryRandomization MinIterationCount MinWarmupIterationCount RunStrategy UnrollFactor "
    "WarmupCount"
)
OF_OLD_JOBS = word_list(
    "RemoveOutliers IsBaseline TargetCount MaxTargetIterationCount MinTargetIterationCount "
    "MaxStdErrRelative Mode"
)
_NO_PARAMETERS = frozenset(
    ["Namespace", "Type", "Method", "Job", "Categories", "", *SETTINGS, *OF_OLD_JOBS]
)
_AMOUNT = re.compile(r"(?P<value>\d[\d.,'’\u00a0\u202f ]{0,40}?)\s?(?P<unit>[^\d\s.,]{1,3})?")
_TIME_UNIT = re.compile(r"ps|ns|ms|s|m|h|d|(?P<micro>u|[^ -=@-~]{1,2})s")
_BYTES = {"B": 1, "KB": 1 << 10, "kB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40}
_COLLECTIONS = re.compile(r"Gen ?(?P<generation>[012])(?:/1k Op)?")
_REPORT = re.compile(r"(?P<type>[^/\\]+?)-(?:\d{8}-\d{6}-)?report[-\w]*\.\w+")
_UNQUOTED = re.compile(r"[-+]?[\d.,]+(E[-+]\d+)?|True|False")
_STATISTICS = ("Mean", "Median", "Error", "StdErr", "StdDev", "Min", "Max", "Op/s")


def type_in(file_name: str) -> str:
    """The class, with its namespace, that a file such as `App.Parse-report.csv` is named after."""
    found = _REPORT.fullmatch(file_name)
    return found["type"] if found and not found["type"].startswith("BenchmarkRun") else ""


def _title(text: str) -> tuple[str, str | None]:
    """A column's name, and its unit if the table's style puts that in the header."""
    name, _, unit = text.partition(" [")
    return name, unit.removesuffix("]") or None


def time_column(titles: Sequence[str]) -> str | None:
    """The title of the mean. The median is shown only in runs where it differs much."""
    by_name = {_title(title)[0]: title for title in titles}
    return (by_name.get("Mean") or by_name.get("Median")) if "Method" in titles else None


def _amount(record: Record, title: str) -> tuple[str, str] | None:
    found = _AMOUNT.fullmatch(record.get(title, ""))
    return (found["value"], found["unit"] or _title(title)[1] or "") if found else None


def has_time(record: Record, title: str) -> bool:
    """Whether the row has a time with its unit there, or says that the benchmark failed."""
    amount = _amount(record, title)
    return record.get(title) == "NA" or bool(amount and _TIME_UNIT.fullmatch(amount[1]))


def results_of(
    titles: Sequence[str], records: Sequence[Record], owner: str, shared: Record
) -> Iterator[Found]:
    """Reads rows that have a time. `owner` is their class, and `shared` their common settings."""
    time = time_column(titles) or ""
    first_statistic = min(i for i, title in enumerate(titles) if _title(title)[0] in _STATISTICS)
    parameters = [title for title in titles[:first_statistic] if title not in _NO_PARAMETERS]
    # The table has fields before a method's arguments, and the JSON has them after.
    parameters.sort(key=lambda title: not title[0].islower())
    times = [amount[0] for record in records if (amount := _amount(record, time))]
    # A time always has decimals, so its last mark is the decimal one.
    decimals = Decimals(f"{text}0" for text in times if re.search("[.,]", text))
    for record in records:
        name = _name({**shared, **record}, parameters, owner)
        amount = _amount(record, time)
        value = decimals.number(amount[0], f"the time of {name}") if amount else None
        if not amount or value is None:
            yield Problem("error", name, "it failed; see BenchmarkDotNet's log")
            continue
        unit = _TIME_UNIT.fullmatch(amount[1])
        is_micro = unit and unit["micro"]  # however the console's code page garbled it
        yield measured(name, "us" if is_micro else spelled_time(amount[1]), [value])
        yield from _memory(name, record, decimals)


def _name(record: Record, parameters: Sequence[str], owner: str) -> str:
    if record.get("Type") and not owner.endswith(record["Type"]):
        owner = ".".join(filter(None, (record.get("Namespace"), record["Type"])))
    method = record["Method"]
    if len(method) > 2 and method[0] == method[-1] == "'":  # a description
        method = method[1:-1]
    name = ".".join(filter(None, (owner, method or "benchmark")))
    given = [(title, record[title]) for title in parameters if record[title] != "?"]
    if given:
        name += f"({', '.join(f'{title}: {_literal(cell)}' for title, cell in given)})"
    settings = [
        f"{key}={record[key]}"
        for key in (*SETTINGS, *OF_OLD_JOBS)
        if record.get(key, "Default") != "Default"
    ]
    job = record.get("Job", "Default")
    if job in ("Default", "DefaultJob"):
        return with_job(name, ", ".join(settings))
    return with_job(name, f"{job}({', '.join(settings)})" if settings else job)


def _literal(cell: str) -> str:
    """A parameter as the JSON has it. The table does not tell a string from an enum's member."""
    return cell if _UNQUOTED.fullmatch(cell) else f'"{cell}"'


def _memory(name: str, record: Record, decimals: Decimals) -> Iterator[Found]:
    for title, cell in record.items():
        column, _ = _title(title)
        collections = _COLLECTIONS.fullmatch(column)
        is_allocated = column in ("Allocated", "Allocated Memory/Op", "Bytes Allocated/Op")
        if not (collections or is_allocated):
            continue
        amount = ("0", "B") if cell == "-" else _amount(record, title)
        value = decimals.number(amount[0], f"{title} of {name}") if amount else None
        if amount and value is not None and collections:
            metric = f"Gen{collections['generation']}Collects"
            yield measured(name, "Count", [value], metric=metric, better=None)
        elif amount and value is not None:
            yield measured(name, "B/op", [round(value * _BYTES.get(amount[1], 1), 0)])

"""What a round of Go's benchmarks needs beyond injected/go_rounds.sh."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchyard.git.command import GitError, listed
from benchyard.model.measurement import Measurement, Results
from benchyard.model.units import is_timing

GO_NAME = re.compile(r"(?:^|\.)(Benchmark.*)")

_CONCURRENT = r"(^|[{;])\s*go [A-Za-z_(]|\.Go\(|RunParallel|GOMAXPROCS|NumCPU"
_TEST_FUNCTION = re.compile(r"^func (Test(?!Main\()|Fuzz|Example)\w*\(.*\{\n(?:(?!\}).*\n)*", re.M)


def starts_goroutines(tree: Path) -> bool:
    """Whether the project's code or its benchmarks may use several cores. Tests do not count."""
    with suppress(GitError):  # as git says that nothing matches
        for name in listed(tree, "grep", "-lE", "--untracked", "-e", _CONCURRENT, "--", "*.go"):
            code = (tree / name).read_text("utf-8", errors="replace")
            if name.name.endswith("_test.go"):
                code = _TEST_FUNCTION.sub("", code)
            if re.search(_CONCURRENT, code, re.MULTILINE):
                return True
    return False


def least_disturbed(results: Results) -> Results:
    """Each Go benchmark at its best sample.

    Go's sample is a mean, which any interruption spoils. Other harnesses give medians or CPU time.
    """

    def best(item: Measurement) -> Measurement:
        if not (GO_NAME.search(item.name) and item.samples and is_timing(item.unit)):
            return item
        value = max(item.samples) if item.better == "higher" else min(item.samples)
        return replace(item, value=value, samples=(value,))

    return replace(results, measurements=tuple(map(best, results.measurements)))

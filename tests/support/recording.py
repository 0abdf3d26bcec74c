"""`record` outside a checkout, and the advice that it gives when the store fails."""

import re
import shlex

from support.cli import benchyard
from support.data import sha, write_results

NAMING = ("--commit", sha(0), "--commit-time", "2026-01-01T00:00:00Z")


def record(*arguments, value=1, code=0):
    return benchyard("record", write_results({"a": value}), *arguments, "--json", code=code)


def history(*arguments):
    return [line["value"] for line in benchyard("history", *arguments, "--json").lines]


def rescued(result, *, store):
    """Follows the error's advice."""
    words = shlex.split(re.search(r"benchyard (record .*)", result.err)[1])
    benchyard(*words[:-1], store)
    return history("--store", store)

"""Lists the tests in the JSON formats that have no reader. Each function takes a file's values."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from benchyard.formats.reader import at, list_of, text_at
from benchyard.formats.testruns.source import Stream
from benchyard.formats.testruns.unread.listing import FAILING, PASSING, Listed, Listing
from benchyard.formats.text import plain_lines

MAY_HAVE_TESTS = re.compile(
    r'"(?:(?:status|outcome|result|state|verdict)"\s*:\s*"(?:pass|fail|ok|succe|error|broken)'
    r'|(?:passed|pass|success|ok)"\s*:\s*(?:true|false))',
    re.IGNORECASE,
)

_LARGEST = 1 << 26  # characters that are looked at, as the values are held in memory
_MOST_BREAKS = 100
_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r'^[ \t]*(?:\[\s*)?\{\s*["}]|^\["', re.MULTILINE)
_INNER_OPENING = re.compile(r'\{\s*"')
_NAMES = ("testname", "test", "testcase", "name", "title", "fullname", "description", "id")
_OUTCOMES = ("status", "outcome", "result", "state", "verdict")
_FLAGS = ("passed", "pass", "success", "ok")
_TEST_LIST = re.compile(r"(^|[^a-z])test|Test|^(cases|specs|scenarios|examples|assertions)$")
_PLAIN_OUTCOMES = ("pass", "passed", "fail", "failed")
_LIT_FAILURES = ("FAIL", "XPASS", "UNRESOLVED", "TIMEOUT")

Node = dict[str, Any]


def listing_of(stream: Stream, tests_in: Callable[[list[Any]], Iterable[Listed]]) -> Listing:
    listing = Listing()
    parts = []
    size = 0
    with closing(stream.chunks()) as chunks:
        for chunk in chunks:
            parts.append(chunk)
            size += len(chunk)
            if size > _LARGEST:
                listing.is_whole = False
                break
    text = plain_lines("".join(parts))
    values = []
    position = 0
    breaks = 0
    opening = _OPENING
    while breaks < _MOST_BREAKS and (found := opening.search(text, position)):
        start = found.end() - len(found[0].lstrip())
        try:
            value, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):  # the whole objects within it still tell what it is
            listing.is_whole = False
            opening = _INNER_OPENING
            position = start + 1
            breaks += 1
        else:
            values.append(value)
    for test in tests_in(values):
        listing.add(test)
    return listing


def _objects(values: list[Any]) -> Iterator[tuple[str, Node]]:
    """Yields the objects at any depth, each with the key that it or its list is under."""
    waiting: list[tuple[str, Any]] = [("", values)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            yield key, value
            waiting += value.items()
        elif isinstance(value, list):
            waiting += ((key, item) for item in value)


def _having(values: list[Any], key: str) -> Iterator[Node]:
    return (node for _, node in _objects(values) if key in node)


def any_tests(values: list[Any]) -> Iterator[Listed]:
    """Objects with a name and an outcome, in a place or with words that only tests have."""
    is_one_object = len(values) == 1 and isinstance(values[0], dict)
    for key, node in _objects(values):
        fields = {each.lower().replace("_", ""): value for each, value in node.items()}
        name_key = next((each for each in _NAMES if text_at(fields, each)), "")
        outcome = _outcome_in(fields)
        if not name_key or not outcome:
            continue
        is_listed = key == "results" or (not key and not is_one_object)
        is_about_tests = name_key.startswith("test") or _TEST_LIST.search(key)
        is_worded = any(str(fields.get(each)).lower() in _PLAIN_OUTCOMES for each in _OUTCOMES)
        if is_about_tests or (is_listed and is_worded):
            is_suite = any(_TEST_LIST.search(each) and list_of(node[each]) for each in node)
            yield Listed("" if is_suite else fields[name_key], outcome in FAILING)


def _outcome_in(fields: Node) -> str | None:
    words = [(text_at(fields, key) or "").lower() for key in _OUTCOMES]
    words += [str(fields[key]).lower() for key in _FLAGS if isinstance(fields.get(key), bool)]
    return next((word for word in words if word in PASSING or word in FAILING), None)


def mocha(values: list[Any]) -> Iterator[Listed]:
    for test in _having(values, "fullTitle"):
        has_failed = bool(test.get("err")) or test.get("state") == "failed"
        is_hook = test.get("isHook") or (text_at(test, "title") or "").startswith(('"b', '"a'))
        # Its JUnit reporters leave pending tests out, and they are the ones with no duration.
        is_pending = test.get("pending") or test.get("skipped") or "duration" not in test
        if has_failed or not (is_hook or is_pending):
            yield Listed("" if is_hook else text_at(test, "title") or "", has_failed)


def cucumber(values: list[Any]) -> Iterator[Listed]:
    for scenario in _having(values, "steps"):
        has_failed = any(node["status"] == "failed" for node in _having([scenario], "status"))
        is_background = scenario.get("type") == "background"
        yield Listed("" if is_background else text_at(scenario, "name") or "", has_failed)


def cucumber_messages(values: list[Any]) -> Iterator[Listed]:
    for message in values:
        yield Listed(text_at(message, "pickle", "name") or "", False)
        yield Listed("", at(message, "testRunFinished", "success") is False)


def rspec(values: list[Any]) -> Iterator[Listed]:
    for example in _having(values, "full_description"):
        yield Listed(text_at(example, "full_description") or "", example.get("status") == "failed")
    for summary in _having(values, "errors_outside_of_examples_count"):
        yield Listed("", bool(summary["errors_outside_of_examples_count"]))


def pytest(values: list[Any]) -> Iterator[Listed]:
    for report in _having(values, "outcome"):
        if node_id := text_at(report, "nodeid"):
            is_collector = "result" in report
            name = "" if is_collector else node_id.partition("::")[2]
            yield Listed(name, report["outcome"] in ("failed", "error"))


def dart(values: list[Any]) -> Iterator[Listed]:
    names = {str(at(event, "test", "id")): text_at(event, "test", "name") for event in values}
    for event in _having(values, "testID"):
        if event.get("type") == "testDone":
            name = None if event.get("hidden") else names.get(str(event["testID"]))
            yield Listed(name or "", event.get("result") != "success")


def playwright_blob(values: list[Any]) -> Iterator[Listed]:
    for test in _having(values, "testId"):
        yield Listed(text_at(test, "title") or "", False)
    for event in values:
        if at(event, "method") == "onEnd":
            yield Listed("", at(event, "params", "result", "status") != "passed")


def ginkgo(values: list[Any]) -> Iterator[Listed]:
    for spec in _having(values, "LeafNodeType"):
        has_failed = spec.get("State") not in ("passed", "skipped", "pending")
        yield Listed(text_at(spec, "LeafNodeText") or "", has_failed)


def karma(values: list[Any]) -> Iterator[Listed]:
    for test in _having(values, "description"):
        yield Listed(text_at(test, "description") or "", test.get("success") is False)


def testcafe(values: list[Any]) -> Iterator[Listed]:
    for test in _having(values, "errs"):
        yield Listed(text_at(test, "name") or "", bool(test["errs"]))


def allure(values: list[Any]) -> Iterator[Listed]:
    for result in _having(values, "uuid"):
        yield Listed(text_at(result, "name") or "", result.get("status") in ("failed", "broken"))


def lit(values: list[Any]) -> Iterator[Listed]:
    for test in _having(values, "code"):
        _, _, path = (text_at(test, "name") or "").rpartition(" :: ")
        _, _, name = path.rpartition("/")
        yield Listed(name, test["code"] in _LIT_FAILURES)

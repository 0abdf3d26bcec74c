import os
import re
from html.parser import HTMLParser
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchyard.analysis.verdict.findings import Finding
from benchyard.analysis.verdict.report import Report
from benchyard.log import printable
from benchyard.model.measurement import Problem
from benchyard.render import markdown, terminal, words
from support.data import make_run

PIECES = [*"`|<>\\*_~[]()!&#$@:\n\r -a", "</details>", "<!--", "http://x.y", "::", "##[", "\x1b[m"]
UNCUT = 45  # characters of a unit that are shown whole, even after a number
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map(
    lambda parts: f"q{''.join(parts)[:UNCUT]}z"
)


def report_with(text):
    run = make_run(suite=text, problems=(Problem("error", text, text),), warnings=(text,))
    row = Finding(text, f"m{text}", text, "lower", "regressed", text, "history", 1.0, 2.0)
    return Report(run, (row,), text, notes=(text,))


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(source))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@given(hostile)
@example("std::vector<int>::at(a|b) *p* __init__ [x](y)")
@example("::top ##[x]")
def test_users_text_stays_text_in_markdown(text):
    with mock.patch.dict(os.environ, GITHUB_ACTIONS="true"):
        page = Page(markdown.report(report_with(text), 65_000))
    assert page.tags == Page(markdown.report(report_with("plain"), 65_000)).tags
    assert page.text.replace("\u200b", "").count(" ".join(printable(text).split())) >= 10


def test_users_text_mentions_nobody():
    assert not re.search(r"@octo|#12|://|:smile:", markdown.text("@octo #12 http://x :smile:"))


@given(hostile)
def test_a_table_carries_no_command_or_colour(text):
    with mock.patch.dict(os.environ, GITHUB_ACTIONS="true"):
        table = terminal.report(report_with(text))
    assert not re.search(r"^\s*::|##\[|\x1b", table, re.MULTILINE)


@pytest.mark.parametrize(
    ("value", "unit", "expected"),
    [
        (1.5e-9, "s", "1.50 ns"),
        (0.0009999, "s", "1.00 ms"),
        (0.0, "s", "0 s"),
        (125.0, "s", "125 s"),
        (7.9e8, "ops/s", "790M ops/s"),
        (12345.0, "B", "12345 B"),
    ],
)
def test_amounts(value, unit, expected):
    assert words.amount(value, unit) == expected

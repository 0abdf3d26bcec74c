"""The report in which a shard keeps a runner's cases."""

import json
from pathlib import Path

from benchyard.flows.shards.splits.cases import cases_in
from benchyard.formats.testruns.writing import as_ctrf
from benchyard.model.cases import FAILED, FLAKY, PASSED, SKIPPED


def test_cases_are_read_back_unchanged():
    cases = [
        ("a::b", "twice", PASSED, 0.5, 1, None),
        ("a::b", "twice", FAILED, 0.25, 3, ("why", "a\nlong text", "src/a.rs", 7)),
        ("", "repeated", PASSED, 0.0, 2, None),
        ("g", "placed", PASSED, 0.0, 1, ("", "", "f.js", 3)),
        ("g", "wavering", FLAKY, 2.0, 2, ("once", "", "", 0)),
        ("g", 'é > "x"', SKIPPED, 0.0, 1, ("not today", "", "", 0)),
    ]
    Path("r.json").write_text(json.dumps(as_ctrf(cases)))
    assert cases_in(Path("r.json")) == (cases, None)

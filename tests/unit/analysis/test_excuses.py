"""Which failures are let pass, and what a test's track record counts."""

import runpy
from dataclasses import replace
from datetime import date

import pytest

from benchyard.analysis.testruns.causes import home_of
from benchyard.analysis.testruns.flakiness import failing, track_records
from benchyard.analysis.testruns.gate import Gate, decide
from benchyard.analysis.testruns.likeness import is_like
from benchyard.analysis.testruns.triage import triage
from benchyard.formats.codeowners import owners_of, read_codeowners
from benchyard.model.cases import FLAKY, PASSED, Counts
from benchyard.model.measurement import Problem
from benchyard.model.quarantine import Quarantine
from benchyard.runner.shards.scripts import may_stop_before_its_end
from support import ROOT
from support.histories import case, history, run_of

LENIENT = Gate("new", fail_on_flaky=False)


@pytest.mark.parametrize(
    ("letters", "failure", "kind", "reason"),
    [
        ("PPF", case("t"), "already failing", "failing since c2"),
        ("PF-SF", case("t"), "already failing", "failing since c1"),
        ("PPF", case("t", message="KeyError"), "new", "on the base too, but with another message"),
        ("PFS", case("t"), "new", ""),  # the pull request runs again what main had to skip
        ("PF-", case("t"), "new", ""),
        ("PFP", case("t"), "new", ""),
        ("PFPFP", case("t"), "known flaky", "flaky in 2 of 5 runs"),
        ("PF-F-F", case("t"), "already failing", "since c1"),  # gaps make no flakes
        ("P--SR" + "P" * 28, case("t", attempts=2), "known flaky", "flaky in 1 of 30 runs"),
        ("R" + "P" * 29, case("t", attempts=3), "new", "too seldom to fail 3 tries in a row"),
        ("RPP" * 10, case("t", attempts=3), "known flaky", "flaky in 10 of 30 runs"),
        ("RPP" * 10, case("t", message="KeyError"), "new", "but with another message"),
        ("RPFFF", case("t"), "already failing", "failing since c2"),
    ],
)
def test_what_history_makes_of_a_failure(letters, failure, kind, reason):
    found = triage(run_of(failure), history(letters))
    (only,) = found.failures
    assert only.kind == kind and reason in only.reason
    assert decide(found, LENIENT).is_red == (kind == "new")
    assert decide(found, Gate()).is_red


def test_one_flake_that_left_no_message_excuses_nothing():
    run = run_of(case("t", attempts=2))
    assert decide(triage(run, history("PRP", message="")), LENIENT).is_red
    assert not decide(triage(run, history("PRPR", message="")), LENIENT).is_red


@pytest.mark.parametrize(
    ("letters", "gate", "is_red"),
    [
        ("PF", Gate("new"), False),
        ("PF", Gate("any", False), True),
        ("RP", Gate("new"), True),
        ("RP", Gate("any", False), False),
        ("RF", Gate("new"), False),  # it is flaky, and fails on the base too
        ("RF", Gate("any", False), False),
    ],
)
def test_each_setting_excuses_only_its_own_kind(letters, gate, is_red):
    assert decide(triage(run_of(case("t")), history(letters)), gate).is_red == is_red


def test_what_no_setting_excuses():
    run, past = run_of(case("t")), history("PF")
    lost = Problem("cut-off", "r.xml", "it is cut off")
    assert not decide(triage(run, past), LENIENT).is_red
    assert "no base" in decide(triage(run, ()), LENIENT).reason
    assert decide(triage(replace(run, problems=(lost,)), past), LENIENT).is_red
    assert decide(triage(replace(run, counts=Counts(failed=2)), past), LENIENT).is_red
    assert decide(triage(run, past), LENIENT, [lost]).doubts == [lost]
    assert not decide(triage(run_of(), past), LENIENT, [lost]).is_red


def test_a_failure_in_one_leg_of_a_matrix_says_nothing_of_the_others():
    on_windows, on_linux = case("t", source="windows"), case("t", PASSED, source="linux")
    both = run_of(on_windows, on_linux, commit="c0")
    past = [both, run_of(on_linux, commit="c1"), replace(both, commit="c2")]
    (record,) = failing(track_records(past).values(), past)
    assert [outing.commit for outing in record.streak] == ["c0", "c2"]
    assert not decide(triage(both, past), LENIENT).is_red
    assert decide(triage(run_of(on_windows, case("t", source="linux")), past), LENIENT).is_red


def test_a_base_that_lost_its_report_is_passed_over():
    past = [*history("PF"), run_of(commit="c2", outcome="partial")]
    assert triage(run_of(case("t")), past).failures[0].kind == "already failing"


@pytest.mark.parametrize(
    ("message", "earlier", "is_same"),
    [
        ("a_test.go:9: no answer in 31 s", ["a_test.go:7: no answer in 30 s"], True),
        ("assert 'a' == 'b'\n#x1B[91m- b#x1B[0m", ["assert 'a' == 'b'\n- b"], True),
        ("Expected equality:\n  total()", ["Expected equality:\n  refund()"], False),
        ("no such user: kq", ["no such user: xv", "no such user: xb"], True),
        ("no such user: kq", ["no such user: xv", "no such user: xv"], False),
        ("KeyError: kq", ["no such user: xv", "no such user: pb"], False),
        ("assert c", ["assert a", "assert b"], False),
    ],
)
def test_when_two_messages_have_one_cause(message, earlier, is_same):
    cases = [case("t", message=each) for each in earlier]
    assert is_like(case("t", message=message), cases[-1:], cases) == is_same


@pytest.mark.parametrize(
    ("message", "before", "now", "is_same"),
    [
        ("Failed", "a_test.go:3: want 9\n--- FAIL: T (1s)", "a_test.go:5: want 10", True),
        ("Failed", "a_test.go:3: want 9", "a_test.go:3: nil map", False),
        ("collection failure", "E ImportError", "E SyntaxError", False),
        ("it exited with code 1", "no disk", "no memory", False),
        ("set up the db", "set up the db\nwant 9", "set up the db\nnil map", False),
        ("assert 1 == 2", "> assert total == 2", "> assert renamed == 2", True),
    ],
)
def test_a_message_that_says_too_little_needs_its_output(message, before, now, is_same):
    earlier = [case("t", message=message, text=before)]
    assert is_like(case("t", message=message, text=now), earlier, earlier) == is_same


def test_a_go_test_is_quarantined_with_the_subtest_that_it_fails_for():
    entries = [Quarantine("T/a", date.max, "why")]

    def kinds(*cases):
        return [each.kind for each in triage(run_of(*cases), (), entries).failures]

    assert kinds(case("T/a"), case("T", message="")) == ["quarantined"] * 2
    assert kinds(case("T/a"), case("T/b"), case("T", message=""))[1] == "new"
    assert kinds(case("T/a"), case("T")) == ["quarantined", "new"]


@pytest.mark.parametrize(
    ("script", "may_stop"),
    [
        ("pytest -k 'a; b' | tee log", False),
        ("# all\npip install pytest\nmake\ncd a && pytest \\\n  tests", False),
        ("export A=1; B=2\ngo test ./...", False),
        ("pytest a\npytest b", True),
        ("pytest && mypy", True),
        ("./one && ./two", True),
    ],
)
def test_scripts_that_a_failed_test_may_end_early(script, may_stop):
    assert may_stop_before_its_end(script) == may_stop


def test_a_sample_of_the_simulation_holds_the_targets():
    gating = runpy.run_path(ROOT / "benchmarks" / "gating.py")
    shares = gating["measure"](gating["WORLDS"][0], projects=8, seed=1)
    assert shares["benchyard"]["Innocent"] <= 0.02 < shares["flaky by name"]["Innocent"]
    assert shares["benchyard"]["Breaks a flaky test"] >= 0.99


@pytest.mark.parametrize(
    ("pattern", "covers"),
    [
        ("test_pay[1]", True),
        ("tests.test_shop.Cart::test_pay[1]", True),
        ("tests/test_shop.py::Cart::test_pay*", True),
        ("tests/test_shop.py::*", True),
        ("*Cart.test_p?y*", True),
        ("*test_pay[1] [linux]", True),
        ("*test_pay[1] [macos]", False),
        ("test_pay", False),
        ("test_pay[12]", False),
        ("Cart::test_pay[1]", False),
    ],
)
def test_what_an_entry_of_the_quarantine_covers(pattern, covers):
    key = ("linux", "tests.test_shop.Cart", "test_pay[1]")
    assert Quarantine(pattern, date.max, "why").covers(key) == covers


FILES = ("tests/test_shop.py", "old/test_shop.py", "src/com/a/CartTest.java", "cart/cart_test.go")


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"file": "/ci/kit/tests/test_shop.py", "line": 7}, ("tests/test_shop.py", 7)),
        ({"group": "tests.test_shop.Cart"}, ("tests/test_shop.py", 0)),
        ({"group": "com.a.CartTest$Empty"}, ("src/com/a/CartTest.java", 0)),
        ({"group": "x.test/cart", "message": "cart_test.go:9: no"}, ("cart/cart_test.go", 9)),
        ({"group": "test_shop"}, None),
        ({"file": "tests/test_gone.py"}, None),
    ],
)
def test_the_file_of_a_test(fields, place):
    files = {}
    for path in FILES:
        files.setdefault(path.rpartition("/")[2], []).append(path)
    assert home_of([case("t", FLAKY)._replace(**fields)], files) == place


OWNERS = """\ufeff# who is asked\r
*  @all
*.go @go # not @nobody
/top/ @top
flat/* @flat
deep/ @deep a@example.test
**/logs @logs
/top/free
a/**/z.py @z
with\\ space/ @space
"""


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("x/y.py", "@all"),
        ("x/y.go", "@go"),
        ("top/x/y.go", "@top"),
        ("x/top/y.py", "@all"),
        ("flat/y.py", "@flat"),
        ("flat/x/y.py", "@all"),
        ("x/deep/x/y.py", "@deep a@example.test"),
        ("x/deep", "@all"),
        ("x/logs/y.py", "@logs"),
        ("top/free/y.py", ""),
        ("a/z.py", "@z"),
        ("a/b/c/z.py", "@z"),
        ("with space/y.py", "@space"),
    ],
)
def test_codeowners(path, owners):
    assert " ".join(owners_of(path, read_codeowners(OWNERS.encode()))) == owners

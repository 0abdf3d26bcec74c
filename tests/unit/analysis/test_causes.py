"""From two profiles and a diff to the function and line."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchyard.analysis.profiles.causes import causes_of
from benchyard.analysis.profiles.edits import Edit
from benchyard.analysis.profiles.names import plain_name
from benchyard.analysis.profiles.stacks import profile_of
from benchyard.analysis.profiles.tidying import Sources, tidied
from benchyard.model.callgraph import Call, Dump, Node, Place, Trace
from benchyard.model.profile import Cause, Explanation, Frame, Profile

BASE = """int leaf(int n) {
  return n * n;
}

int middle(int n) {
  int sum = 0;
  for (int i = 0; i < 100; ++i) {
    sum += leaf(i);
  }
  return sum;
}

int top() {
  return middle(1) + std::accumulate(all);
}
"""
COSTS = {"top:14 middle:8 leaf:2": 600, "top:14 middle:7": 100, "top:14 std::accumulate": 300}


def profile(costs, measure="instructions", file="a.cc", **calls):
    """Stacks are written as `function:line ...`. A function with no line is a library's."""

    def frame(word):
        function, _, line = word.rpartition(":")
        return (
            Frame(function, file, int(line) if file else 0, True) if line.isdigit() else Frame(word)
        )

    stacks = Counter()
    for stack, cost in costs.items():
        stacks[tuple(map(frame, stack.split()))] += cost
    return Profile(measure, dict(stacks), calls)


def first(base, head, text=BASE, slowdown=0.1):
    edits = {"a.cc": Edit(BASE, text)} if text != BASE else {}
    cause = Explanation("b", head.measure, causes_of(base, head, edits, slowdown)).first
    return cause and (cause.function, cause.line)


def test_an_added_line_is_found_though_all_below_it_has_moved():
    text = BASE.replace("  int sum = 0;\n", "  int sum = 0;\n  // Why.\n  sum += leaf(n);\n")
    head = {
        "top:16 middle:10 leaf:2": 600,
        "top:16 middle:9": 100,
        "top:16 std::accumulate": 300,
        "top:16 middle:8 leaf:2": 12,
    }
    causes = causes_of(profile(COSTS), profile(head), {"a.cc": Edit(BASE, text)}, 0.012)
    assert causes == (Cause("middle", "a.cc", 8, 1.0),)


def test_a_raised_bound_is_the_loops_fault_and_not_its_callees():
    head = {**COSTS, "top:14 middle:8 leaf:2": 660, "top:14 middle:7": 110}
    assert first(profile(COSTS), profile(head), BASE.replace("100", "110")) == ("middle", 7)


def test_a_reworded_hot_line_is_not_guilty():
    text = BASE.replace("n * n", "n * (n)").replace("100", "110")
    head = {**COSTS, "top:14 middle:8 leaf:2": 660, "top:14 middle:7": 110}
    assert first(profile(COSTS, leaf=100), profile(head, leaf=110), text) == ("middle", 7)


def test_with_no_edit_the_calls_tell_the_caller_from_the_callee():
    head = {**COSTS, "top:14 middle:8 leaf:2": 660}
    assert first(profile(COSTS, leaf=100), profile(head, leaf=110)) == ("middle", 8)
    assert first(profile(COSTS, leaf=100), profile(head, leaf=100)) == ("leaf", 2)


def test_a_library_and_a_new_function_are_their_callers_fault():
    assert first(profile(COSTS), profile({**COSTS, "top:14 std::accumulate": 400})) == ("top", 14)
    text = BASE.replace("return sum;", "return check(sum);") + "int check(int n) {\n  slow();\n}\n"
    head = {**COSTS, "top:14 middle:10 check:17": 100}
    assert first(profile(COSTS), profile(head), text) == ("middle", 10)


def test_a_function_that_was_too_quick_to_be_seen_is_blamed_itself():
    base = profile({"top:14 middle:7": 2000}, "time")
    head = profile({"top:14 middle:7": 1500, "top:14 middle:8 leaf:2": 500}, "time")
    assert first(base, head, BASE.replace("n * n", "slow(n)"), 0.33) == ("leaf", 2)


def test_without_debug_information_the_diff_gives_the_line():
    head = {**COSTS, "top:14 middle:8 leaf:2": 660}
    sides = profile(COSTS, file=""), profile(head, file="")
    assert first(*sides, BASE.replace("100", "110")) == ("middle", 7)
    assert first(*sides) == ("leaf", None)


def test_no_one_function_stands_out_of_an_even_rise_or_of_none():
    even = {f"top:14 f{n}:{n}": 100 for n in range(1, 6)}
    assert first(profile(even), profile(dict.fromkeys(even, 110))) is None
    assert first(profile(COSTS), profile(COSTS), slowdown=40) is None
    # One more call cannot be what made it 140 times as slow.
    assert first(profile(COSTS), profile({**COSTS, "top:14 middle:7": 110}), slowdown=140) is None


def sampled(dice, costs, count=1500):
    return profile(Counter(dice.choices(list(costs), list(costs.values()), k=count)), "time")


def test_samples_name_what_they_show_and_do_not_guess():
    dice = random.Random(0)
    many = {f"top:14 f{n}:{n + 20}": 100 for n in range(10)}
    guesses = [first(sampled(dice, many), sampled(dice, many), slowdown=0.02) for _ in range(200)]
    assert sum(map(bool, guesses)) <= 2

    text = BASE.replace("return sum;", "return slow(sum);")
    head = {**COSTS, "top:14 middle:10 slow": 30}
    found = [first(sampled(dice, COSTS), sampled(dice, head), text, 0.03) for _ in range(50)]
    assert set(found) == {("middle", 10)}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("class A:\n    def run(self):\n        if x(1):\n            OLD\n", ("run",)),
        ("def f(\n    a,\n):\n    # note\n    def g():\n        OLD\n", ("g", "f")),
        ("func (t *T) Run(n int) int {\n\tfor i := range f(n) {\n\t\tOLD\n", ("Run",)),
        ("impl A {\n    pub fn run<T>(&self)\n    {\n        OLD\n", ("run",)),
        ("namespace a {\nint A::run(int a,\n    int b)\n{\n#if X(1)\n  OLD\n", ("run",)),
        ("int run() { return OLD; }\n", ("run",)),
        ("__attribute__((cold)) API(1) int run() {\n  OLD\n", ("run",)),
        ("int run() {\n}\nconst int size = OLD;\n", ()),
    ],
)
def test_the_function_that_a_hunk_lies_in(text, names):
    (hunk,) = Edit(text, text.replace("OLD", "NEW")).hunks
    assert hunk.functions == names


def test_comments_and_indentation_are_no_edit():
    assert Edit(BASE, "// About.\n\n" + BASE.replace("  ", "\t")).hunks == []


@pytest.mark.parametrize(
    ("spelled", "plain"),
    [
        ("ns::Hash(std::vector<unsigned int, std::allocator<unsigned int> > const&)", "ns::Hash"),
        ("unsigned long ns::Table<int>::find<char>(char const*) const", "ns::Table::find"),
        ("(anonymous namespace)::parse(char*) [clone .isra.0]", "parse"),
        ("parse.constprop.0", "parse"),
        ("Run(int)::{lambda(int&)#1}::operator()(int&) const", "Run"),
        ("Big::operator<<(int) const", "Big::operator<<"),
        ("operator new(unsigned long)", "operator new"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("example.org/a/b.(*Tree[go.shape.int]).Put.func1", "b.Tree.Put"),
        ("<work::Tree<T> as core::fmt::Debug>::fmt::h0123456789abcdef", "work::Tree::fmt"),
        ("work::sum::{{closure}}", "work::sum"),
        ("<listcomp>", "<listcomp>"),
        ("Tree.walk.<locals>.visit.<locals>.<genexpr>", "Tree.walk.visit"),
    ],
)
def test_names(spelled, plain):
    assert plain_name(spelled) == plain


@given(st.text())
def test_any_name_stays_a_name(name):
    assert plain_name(name) or not name


def test_tidy_stacks_have_the_projects_paths_and_no_harness():
    sources = Sources("/tree", {"src/pkg/a.py", "b.cc"})
    stack = (
        Frame("main", "/tree/b.cc", 1),
        Frame("benchmark::internal::FunctionBenchmark::Run(benchmark::State&)"),
        Frame("f", "/tree/.venv/lib/python3/site-packages/pkg/a.py", 3),
        Frame("<genexpr>", "/tree/build/../src/pkg/a.py", 4),
        Frame("dumps", "/usr/lib/python3/json/b.cc", 9),
    )
    assert tidied(Profile("time", {stack: 1}), sources).costs == {
        (
            Frame("f", "src/pkg/a.py", 3, True),
            Frame("f", "src/pkg/a.py", 4, True),
            Frame("dumps"),
        ): 1
    }


FUNCTIONS = st.sampled_from("abcdef")


@given(
    own=st.dictionaries(FUNCTIONS, st.integers(1, 1000), min_size=1),
    calls=st.lists(st.tuples(FUNCTIONS, FUNCTIONS, st.integers(1, 9), st.integers(1, 1000))),
)
def test_stacks_keep_each_functions_own_cost_in_any_graph(own, calls):
    def place(function, line=0):
        return Place(Node("program", function), line=line)

    made = [Call(place(a, line), place(b).node, 1, cost) for a, b, line, cost in calls]
    dump = Dump("", {place(function): cost for function, cost in own.items()}, made)
    stacks = profile_of(
        Trace([[dump]]), "instructions", lambda p: (Frame(p.node.function, "", p.line),)
    )
    by_leaf = Counter()
    for stack, cost in stacks.costs.items():
        by_leaf[stack[-1].function] += cost
    assert by_leaf == pytest.approx(own)

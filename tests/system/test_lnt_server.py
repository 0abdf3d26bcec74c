"""`plan` and `import` against a real LNT server."""

from pathlib import Path

from support.cli import benchyard
from support.data import sha
from support.lnt import lnt_server


def test_plan_asks_for_what_the_server_lacks(tmp_path):
    with lnt_server(tmp_path / "lnt") as lnt:

        def submit(machine, number, value, **more):
            run = {
                "llvm_project_revision": str(number),
                "git_sha": f" {sha(number).upper()}",
                **more,
            }
            tests = [{"name": "t", "execution_time": value}] if value else []
            lnt.submit(
                machine,
                {"start_time": "2026-01-02T03:04:05", "end_time": "2026-01-02T03:04:06", **run},
                tests,
            )

        def have(machine, *flags, code=0, suite="nts"):
            flags += ("--lnt-url", f"{lnt.url}/", "--test-suite", suite, "--machine", machine)
            Path("list").write_text("\r\n".join(sha(n) for n in range(4)))
            result = benchyard("plan", *flags, "--samples", "2", "--commit-list", "list", code=code)
            return result.err if code else {x["commit"]: x["samples_have"] for x in result.lines}

        for number, value in ((0, 1), (0, 2), (1, 1), (1, 1), (2, None)):
            submit("arm/graviton 4", number, value)
        submit("1", 3, 1)
        assert have("arm/graviton 4") == {sha(1): 1, sha(2): 1, sha(3): 0}
        assert have("1") == {sha(0): 0, sha(1): 0, sha(2): 0, sha(3): 1}
        assert "nearest are: arm/graviton 4" in have("arm/graviton4", code=2)
        assert len(have("new", "--allow-missing-machine")) == 4
        assert "check the address and the suite" in have("1", suite="nope", code=2)


def test_import_takes_a_machine(repo, tmp_path):
    def imported(source, code=0):
        return benchyard("import", source, "--store", "store", "--json", code=code)

    commits = [repo.commit(), repo.commit()]
    tests = [
        {"name": "a", "compile_time": 9, "execution_time": [1, 2, 4], "hash": "ab" * 16},
        {"name": "b", "execution_time": 5, "execution_status": 1},
    ]
    with lnt_server(tmp_path / "lnt") as lnt:
        for order, commit in enumerate((commits[0], commits[1][:10], None), 100):
            run = {"llvm_project_revision": str(order), "start_time": "2026-02-03T04:05:06"}
            lnt.submit("my box", {**run, "git_sha": commit} if commit else run, tests)
        first = imported(f"{lnt.url}/db_default/v4/nts/machine/1").json
        again = imported(f"{lnt.url}/api/db_default/v4/nts/machines/my%20box").json
        assert "1 (my box)" in imported(f"{lnt.url}/db_default/v4/nts/machine/9", code=2).err
    assert (first["new"], again["new"], again["runs"]) == (2, 0, 2)
    assert "run 3 was left out: it names no git commit" in first["unmatched"][0]
    where = ("--store", "store", "--suite", "nts", "--machine", "my box")
    stored = benchyard("history", *where, "--json").lines
    assert [(x["commit"], x["name"], x["metric"], x["value"]) for x in stored] == [
        (commit, "a", *figure)
        for commit in commits
        for figure in (("execution_time", 2), ("compile_time", 9))
    ]

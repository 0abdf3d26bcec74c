"""A history of test runs, made by `benchyard tests`."""

from pathlib import Path

from support.cli import benchyard
from support.workflow_run import junit

USUAL = {"old": "pass", "shaky": "pass", "new": "pass", "slow": 0.2, "gone": "pass"}


def report_commit(repo, store, *flags, code=0, text=None, **cases):
    commit = repo.commit()
    Path("../report.xml").write_text(text or junit(**{**USUAL, **cases}))
    result = benchyard("tests", "../report.xml", "--store", store, "--json", *flags, code=code)
    return {**result.json, "commit": commit, "err": result.err}


def report_six_commits(repo, store):
    changes = [{}, {"shaky": "x"}, {}, {"shaky": "x"}, {"old": "x"}, {"old": "x"}]
    return [
        report_commit(repo, store, code=int(bool(cases)), **cases)["commit"] for cases in changes
    ]

"""Plays the story of docs/walkthrough.md, and holds the page to what benchyard prints.

The page is the script. An HTML comment marks each block that this test reads or writes:

    <!-- file: PATH -->      the next code block is a file of the project
    <!-- change: NAME -->    the next code block is a diff of words.py
    <!-- output: NAME -->    all up to <!-- end --> is output, which `--renew` rewrites
"""

import os
import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from benchyard.runner import turns
from support import ROOT, offline

PAGE = ROOT / "docs" / "walkthrough.md"
WORKFLOW = ".github/workflows/benchmarks.yml"


class Page:
    def __init__(self):
        self.text = PAGE.read_text(encoding="utf-8")

    def blocks(self, kind):
        return dict(re.findall(rf"<!-- {kind}: (.*?) -->\n```\w+\n(.*?)```\n", self.text, re.S))

    def changed(self, source, name):
        """The source after the page's diff of that name."""
        lines = self.blocks("change")[name].splitlines(keepends=True)
        before = "".join(line[1:] for line in lines if not line.startswith("+"))
        after = "".join(line[1:] for line in lines if not line.startswith("-"))
        assert before in source, f"the change {name!r} does not apply"
        return source.replace(before, after)

    def show(self, name, markdown):
        before, mark, rest = self.text.partition(f"<!-- output: {name} -->\n")
        assert mark, f"the page has no output named {name!r}"
        self.text = before + mark + markdown + rest[rest.index("<!-- end -->") :]


def as_code(output):
    output = re.sub(r"measured in [\d.]+ s", "measured in 0.1 s", output)
    return f"```text\n{output.strip()}\n```\n"


def as_quote(comment, github):
    """The comment without its hidden lines, as a quote that GitHub renders."""
    body = comment["body"].replace(github.url, offline.URL).strip()
    visible = [line for line in body.splitlines() if not line.startswith("<!--")]
    return "\n" + "".join(f"> {line}".rstrip() + "\n" for line in visible) + "\n"


def as_github_shows(log):
    """A job's log after the runner has obeyed its workflow commands."""
    log = re.sub(r"^::add-mask::.*\n", "", log, flags=re.M)
    log = re.sub(r"^::(error|warning)::", lambda found: f"{found[1].title()}: ", log, flags=re.M)
    return log.replace("%25", "%")


def last(transcript, title):
    """The exit code and the output of the newest command or job whose title starts so."""
    sections = transcript.text.split("======== ")
    heading, _, output = next(s for s in reversed(sections) if s.startswith(title)).partition("\n")
    return int(re.search(r"\(exit (\d+)\)$", heading)[1]), output


@pytest.fixture(autouse=True)
def alike_on_every_machine(monkeypatch):
    """Stops the clock of the turns, which picks benchmarks and logs progress by the time spent."""
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: 0.0))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)  # for python3


def test_the_walkthrough_shows_what_happens(project, github, transcript, golden):
    page = Page()
    files = page.blocks("file")
    inputs = yaml.safe_load(files[WORKFLOW])["jobs"]["benchmark"]["steps"][-1]["with"]

    def job(event, *, code):
        with pytest.MonkeyPatch.context() as patch:
            project.start_job(event, patch)  # a shallow checkout, as actions/checkout makes
            transcript.action(event, "root", machine="linux-x64", **inputs)
        exit_code, log = last(transcript, "log of the action")
        assert exit_code == code, log
        return as_code(as_github_shows(log))

    def terminal(line, *, code):
        transcript.command(*shlex.split(line)[1:])
        exit_code, output = last(transcript, "$ benchyard")
        assert exit_code == code, output
        return as_code(f"$ {line}\n{output}")

    page.show("first push", job(project.push(files), code=0))

    slower = page.changed(files["words.py"], "slower")
    page.show("red log", job(project.propose({"words.py": slower}), code=1))
    (comment,) = github.comments
    page.show("red comment", as_quote(comment, github))

    advice = re.search(r"^benchyard run .*", comment["body"], re.M)[0]
    page.show("laptop", terminal(advice, code=1))
    Path("benchyard-run.jsonl").unlink()  # or the next commit would hold it, and get another id

    fixed = page.changed(slower, "fix")
    job(project.propose({"words.py": fixed}), code=0)
    assert github.comments == [comment]
    page.show("green comment", as_quote(comment, github))

    job(project.push({"words.py": fixed}), code=0)
    project.repo.git("remote", "add", "origin", str(github.origin.path))
    page.show("history", terminal("benchyard history --store git:benchyard-data", code=0))

    golden(page.text, PAGE)

"""Runs commands and actions in this process, and writes down all that a person would read."""

import io
import re
import runpy
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from benchyard import cli
from support import ROOT, offline
from support.cli import input_variables
from support.github import token


class Transcript:
    """`text` is the same in every run: temporary folders and ports get fixed names."""

    def __init__(self, project, tmp_path):
        self.project = project
        self._tmp_path = tmp_path
        self._sections = []

    @property
    def text(self):
        text = "\n".join(self._sections)
        text = text.replace(str(self._tmp_path), "/tmp")
        text = re.sub(r"/temp/benchyard-\w+/", "/temp/", text)
        return text.replace(self.project.github.url, offline.URL)

    def add(self, title, text):
        self._sections.append(f"======== {title}\n{text}")

    def command(self, *arguments):
        """Runs `benchyard` as on a laptop, with both streams in the order of a terminal."""
        words = [str(argument) for argument in arguments]
        code, shown = _captured(lambda: cli.main(words))
        self.add(f"$ benchyard {shlex.join(words)} (exit {code})", shown)

    def action(self, event, name, **inputs):
        """Runs an action in a job for the event. The working folder stands for the checkout."""
        github = self.project.github
        workspace = Path.cwd()
        summary = self._tmp_path / "summary.md"
        summary.write_text("")
        comments_before = len(github.comments)
        with pytest.MonkeyPatch.context() as patch:
            self.project.start_job(event, patch, checkout=False)
            patch.chdir(workspace)
            patch.setenv("GITHUB_WORKSPACE", str(workspace))
            patch.setenv("GITHUB_STEP_SUMMARY", str(summary))
            for key, value in input_variables(name, inputs).items():
                patch.setenv(key, value)
            patch.setenv("INPUT_GITHUB_TOKEN", token("write"))
            patch.setattr(sys, "path", [str(ROOT / "entrypoints"), *sys.path])
            entrypoint = str(ROOT / "entrypoints" / f"{name}.py")
            code, log = _captured(lambda: runpy.run_path(entrypoint, run_name="__main__"))
        self.add(f"log of the action {name}, on {event.name} (exit {code})", log)
        if summary.stat().st_size:
            self.add("job summary", summary.read_text(encoding="utf-8"))
        for comment in github.comments[comments_before:]:
            self.add("comment", comment["body"])


def _captured(main):
    """Returns the exit code of `main`, and all that it printed."""
    shown = io.StringIO()
    with redirect_stdout(shown), redirect_stderr(shown):
        try:
            code = main()
        except SystemExit as stop:
            code = stop.code
    return code, shown.getvalue()

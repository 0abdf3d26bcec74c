"""What every entrypoint does: inputs from the environment, one command, outputs and summary."""

import io
import json
import os
import sys
from types import ModuleType

# Not its module `core`, which would make every job install and import requests.
from actions_toolkit.command import issue, issue_command
from actions_toolkit.file_command import issue_file_command, prepare_key_value_message

import _container
from benchyard.environment import hide_inputs
from benchyard.errors import InputError
from benchyard.flows import options
from benchyard.flows.session import Outcome, Session
from benchyard.log import Log, without_commands


class Annotations(Log):
    """Logs to standard output alone, since the runner keeps no order between our two streams."""

    def info(self, text: str) -> None:
        print(without_commands(text), flush=True)

    def hide(self, secret: str) -> None:
        if secret and "GITHUB_ACTIONS" in os.environ:  # anywhere else, this would only print it
            issue("add-mask", secret)

    def section(self, title: str, text: str, *, is_folded: bool) -> None:
        if is_folded:
            issue("group", without_commands(title))
            self.info(text)
            issue("endgroup")
        else:
            super().section(title, text, is_folded=is_folded)

    def warning(self, text: str) -> None:
        issue("warning", without_commands(text))

    def error(self, text: str) -> None:
        issue("error", without_commands(text))

    def annotate(self, text: str, file: str | None, line: int | None, *, is_error: bool) -> None:
        place: dict[str, object] = {}
        if file:
            place = {"file": without_commands(file), "line": line or 1}
        issue_command("error" if is_error else "warning", place, without_commands(text))


def get_input(name: str) -> str:
    """Reads an input by either spelling.

    A container action's variables keep their hyphens. A composite's cannot, as sh drops them.
    """
    hyphenated = f"INPUT_{name.upper()}"
    with_underscores = hyphenated.replace("-", "_")
    return os.environ.get(hyphenated, "").strip() or os.environ.get(with_underscores, "").strip()


def main(command: ModuleType) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8", errors="replace", line_buffering=True, newline="\n"
            )
    hide_inputs()
    token = get_input("github-token")
    Annotations().hide(token)

    def set_output(name: str, value: str) -> None:
        if name in command.OUTPUTS and os.environ.get("GITHUB_OUTPUT"):
            issue_file_command("OUTPUT", prepare_key_value_message(name, _container.outside(value)))

    session = Session(Annotations(), token or None, is_action=True, set_output=set_output)

    def execute() -> int:
        _enter(get_input("working-directory"))
        given = {name: get_input(name) for name in options.declared(command.Options, "action")}
        outcome: Outcome = command.execute(options.build(command.Options, given, "action"), session)
        text = outcome.text()
        if text is None or outcome.IS_JSON_FOR_PROGRAMS:
            text = "\n".join(map(json.dumps, outcome.json_lines()))
        session.log.info(text)
        path = os.environ.get("GITHUB_STEP_SUMMARY")
        if path and (summary := outcome.summary()):
            with open(path, "a", encoding="utf-8", errors="replace") as file:
                file.write(summary)
        return outcome.exit_code

    with _container.as_a_guest():
        return session.run(execute)


def _enter(folder: str) -> None:
    try:
        os.chdir(folder or ".")
    except OSError as error:
        raise InputError(
            f"input `working-directory` is {folder!r}: {error.strerror}. "
            "It is relative to the workspace, and the checkout must come first."
        ) from None

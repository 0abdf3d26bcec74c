"""Test reports, as the terminal, the log, the summary and the comment show them."""

from pathlib import Path

from support.stories import (
    STORE,
    failing_tests,
    junit_report,
    open_pull_request,
    record_test_runs,
)


def test_new_old_and_flaky_failures(transcript, golden):
    failing_tests(transcript)
    golden(transcript.text, "failures.txt")


def test_passed_on_a_retry(project, transcript, golden):
    project.push()
    pull = open_pull_request(project)
    project.repo.write(
        {
            "reports/unit-runattempt1.xml": junit_report(retry="Timed out after 30 s"),
            "reports/unit-runattempt2.xml": junit_report(),
        }
    )
    transcript.command("tests", "reports")
    transcript.action(pull, "tests", paths="reports", store=STORE, comment="always")
    golden(transcript.text, "retried.txt")


def test_a_report_that_is_cut_off(transcript, golden):
    Path("whole.xml").write_text(junit_report())
    Path("cut.xml").write_text(junit_report()[:250])
    transcript.command("tests", "whole.xml", "cut.xml")
    golden(transcript.text, "cut-off.txt")


def test_side_by_side(project, transcript, golden):
    push = project.push()
    compiled = junit_report(login="size [2, 3] at 0xfe", logout="size [64] at 0x12", legacy=None)
    project.repo.write(
        {
            "reports/eager/r.xml": junit_report(upload="403 Forbidden"),
            "reports/compiled/r.xml": compiled,
        }
    )
    transcript.command("tests", "reports", "--baseline", "eager", "--candidate", "compiled")
    sides = {"baseline": "eager", "candidate": "compiled"}
    transcript.action(push, "tests", paths="reports", store=STORE, record="never", **sides)
    golden(transcript.text, "side-by-side.txt")


def test_history(project, transcript, golden):
    record_test_runs(project)
    transcript.command("tests", "--history", "--store", STORE)
    transcript.action(project.push(), "tests", history="true", store=STORE)
    golden(transcript.text, "history.txt")

"""What the commands that read files and stores show."""

from pathlib import Path

from support.stories import MACHINE, STORE, Benchmarks, branch_with_changes

GO_OUTPUT = """goos: linux
pkg: example.com/words
BenchmarkSplit-4 1000000   1250 ns/op    81.92 MB/s  512 B/op    3 allocs/op
BenchmarkSplit-4 1000000   1270 ns/op    80.63 MB/s  512 B/op    3 allocs/op
BenchmarkJoin-4      200     5400000 ns/op
PASS
"""


def test_read(transcript, golden):
    Path("go.txt").write_text(GO_OUTPUT)
    Path("notes.txt").write_text("No benchmark is in here.\n")
    transcript.command("read", "go.txt")
    transcript.command("read", "notes.txt")
    golden(transcript.text, "read.txt")


def test_history(project, transcript, golden):
    Benchmarks(project).merge(4)
    where = ("--store", STORE, "--machine", MACHINE)
    transcript.command("history", *where, "--last", 2)
    transcript.command("history", *where, "--name", "json/parse/*")
    transcript.command("history", *where, "--suite", "nightly")
    golden(transcript.text, "history.txt")


def test_plan(project, transcript, golden):
    benchmarks = Benchmarks(project)
    whole, _ = benchmarks.merge(2)
    benchmarks.store.add(benchmarks.run_of(whole))
    broken = project.repo.commit()
    benchmarks.store.add(benchmarks.run_of(broken, outcome="broken", measurements=()))
    push = project.push()
    where = ("--store", STORE, "--machine", MACHINE)
    transcript.command("plan", *where, "--last", 4, "--samples", 2, "--verbose")
    transcript.action(push, "plan", store=STORE, machine=MACHINE, last=4, samples=2)
    golden(transcript.text, "plan.txt")


def test_detect(project, transcript, golden):
    branch_with_changes(project)
    transcript.command("detect", "--store", STORE)
    transcript.action(project.push(), "detect", store=STORE, issues="false")
    golden(transcript.text, "detect.txt")


def test_detect_nothing(project, transcript, golden):
    Benchmarks(project).merge(8)
    transcript.command("detect", "--store", STORE)
    transcript.action(project.push(), "detect", store=STORE, issues="false")
    golden(transcript.text, "detect-nothing.txt")


def test_verify(project, transcript, golden):
    Benchmarks(project).merge(3)
    transcript.command("verify", "--store", STORE)
    damaged = min(Path(STORE).rglob("*.gz"))
    damaged.write_bytes(damaged.read_bytes()[:-12])
    transcript.command("verify", "--store", STORE)
    golden(transcript.text, "verify.txt")

"""Each limit of docs/security.md at its real size, under a cap on memory and CPU time."""

import gzip
import os
import struct
import sys
import zipfile
from pathlib import Path

import pytest

from support import ROOT
from support.cli import COMMAND, run_step, with_defaults
from support.data import write_results
from support.github import token
from support.workflow_run import Run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")

MIB = 1 << 20


def capped(*command, code, env=None, stdin="/dev/null"):
    """700 MiB and 20 s. Past either, the exit code is wrong or there is a traceback."""
    script = f'ulimit -d {700 << 10} -t 20 && exec "$@" < {stdin}'
    done = run_step(["bash", "-c", script, "-", *map(str, command)], {**os.environ, **(env or {})})
    done.said = done.expect(code).out + done.err
    return done


def capped_action(name, code, **inputs):
    given = with_defaults(name, {"github_token": token("write"), **inputs})
    env = {f"INPUT_{key.upper()}": value for key, value in given.items()}
    return capped(sys.executable, ROOT / "entrypoints" / f"{name}.py", code=code, env=env)


def sparse(name, start, size):
    with open(name, "wb") as file:
        file.write(start)
        file.truncate(size)
    return name


def inflating(name, start, mebibytes, end=b""):
    Path(name).write_bytes(
        gzip.compress(start) + gzip.compress(b"x" * MIB) * mebibytes + gzip.compress(end)
    )
    return name


def stating(size, files=1):
    """A zip whose index gives each file this size. No more is ever unpacked."""
    with zipfile.ZipFile("a.zip", "w") as archive:
        for number in range(files):
            archive.writestr(f"{number}.xml", "<testsuite/>")
            archive.infolist()[-1].file_size = size
    return "a.zip"


def crowded(count):
    name = b"r.xml"
    index = (b"PK\x01\x02" + bytes(24) + struct.pack("<H", len(name)) + bytes(16) + name) * count
    end = struct.pack("<4sQ12xQQQQ", b"PK\x06\x06", 44, count, count, len(index), 0)
    end += struct.pack("<4s4xQL", b"PK\x06\x07", len(index), 1)
    Path("a.zip").write_bytes(index + end + b"PK\x05\x06" + bytes(4) + b"\xff" * 12 + bytes(2))
    return "a.zip"


def test_a_benchmark_file():
    for name in (sparse("large", b"[", 256 * MIB + 1), inflating("small.gz", b"[", 4096), "-"):
        said = capped(*COMMAND, "read", name, code=2, stdin="/dev/zero").said
        assert "limit of 256 MiB; raise max-file-size" in said


def test_a_test_report():
    start = b'<testsuite><testcase name="a"><system-out>'
    said = capped(*COMMAND, "tests", sparse("r.xml", start, 4096 * MIB + 1), code=2).said
    assert "larger than 4096 MiB; raise max-report-size" in said
    name = inflating("r.xml.gz", start, 768, b"</system-out></testcase></testsuite>")
    assert capped(*COMMAND, "tests", name, "--json", code=0).json["passed"] == 1


def test_its_nesting_and_entities():
    def nested(depth):
        Path("r.xml").write_text(
            "<testsuite>" * depth + '<testcase name="a"/>' + "</testsuite>" * depth
        )
        return "r.xml"

    capped(*COMMAND, "tests", nested(199), code=0)
    assert "more than 200 deep" in capped(*COMMAND, "tests", nested(10**6), code=1).said
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    Path("r.xml").write_text(
        f'<!DOCTYPE t [<!ENTITY e0 "x">{entities}]><testsuite><testcase name="&e12;"/></testsuite>'
    )
    assert "DTD entities" in capped(*COMMAND, "tests", "r.xml", code=2).said


def test_an_archive():
    said = capped(*COMMAND, "tests", stating(1024 * MIB, files=21), code=2).said
    assert "limit of 20480 MiB; raise max-archive-size" in said
    said = capped(*COMMAND, "tests", crowded(3_000_000), code=2).said
    assert "limit of 1,000,000 files; raise max-archive-entries" in said


def test_a_bundle():
    sparse("data", b"", 20 * 1024 * MIB + 1)
    said = capped(*COMMAND, "shard", "--files", "data", "--shards", 1, "--", "true", code=2).said
    assert "limit of 20480 MiB; raise max-archive-size" in said


@pytest.mark.parametrize("name", ["report", "fetch"])
def test_results_from_a_fork(project, github, monkeypatch, name):
    main, event = project.push(), project.propose(source="stranger/widgets")
    head = event.payload["pull_request"]["head"]
    fields = {"head_branch": head["ref"], "head_repository": head["repo"]}
    run = Run(github, head["sha"], event="pull_request", **fields)
    run.upload("benchyard-packed", Path(stating(16 * MIB + 1)).read_bytes())
    run.upload("benchyard-plain", bytes(17 * MIB))
    project.start_job(run.event(main.sha), monkeypatch)
    assert capped_action(name, 1).said.count("raise max-fork-size") >= 2


def test_what_is_posted(project, github, monkeypatch):
    project.push()
    project.start_job(project.propose(), monkeypatch)
    names = [f"{'é' * 60}{number}" for number in range(10_000)]
    write_results(dict.fromkeys(names, 1), "base.json")
    write_results({**dict.fromkeys(names, 3), names[-1]: 99})
    step = capped_action("compare", 1, results="results.json", base_results="base.json")
    (comment,) = github.comments
    assert len(comment["body"]) <= 65536 and len(step.summary.encode()) <= MIB
    for text in (comment["body"], step.summary):
        assert "×99" in text[:1000] and "more did not fit" in text

"""Each side of a pull request runs its own code, or the verdict says that it did not.

The benchmarks print a number that the project's code holds, so no clock is involved.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from benchyard.model import runfile
from support.cli import COMMAND, action, benchyard
from support.data import results_text
from support.github import Fault, token
from support.gpus import script
from support.programs import need, wait_until
from support.repos import Repo

UNPROVEN = "The base's own code was not measured"
FAST, SLOW = results_text({"work": 1}), results_text({"work": 2})
DOCS = {"README.md": "More words", "docs/conf.py": "title = 'Words'"}
PYTHON = {
    ".gitignore": ".venv/\n*.egg-info/\nbuild/\n__pycache__/\n",
    "pyproject.toml": '[project]\nname = "widget"\nversion = "1"\n',
    "src/widget/__init__.py": f"TIMES = {FAST!r}\n",
    "bench.py": "import widget\nprint(widget.TIMES)\n",
}
SLOWER_PYTHON = {"src/widget/__init__.py": f"TIMES = {SLOW!r}\n"}
C = {
    ".gitignore": "/bench\n",
    "Makefile": "bench: work.cc\n\tc++ work.cc -o bench\n",
    "work.cc": f'#include <cstdio>\nint main() {{ puts(R"({FAST})"); }}\n',
}
SLOWER_C = {"work.cc": C["work.cc"].replace(FAST, SLOW)}


@pytest.fixture
def job(project, monkeypatch, tmp_path):
    """Runs the root action for a pull request, after the steps that a workflow has before it."""

    def run(change, steps="", code=0, persist=None, **inputs):
        number = len(project.github.pulls) + 1
        project.start_job(project.propose(change, number), monkeypatch, persist=persist)
        subprocess.run(["bash", "-ec", steps], check=True)
        inputs = {name: value.replace("CHECKOUT", os.getcwd()) for name, value in inputs.items()}
        return action("root", code, store=tmp_path / "store", github_token=token("write"), **inputs)

    return run


def is_red(step):
    return step.outputs["verdict"] == "regressed" and "paired rounds" in step.summary


def is_green(step):
    warnings = re.findall("::warning::(?!The store .* does not exist yet)", step.out)
    return step.outputs["verdict"] == "unchanged" and not warnings


def is_doubted(step, remedy):
    return step.outputs["verdict"] == "inconclusive" and all(
        text in step.summary for text in ("own code was not measured", remedy)
    )


def installing(place, *what):
    uv = need("uv")
    return (
        f"{uv} venv -q -p {sys.executable} {place}; {uv} pip install -q -p {place} {' '.join(what)}"
    )


@pytest.mark.parametrize("place", [".venv", "../outside"])
def test_an_editable_install_of_an_earlier_step(project, job, place):
    project.push(PYTHON)
    steps, command = installing(place, "-e ."), f"CHECKOUT/{place}/bin/python bench.py"
    assert is_red(job(SLOWER_PYTHON, steps, command=command, code=1))
    assert is_green(job(DOCS, steps, command=command))


# One work tree swings evenly around the other's value, in whichever order the sides run.
NOISY = """import json, os, pathlib
open("notes.md").read()
log, here = pathlib.Path(LOG), os.getcwd()
runs = [*log.read_text().splitlines(), here]
log.write_text("\\n".join(runs))
is_first_work_tree = runs[1:2] == [here]  # the checkout itself runs before it
value = (1, 9)[runs.count(here) % 2] if is_first_work_tree else 3
print(json.dumps([{"name": "work", "unit": "s", "value": value}]))
"""


@pytest.mark.parametrize(
    ("changed", "verdict"),
    [("README.md", "unchanged"), ("notes.md", "inconclusive"), ("unread.py", "inconclusive")],
)
def test_noise_casts_no_suspicion_on_docs_that_nothing_read(
    project, job, tmp_path, changed, verdict
):
    (tmp_path / "log").touch()
    code = NOISY.replace("LOG", repr(str(tmp_path / "log")))
    project.push({"work.py": code, "notes.md": ""})
    step = job({changed: "# More"}, command=f"{sys.executable} work.py", rounds="8")
    assert step.outputs["verdict"] == verdict
    assert is_green(step) == ("no file that changed" in step.summary) == (verdict == "unchanged")
    saved = runfile.decode(Path(step.outputs["run-file"]).read_text(), strict=True)
    assert saved.same_program == (verdict == "unchanged")


def test_an_editable_install_by_an_import_hook(project, job):
    flat = {name.removeprefix("src/"): text for name, text in PYTHON.items()}
    flat["perf/run.py"] = flat.pop("bench.py")
    project.push({**flat, "setup.cfg": "[options]\npackages = widget\n"})
    change = {"widget/__init__.py": SLOWER_PYTHON["src/widget/__init__.py"]}
    command = "CHECKOUT/../outside/bin/python perf/run.py"
    assert is_red(job(change, installing("../outside", "-e ."), command=command, code=1))


def test_a_copy_installed_outside_the_checkout_proves_nothing(project, job):
    project.push(PYTHON)
    steps, command = installing("../outside", "."), "CHECKOUT/../outside/bin/python bench.py"
    assert is_doubted(job(SLOWER_PYTHON, steps, command=command), "pip install -e .")
    assert is_green(job(DOCS, steps, command=command))


@pytest.mark.parametrize(
    "inputs",
    [
        {"command": "cat CHECKOUT/times"},
        {"command": 'cat "$GITHUB_WORKSPACE/times"'},
        {"command": "cd CHECKOUT && cat times"},
        {"build": "cp CHECKOUT/times CHECKOUT/built", "command": "cat built"},
        {"command": "cp times CHECKOUT/out.json", "results": "CHECKOUT/out.json"},
    ],
)
def test_the_checkouts_absolute_path(project, job, inputs):
    project.push({"times": FAST})
    assert is_red(job({"times": SLOW}, code=1, **inputs))


def test_node_modules_of_an_earlier_step(project, job):
    need("node")
    project.push(
        {
            ".gitignore": "node_modules/\n",
            "index.js": f"exports.times = {FAST!r};",
            "bench.js": 'require("printer")(require("widget").times);',
        }
    )
    steps = """mkdir -p node_modules/printer; ln -s "$PWD" node_modules/widget
        echo 'module.exports = console.log' > node_modules/printer/index.js"""
    change = {"index.js": f"exports.times = {SLOW!r};"}
    assert is_red(job(change, steps, command="node bench.js", code=1))
    assert is_green(job(DOCS, steps, command="node bench.js"))


def test_a_program_that_an_earlier_step_built(project, job):
    need("c++")
    need("make")
    project.push(C)
    assert is_doubted(job(SLOWER_C, "make -s", command="./bench"), "build: make")
    assert is_green(job(DOCS, "make -s", command="./bench"))
    assert is_red(job(SLOWER_C, "make -s", build="make", command="./bench", code=1))


def test_a_program_that_was_installed_elsewhere(project, job):
    need("c++")
    need("make")
    project.push(C)
    step = job(SLOWER_C, "make -s; mv bench ..", command="CHECKOUT/../bench")
    assert is_doubted(step, "build: make")


def test_rounds_of_one_program_do_not_overrule_the_history(team):
    need("c++")
    need("make")
    source = '#include <cstdio>\nint main() {{ puts(R"({times})"); }}\n'
    team.project.push({**C, "work.cc": source.format(**team.times())})
    team.merge()
    event = team.project.propose({"work.cc": source.format(**team.times(b1=3))})
    team.project.start_job(event, team.monkeypatch)
    subprocess.run(["make", "-s"], check=True)
    usual = {"store": team.store.address, "machine": "box", "github_token": token("write")}
    step = action("root", 1, command="./bench", **usual)
    assert step.outputs["verdict"] == "regressed" and UNPROVEN in step.out


def test_a_base_that_cannot_be_built_is_no_quiet_green(team):
    team.project.push(team.times())
    event = team.project.propose({"added": "", **team.times()})
    step = team.job(event, build="test -e added", command="cat times")
    assert is_doubted(step, "on the base, the build: it exited with code 1")


def test_files_in_git_lfs(project, job, github, monkeypatch):
    need("git-lfs")
    project.repo.git("lfs", "install", "--local", "--skip-repo")
    project.push({".gitattributes": "times filter=lfs -text\n", "times": FAST})
    github.lfs = project.repo.path / ".git" / "lfs" / "objects"
    steps = "git lfs install --local --skip-repo; git lfs pull"
    step = job({"times": SLOW}, steps, persist="read", command="cat times", code=1)
    assert is_red(step)
    assert sum("GET" in request and "/info/lfs/" in request for request in github.requests) == 2

    github.faults.append(Fault("POST .*/info/lfs/", status=404, skips=1, times=99))
    assert is_doubted(job({"times": SLOW}, steps, persist="read", command="cat times"), "check out")


def with_submodule(project, github, name, address):
    """Commits a submodule whose file `times` is fast, and returns a commit of it that is slow."""
    library = Repo.create(project.folder / name)
    fast, slow = library.commit({"times": FAST}), library.commit({"times": SLOW})
    github.add_repository(f"acme/{name}").git("fetch", "--quiet", str(library.path), "main:main")
    library.git("checkout", "--quiet", fast)
    shutil.copytree(library.path, project.repo.path / name)
    for key, value in (("path", name), ("url", address)):
        project.repo.git("config", "--file", ".gitmodules", f"submodule.{name}.{key}", value)
    return slow


def test_submodules_with_ssh_addresses_and_those_left_out(project, job, github):
    slow = with_submodule(project, github, "library", "git@127.0.0.1:acme/library")
    with_submodule(project, github, "private", "git@127.0.0.1:acme/no-access")
    project.push()
    project._switch("pull-1")
    Repo(project.repo.path / "library").git("checkout", "--quiet", slow)
    # As actions/checkout does it, which leaves the SSH address in the submodule's settings.
    rewrite = f"url.{github.clone_url('read', '')}.insteadOf=git@127.0.0.1:"
    steps = f"git -c '{rewrite}' submodule update --quiet --init --depth=1 library"
    assert is_red(job({}, steps, command="cat library/times", code=1))
    assert not any("no-access" in request for request in github.requests)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="it needs to be root")
def test_root_with_a_git_that_ignores_safe_directory_in_the_environment(
    project, job, tmp_path, monkeypatch
):
    project.push({"times": FAST})
    old = f"""for key in $(env | sed -n 's/^\\(GIT_CONFIG_KEY_[0-9]*\\)=safe.directory$/\\1/p'); do
          export "$key=not.read"
        done
        for word; do shift; set -- "$@" "${{word/safe.directory=/not.read=}}"; done
        exec {need("git")} "$@"
    """
    script(tmp_path / "old" / "git", old)
    monkeypatch.setenv("PATH", f"{tmp_path / 'old'}{os.pathsep}{os.environ['PATH']}")
    steps = "chown -R 1001 . && ! git status 2> /dev/null"
    assert is_red(job({"times": SLOW}, steps, command="cat times", code=1))


def test_data_that_only_another_leg_reads_raises_no_doubt(project, job):
    project.push({"bench.sh": 'cat "$1"', "small": FAST, "large": FAST})
    assert is_green(job({"large": SLOW}, command="sh bench.sh small"))


def test_a_kill_leaves_a_laptops_checkout_as_it_was(repo, tmp_path):
    repo.commit({".gitignore": "node_modules/\n", "times": FAST, "node_modules/a/index.js": "1"})
    repo.write({"times": SLOW, "new": "uncommitted"})
    before, mark = repo.snapshot(), tmp_path / "pid"
    wreck = f"rm -r node_modules/a {repo.path}/times; echo $$ > {mark}; exec sleep 60"
    arguments = ["run", "--command", wreck, "--against", "HEAD", "--output", tmp_path / "run"]
    with subprocess.Popen([*COMMAND, *arguments], env={**os.environ, "TMPDIR": tmp_path}) as child:
        sleeper = int(wait_until(lambda: mark.exists() and mark.read_text()))
        child.kill()
    os.kill(sleeper, signal.SIGKILL)
    assert repo.snapshot() == before


def test_an_overlay_lets_the_base_run_a_new_benchmark(repo):
    repo.commit({"times": FAST})
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"times": SLOW, "bench/run.sh": "cat times"})
    arguments = ("run", "--command", "sh bench/run.sh", "--against", "main", "--json")
    assert "overlay:" in benchyard(*arguments).err
    assert benchyard(*arguments, "--overlay", "bench", code=1).verdicts == {"work": "regressed"}


def test_a_red_gives_a_command_that_repeats_it_on_a_laptop(project, job, github, monkeypatch):
    project.push({"the lib/times": FAST})
    inputs = {"build": "cp CHECKOUT/'the lib'/times built", "command": "cat built"}
    step = job({"the lib/times": SLOW}, code=1, working_directory="the lib", **inputs)
    (line,) = (line for line in step.summary.splitlines() if "benchyard run" in line)
    assert line in github.comments[0]["body"] and os.getcwd() not in line
    laptop = {name: value for name, value in os.environ.items() if "GITHUB_" not in name}
    laptop["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{laptop['PATH']}"
    done = subprocess.run(
        ["bash", "-c", line], cwd=project.repo.path, env=laptop, capture_output=True, text=True
    )
    assert done.returncode == 1 and "1 benchmark regressed" in done.stdout, done.stderr

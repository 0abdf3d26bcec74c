"""`run --gpu`, through the real NVML binding and a stand-in for the driver's library."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT
from support.cli import action, benchyard
from support.data import results_text
from support.gpus import finish, on_gpu, script, start
from support.programs import is_running, need, need_google_benchmark, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="GPUs are supported on Linux")

PRINT = f"echo '{results_text({'a': 1})}'"
SAY_DEVICE = ("--command", f"echo $CUDA_VISIBLE_DEVICES >> seen; {PRINT}")
CARD = "$STAND_IN_GPUS/0"
AWAIT_GO = "until [ -e go ]; do sleep 0.05; done"


def seen():
    return Path("seen").read_text().split()


def during(what, value, after=0):
    """A script under which the card shows this for a while."""
    return f"echo {value} > {CARD}/{what}; sleep 0.5; echo {after} > {CARD}/{what}"


def executable(name, body):
    """Answers as a Google Benchmark program does."""
    row = {"name": "BM", "run_type": "iteration", "real_time": 1, "time_unit": "s"}
    document = json.dumps({"benchmarks": [row]})
    script(f"build/{name}", f"""{body}\necho '{document}' > "${{1#*=}}" """)


@pytest.fixture
def squatter():
    with subprocess.Popen(["sleep", "600"]) as process:
        yield process
        process.kill()


def test_the_run_says_which_gpu_it_was(gpus):
    gpus.add()
    executable("benchmark_a", "echo $CUDA_VISIBLE_DEVICES >> seen")
    run = on_gpu("build", "--raw-dir", "raw", "--raw-version", "6.2").run
    assert seen() == ["GPU-00aa-01"]
    assert (run.machine, run.outcome, run.warnings) == ("NVIDIA H100", "ok", ())
    assert (run.hardware.gpu_driver, run.hardware.gpu_runtime) == ("590.48.01", "CUDA 13.1")
    (watch,) = run.watches
    assert (watch.max_clock_mhz, watch.max_temperature_c, watch.max_power_w) == (1980, 40, 90)
    assert sorted(os.listdir("raw")) == ["benchmark_a_6.2_NVIDIA-H100.json", "nvidia-smi.txt"]


@pytest.mark.parametrize(
    ("limit", "wanted", "card"),
    [
        (None, "any", 0),
        (None, "2", 2),
        (None, "gpu-11AA", 1),
        (None, "a100", 2),
        (None, "T4, NVIDIA*80GB", 2),
        ("GPU-11aa-01,GPU-22", "any", 1),
        ("2,1", "H100", 1),
        ("2", "any", 2),
    ],
)
def test_choosing(gpus, monkeypatch, limit, wanted, card):
    gpus.add()
    gpus.add()
    gpus.add("NVIDIA A100-SXM4-80GB")
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    if limit:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", limit)
    on_gpu(*SAY_DEVICE, "--device", wanted)
    assert seen() == [f"GPU-{card}{card}aa-01"]


@pytest.mark.parametrize(
    ("limit", "wanted", "code", "said"),
    [
        ("GPU-11", "0", 2, "names none of this job's GPUs, within CUDA_VISIBLE_DEVICES"),
        ("", "any", 3, "may use no GPU"),
        ("-1", "any", 3, "may use no GPU"),
        ("0", "any", 3, "Put UUIDs in it"),
    ],
)
def test_a_limit_is_never_overstepped_or_guessed_at(gpus, monkeypatch, limit, wanted, code, said):
    gpus.add("Tesla T4")
    gpus.add()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", limit)
    assert said in on_gpu(*SAY_DEVICE, "--device", wanted, code=code).err
    assert not Path("seen").exists()


def test_mig_devices_are_held_one_by_one(gpus, squatter):
    gpus.add(mig=1, utilisation=None, processes=squatter.pid)
    for index, pids in ((0, squatter.pid), (2, "")):
        name = "NVIDIA H100 MIG 1g.10gb"
        gpus.set(f"0/{index}", uuid=f"MIG-{index}", name=name, memory=10 << 30, processes=pids)
    run = on_gpu(*SAY_DEVICE).run
    assert seen() == ["MIG-2"]
    assert (run.machine, run.outcome, run.watches[0].max_temperature_c) == (name, "ok", 40)
    assert "every MIG device" in on_gpu(*SAY_DEVICE, "--lock-clocks", "1200", code=2).err


@pytest.mark.parametrize(
    ("error", "said"), [(None, "lists no device"), (18, "version mismatch"), (9, "Load the driver")]
)
def test_no_working_gpu_is_an_error_before_anything_runs(gpus, error, said):
    gpus.set("", error=error)
    assert said in on_gpu(*SAY_DEVICE, "--build", "touch seen", code=3).err
    assert not Path("seen").exists()


def test_gpu_options_without_gpu_are_no_silent_cpu_run():
    assert "add --gpu" in benchyard("run", *SAY_DEVICE, "--device", "0", code=2).err


def test_a_busy_gpu_is_waited_for_and_its_user_named(gpus, squatter):
    gpus.add(processes=squatter.pid)
    result = on_gpu(*SAY_DEVICE, "--wait", "0.5s", code=3)
    assert f"is in use by sleep (process {squatter.pid}" in result.err
    assert result.run.outcome == "aborted" and not Path("seen").exists()
    assert on_gpu(*SAY_DEVICE, "--wait", "0", "--ignore-processes", "^sle").run.outcome == "ok"

    child = start(*SAY_DEVICE)
    wait_until(lambda: "Waiting up to" in child.log.read_text())
    gpus.set(0, processes="")
    assert finish(child).run.outcome == "ok"


def test_any_free_one_is_neither_busy_nor_broken(gpus):
    gpus.add(utilisation=97)
    gpus.add(error=15)
    gpus.add()
    on_gpu(*SAY_DEVICE, "--wait", "0")
    assert seen() == ["GPU-22aa-01"]
    assert "fallen off the bus" in on_gpu(*SAY_DEVICE, "--device", "1", code=3).err


def test_a_hot_gpu_cools_first(gpus):
    gpus.add(temperature=83)
    flags = (*SAY_DEVICE, "--max-temperature", "70")
    assert "is at 83 °C" in on_gpu(*flags, "--wait", "0.3s", code=3).err
    child = start(*flags)
    wait_until(lambda: "83 °C" in child.log.read_text())
    assert not Path("seen").exists()
    gpus.set(0, temperature=70)
    finish(child)


def test_a_card_that_never_gets_cooler_is_used(gpus):
    gpus.add(temperature=72)
    assert on_gpu(*SAY_DEVICE).run.outcome == "ok"


def test_idle_is_not_throttled_and_unknown_is_not_zero(gpus):
    gpus.add(mask=0x1 | 0x20, clock=210, temperature=None, power=None, processes=None)
    run = on_gpu(*SAY_DEVICE).run
    (watch,) = run.watches
    assert (run.outcome, watch.attempts, watch.throttles) == ("ok", 1, ())
    assert (watch.min_clock_mhz, watch.max_temperature_c, watch.max_power_w) == (None, None, None)


def test_what_was_throttled_runs_again(gpus):
    gpus.add()
    first = f"touch hot; {during('mask', '0x20')}; echo '{results_text({'a': 9})}'"
    result = on_gpu("--command", f"if [ -e hot ]; then {PRINT}; else {first}; fi")
    assert (result.json["value"], result.run.outcome, result.run.warnings) == (1, "ok", ())
    assert result.run.watches[0].attempts == 2


def test_only_what_stays_disturbed_is_marked(gpus, squatter):
    gpus.add()
    executable("benchmark_calm", f"echo $$ > {CARD}/processes; sleep 0.3; : > {CARD}/processes")
    executable("benchmark_hot", f"echo hot >> seen; {during('mask', '0x48')}")
    executable("benchmark_shared", during("processes", squatter.pid, after=""))
    run = on_gpu("build", "--retries", "1").run
    assert seen() == ["hot", "hot"]
    assert [item.disturbed for item in run.measurements] == [False, True, True]
    assert "throttled by heat" in run.warnings[0] and "shared with sleep" in run.warnings[1]
    assert run.outcome == "ok"


@pytest.mark.parametrize(("pids", "outcome"), [("9000001", "ok"), ("9000001 9000002", "disturbed")])
def test_in_a_container_our_own_process_has_an_id_from_outside(gpus, nvml, pids, outcome):
    gpus.add()
    shutil.copy(nvml / "libnvidia-ml.so.1", "libcuda.so.1")
    program = (
        "import ctypes, pathlib, time; ctypes.CDLL('./libcuda.so.1'); "
        f"pathlib.Path('{CARD}/processes').write_text('{pids}'); time.sleep(1)"
    )
    command = f'{sys.executable} -c "{program}"; : > {CARD}/processes; {PRINT}'
    assert on_gpu("--command", command, "--retries", "0").run.outcome == outcome


def test_a_program_that_never_touches_the_gpu_gets_a_warning(gpus):
    gpus.add()
    assert "never seen on the GPU" in on_gpu("--command", f"sleep 2; {PRINT}").err


@pytest.fixture
def slower(repo):
    repo.commit({"times": results_text({"a": 1})})
    repo.write({"times": results_text({"a": 2})})
    return ("--command", "cat times", "--against", "main")


def test_a_card_that_lives_at_its_power_cap_gets_verdicts(gpus, slower):
    gpus.add(mask=0x4)
    result = on_gpu(*slower, code=1)
    assert result.verdicts == {"a": "regressed"}
    assert result.run.watches[0].throttles == ("power cap",)
    assert result.err.count("again") == 1


def test_a_throttled_card_is_neither_red_nor_green(gpus, slower):
    gpus.add(mask=0x40)
    result = on_gpu(*slower)
    assert (result.verdicts, result.run.outcome) == ({"a": "inconclusive"}, "disturbed")
    assert "disturbed machine" in result.err


def test_a_gpu_that_vanishes_ends_the_run_and_keeps_what_came_before(gpus):
    gpus.add()
    executable("benchmark_a", "")
    executable("benchmark_b", f"echo $$ > pid; echo 15 > {CARD}/e; mv {CARD}/e{{,rror}}; sleep 600")
    executable("benchmark_c", "touch seen")
    result = on_gpu("build", code=3)
    assert "fallen off the bus" in result.err
    assert [item.name for item in result.run.measurements] == ["benchmark_a/BM"]
    assert (result.run.outcome, result.run.problems[0].kind) == ("aborted", "device")
    assert not is_running(Path("pid").read_text()) and not Path("seen").exists()


def holder(*flags):
    child = start(
        "--command", f"echo $$ > p; mv p pid; {AWAIT_GO}; {PRINT}", *flags, output="first"
    )
    wait_until(Path("pid").exists)
    return child


def test_two_jobs_take_turns_on_one_gpu(gpus):
    gpus.add()
    first, second = holder(), start(*SAY_DEVICE)
    wait_until(lambda: f"held by benchyard (process {first.pid} " in second.log.read_text())
    assert not Path("seen").exists()
    Path("go").touch()
    finish(first)
    finish(second)
    locks = gpus.folder / "locks"  # open to other users
    assert [p.stat().st_mode & 0o1777 for p in (locks, *locks.iterdir())] == [0o1777, 0o666]


def test_a_second_job_takes_the_other_gpu(gpus):
    gpus.add()
    gpus.add()
    first = holder()
    on_gpu(*SAY_DEVICE, "--wait", "0")
    Path("go").touch()
    finish(first)
    assert seen() == ["GPU-11aa-01"]


LOCKED = ["-i GPU-00aa-01 -lgc 1200,1200", "-i GPU-00aa-01 -rgc"]


@pytest.mark.parametrize("way", ["done", "SIGINT", "SIGTERM", "SIGKILL"])
def test_the_clock_and_the_lock_are_given_back_on_every_way_out(gpus, way):
    gpus.add()
    child = holder("--lock-clocks", "1200")
    assert gpus.calls == LOCKED[:1]
    if way == "done":
        Path("go").touch()
        assert finish(child).run.hardware.gpu_locked_mhz == 1200
    elif way == "SIGKILL":
        child.kill()
        child.communicate()
        Path("go").touch()
        wait_until(lambda: len(gpus.calls) == 2)
    else:
        child.send_signal(getattr(signal, way))
        assert finish(child, 130).run.outcome == "aborted"
        assert not is_running(Path("pid").read_text())
    assert gpus.calls == LOCKED
    on_gpu(*SAY_DEVICE, "--wait", "30s")
    # After a kill, the next job cannot know that the clock was restored.
    assert gpus.calls[2:] == (LOCKED[1:] if way == "SIGKILL" else [])


def test_a_clock_that_cannot_be_locked_is_an_error(gpus):
    gpus.add()
    gpus.set("", not_root=1)
    assert "does not have permission" in on_gpu(*SAY_DEVICE, "--lock-clocks", "900", code=3).err
    assert not Path("seen").exists()


def test_spreading_uses_like_gpus_at_once(gpus):
    gpus.add()
    gpus.add("Tesla T4")
    gpus.add()
    meet = "echo $CUDA_VISIBLE_DEVICES >> seen; until [ $(wc -l < seen) -ge 2 ]; do sleep .05; done"
    for name in "abc":
        executable(f"benchmark_{name}", meet)
    run = on_gpu("build", "--spread", "all", "--timeout", "60s").run
    assert set(seen()) == {"GPU-00aa-01", "GPU-22aa-01"}
    assert [item.name for item in run.measurements] == [f"benchmark_{n}/BM" for n in "abc"]


@pytest.mark.parametrize("way", ["cancelled", "vanished"])
def test_a_spread_run_that_is_cut_short_leaves_no_process(gpus, way):
    gpus.add()
    gpus.add()
    for name in "ab":
        executable(f"benchmark_{name}", "echo $$ >> seen; sleep 600")
    child = start("build", "--spread", "2")
    wait_until(lambda: Path("seen").exists() and len(seen()) == 2)
    child.terminate() if way == "cancelled" else gpus.set(1, error=15)
    assert finish(child, 130 if way == "cancelled" else 3).run.outcome == "aborted"
    assert not any(map(is_running, seen()))


def test_disturbed_results_are_in_no_baseline_and_show_in_the_report(gpus, project, monkeypatch):
    def job(event, value, code=0):
        project.start_job(event, monkeypatch, persist="read")
        step = action("run-gpu", command=f"echo '{results_text({'a': value})}'", retries=0)
        assert "<summary>The GPU</summary>" in step.summary
        return action("root", code, results=step.outputs["run-file"], store=store, comment="never")

    store = gpus.folder / "store"
    gpus.add()
    for _ in range(5):
        job(project.push(), 1)
    gpus.set(0, mask=0x20)
    job(project.push(), 5)
    report = job(project.propose(), 5)
    assert report.outputs["verdict"] == "inconclusive"
    assert "throttled by heat" in report.summary and "driver 590.48.01" in report.summary
    gpus.set(0, mask=0)
    assert job(project.propose(), 5, code=1).outputs["verdict"] == "regressed"


@pytest.fixture
def cuda_example(tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    need_google_benchmark()
    shutil.copytree(ROOT / "examples" / "cuda", tmp_path, dirs_exist_ok=True)
    subprocess.run([need("make")], check=True)


def test_the_cuda_example_fails_without_a_gpu(cuda_example, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = benchyard("run", "build", "--json", code=1)
    assert result.lines == [] and "error: benchmark_saxpy/BM_Saxpy" in result.err


@pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="there is no NVIDIA GPU")
def test_the_cuda_example_on_a_real_gpu(cuda_example):
    run = on_gpu("build", "--wait", "1m").run
    small, large = (item.value for item in run.measurements if item.metric == "real_time")
    assert 0 < small < large < 0.1
    assert run.hardware.gpu_driver and run.watches[0].readings > 1
